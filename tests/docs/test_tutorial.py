"""Follows docs/tutorial.md as a reader does, and checks the output that the page shows.

Every code block of the page has a title. A `console` block's title names a terminal. In it, a line that starts with
`$ ` is typed, `^C` is Ctrl-C, and the other lines are output, where `...` stands for any lines. Any other block is
saved as the file that its title names.
"""

import os
import re
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.support import eventually

TUTORIAL = Path(__file__).parents[2] / "docs" / "tutorial.md"
# The fixture's cluster and virtualenv stand in for these. Every other command is run.
NOT_RUN = ("make demo", "make down")
RUNS_UNTIL_CTRL_C = "pulumi-fission dev"
# What differs from one run to the next: ports, the project's path, times, durations and the names of pods.
VARYING = (
    r"127\.0\.0\.1:\d+",
    r"/\S*(?=/greeter/Pulumi\.yaml)",
    r"(?:\d{4}-\d\d-\d\d )?\d\d:\d\d:\d\d(?:\.\d+)?",
    r"after [\d.]+ s",
    r"(?<=\[r\d )\w+(?=\])",
)
EXIT_CODE = re.compile(r"<exit code (\d+)>\n")


def read_blocks():
    """Gives the language, title and text of each code block."""
    page = TUTORIAL.read_text(encoding="utf-8")
    block = re.compile(r'^```(\w+) title="([^"]+)"\n(.*?)^```$', re.MULTILINE | re.DOTALL)
    unread = re.findall(r"^(?: *```| *~~~| *\$ | {4}).*", block.sub("", page), re.MULTILINE)
    assert not unread, "this code would not be run: it needs a fence with a language and a title"
    return block.findall(page)


def split_steps(text):
    """Gives what is typed, if anything, and the output that follows it."""
    first, *rest = re.split(r"^(\$ .*|\^C)\n", text, flags=re.MULTILINE)
    typed = [line.removeprefix("$ ") for line in rest[::2]]
    return ([(None, first)] if first else []) + list(zip(typed, rest[1::2], strict=True))


def normalize(text):
    return re.sub("|".join(VARYING), "*", re.sub(r" +$", "", text, flags=re.MULTILINE))


def output_pattern(shown):
    lines = normalize(shown).splitlines()
    return re.compile("".join(r"(?:.*\n)*?" if line == "..." else re.escape(line) + "\n" for line in lines))


class Terminal:
    """A shell that lasts, so that `cd` and `eval` have their effect."""

    def __init__(self, folder, env, log):
        self._log, self._seen = log, 0
        with log.open("wb") as output:
            self._shell = subprocess.Popen(
                ["bash"],
                cwd=folder,
                env=env,
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                bufsize=0,
                start_new_session=True,
            )
        self._shell.stdin.write(b"trap : INT\n")

    def close(self):
        os.killpg(self._shell.pid, signal.SIGKILL)
        self._shell.communicate()
        print(self._log.read_text())

    def start(self, command):
        self._shell.stdin.write(f'{{ {command}\n}} </dev/null; echo "<exit code $?>"\n'.encode())

    def interrupt(self):
        os.killpg(self._shell.pid, signal.SIGINT)

    def wait_for(self, pattern):
        """Gives the new output before the match, and the match. Fails at once if the command ends without one."""

        def search():
            text = normalize(self._log.read_text())
            return pattern.search(text, self._seen) or EXIT_CODE.search(text, self._seen)

        found = eventually(search, 180)
        before, self._seen = found.string[self._seen : found.start()], found.end()
        assert found.re is pattern, f"the command ended without printing {pattern.pattern!r}"
        return before, found

    def wait_for_success(self):
        output, found = self.wait_for(EXIT_CODE)
        assert found[1] == "0", output
        return output


def follow_step(terminal, typed, shown):
    expected = output_pattern(shown)
    if typed == "^C":
        terminal.interrupt()
        assert expected.search(terminal.wait_for_success()), shown
        return
    if typed:
        terminal.start(typed)
    if typed in (None, RUNS_UNTIL_CTRL_C):
        terminal.wait_for(expected)
    else:
        output = terminal.wait_for_success()
        assert expected.fullmatch(output), f"$ {typed}\n{output}\nThe page shows:\n{shown}"


@pytest.fixture
def terminals(cluster, tmp_path):
    """The reader's two terminals, open in a clone as `make demo` leaves it."""
    clone = tmp_path / "pulumi-fission"
    clone.mkdir()
    (clone / ".venv").symlink_to(sys.prefix)
    env = os.environ | {"FISSION_LOCAL_DIR": str(cluster.dir.resolve())}
    with ExitStack() as stack:
        stack.callback(remove_leftovers, cluster, tmp_path / "greeter")
        opened = {}
        for title in ("Terminal 1", "Terminal 2"):
            opened[title] = Terminal(clone, env, tmp_path / f"{title}.log")
            stack.callback(opened[title].close)
        yield opened


def remove_leftovers(cluster, project):
    """After a failure, frees the App's name and the stack's for the next run on the same cluster."""
    if (project / "Pulumi.dev.yaml").exists():
        script = "pulumi cancel --yes; pulumi destroy --yes --skip-preview --remove"
        subprocess.run(["bash", "-c", script], cwd=project, env=os.environ | cluster.env, timeout=180)


def test_the_tutorial_works_as_written(terminals, tmp_path):
    for language, title, text in read_blocks():
        if language != "console":
            assert (tmp_path / title).is_file()
            (tmp_path / title).write_text(text)
            continue
        for typed, shown in split_steps(text):
            if typed not in NOT_RUN:
                follow_step(terminals[title], typed, shown)


def test_the_commands_that_are_not_run_start_and_end_the_tutorial():
    typed = [typed for language, _, text in read_blocks() if language == "console" for typed, _ in split_steps(text)]
    assert (typed[0], typed[-1]) == NOT_RUN
    assert not set(typed[1:-1]) & set(NOT_RUN)
