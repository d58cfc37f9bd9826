"""What a builder keeps between builds: it is shared, bounded, never stale, and may be damaged or lost."""

import json
import os
import shutil
import signal
import subprocess
import tarfile
from itertools import count

import pytest

from pulumi_fission.core.packaging import Tree, language
from pulumi_fission.core.packaging.languages.adapter import adapter_source
from tests.packaging.test_handlers import unzipped
from tests.runtimes.pods import build, lay_out
from tests.support import eventually

INSTALL = "mkdir -p out && echo $$ > out/made-by"
HOOKS = ("postinstall", "prepare")


class Builder:
    """Runs reuse.sh, each time in a new source folder."""

    def __init__(self, root):
        self.root, self.store, self._numbers = root, root / "disk/fission-dependencies", count()
        (root / "reuse.sh").write_bytes(adapter_source("reuse.sh"))

    def start(self, key="a", install=INSTALL, what="it", **variables):
        folder = lay_out(self.root / f"source-{next(self._numbers)}", {"own.txt": "own"})
        usual = {"PATH": os.environ["PATH"], "HOME": str(self.root), "FISSION_DEPENDENCIES_DIR": str(self.store.parent)}
        command = ["sh", str(self.root / "reuse.sh"), what, key, ".", install, "out", "absent"]
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "start_new_session": True}
        return subprocess.Popen(command, cwd=folder, env=usual | variables, **options), folder

    def finish(self, process, folder):
        """The log, and which install made the files."""
        log = process.communicate(timeout=120)[0]
        assert process.returncode == 0, log
        assert sorted(path.name for path in folder.iterdir()) == ["out", "own.txt"]
        return log, (folder / "out/made-by").read_text()

    def run(self, *arguments, **variables):
        return self.finish(*self.start(*arguments, **variables))


@pytest.fixture
def builder(tmp_path):
    return Builder(tmp_path)


def test_builds_at_the_same_moment_install_once_and_cannot_change_the_copy(builder):
    started = [builder.start(install=f"sleep 0.5; {INSTALL}") for _ in range(3)]
    logs, makers = zip(*(builder.finish(*each) for each in started), strict=True)
    assert sorted(logs) == ["Getting it afresh.\n", *["Reused it from an earlier build.\n"] * 2]
    for _, folder in started:
        (folder / "out/made-by").write_text("a build script")
    assert {*makers} == {builder.run()[1]}
    assert len(list(builder.store.iterdir())) == 1


def test_the_builders_variables_and_settings_count(builder):
    makers = [builder.run()[1], builder.run("b")[1], builder.run(PIP_INDEX_URL="https://index.test")[1]]
    makers.append(builder.run(what="another step with that key")[1])
    (builder.root / ".npmrc").write_text("registry=https://index.test")
    makers += [builder.run()[1], builder.run("")[1], builder.run("")[1], builder.run(FISSION_DEPENDENCIES_MIB="0")[1]]
    assert len(set(makers)) == len(makers)


@pytest.mark.parametrize(
    "damage",
    [
        pytest.param(lambda copy: os.truncate(copy, 1024), id="cut short"),
        pytest.param(lambda copy: copy.write_bytes(copy.read_bytes().replace(b"\n", b"!")), id="changed"),
        pytest.param(lambda copy: shutil.rmtree(copy.parent), id="gone"),
    ],
)
def test_a_damaged_copy_is_replaced(builder, damage):
    first = builder.run()[1]
    damage(next(builder.store.glob("*.tar")))
    second = builder.run()[1]
    assert first != second == builder.run()[1]


def test_a_failed_or_killed_install_leaves_nothing_to_reuse_or_wait_for(builder):
    failed, _ = builder.start(install=f"{INSTALL}; exit 3")
    failed.communicate(timeout=120)
    assert failed.returncode == 3
    killed, folder = builder.start(install=f"{INSTALL}; sleep 600")
    eventually((folder / "out/made-by").exists)
    waiting = builder.start()
    os.killpg(killed.pid, signal.SIGKILL)
    killed.communicate(timeout=120)
    assert builder.finish(*waiting)[0] == "Getting it afresh.\n"


def test_a_disk_that_takes_no_copy_costs_only_the_reuse(builder):
    log, _ = builder.run(install=f"{INSTALL}; rm -rf '{builder.store}'")
    assert "No copy of it is kept" in log
    builder.store.write_text("not a folder")
    assert "cannot be written" in builder.run()[0]


def test_the_copies_used_longest_ago_make_room(builder):
    def run(key, kib=400):
        return builder.run(key, f"{INSTALL}; head -c {kib * 1024} /dev/zero > out/data", FISSION_DEPENDENCIES_MIB="1")[
            0
        ]

    def age_copies():
        for copy in builder.store.glob("*.tar"):
            os.utime(copy, (copy.stat().st_mtime - 60,) * 2)

    for key in "abac":
        run(key)
        age_copies()
    assert "over FISSION_DEPENDENCIES_MIB" in run("large", 1100)
    assert ["Reused" in run(key) for key in "acb"] == [True, True, False]

    lay_out(builder.store, {f"{number}.tar": "" for number in range(50)} | {"killed.part": ""})
    run("d", 1)
    assert len(list(builder.store.iterdir())) == 40


def test_a_limit_that_is_no_number_is_refused(builder):
    process, _ = builder.start(FISSION_DEPENDENCIES_MIB="1Gi")
    assert "must be a number of MiB" in process.communicate(timeout=120)[0]
    assert process.returncode == 1


def builds(name, root, *projects):
    """The log and the deployment of each, from one builder."""
    for number, files in enumerate(projects):
        bundle = language(name).bundle(Tree.from_files(files))
        package, kept = unzipped(bundle.archive()), str(root / "kept")
        done, built = build(name, root / str(number), package, bundle.build_command, FISSION_DEPENDENCIES_DIR=kept)
        assert done.returncode == 0, done.stdout
        yield done.stdout, built


@pytest.mark.slow
def test_a_projects_install_scripts_run_once_on_each_edit(tmp_path):
    scripts = {name: f"echo {name} $(cat word) >> node_modules/.made" for name in HOOKS}
    scripts["preinstall"] = "echo $(cat word)"
    files = {"main.js": "module.exports = 1", "lib/package.json": '{"name": "lib", "version": "1.0.0"}'}
    files["package.json"] = json.dumps({"dependencies": {"lib": "file:lib"}, "scripts": scripts})
    obeying = files | {"word": "c", ".npmrc": "ignore-scripts=true"}
    first, edited, ignored = builds("nodejs", tmp_path, files | {"word": "a"}, files | {"word": "b"}, obeying)
    assert "Reused the dependencies" in edited[0]
    assert not (ignored[1] / "node_modules/.made").exists()
    for word, (log, built) in {"a": first, "b": edited}.items():
        assert log.splitlines().count(word) == 1
        assert (built / "package.json").read_text() == files["package.json"]
        assert (built / "node_modules/.made").read_text().splitlines() == [f"{name} {word}" for name in HOOKS]


@pytest.mark.slow
def test_an_install_that_writes_among_the_projects_files_is_not_kept(tmp_path):
    script = 'cp "$INIT_CWD/word" "$INIT_CWD/generated"'
    manifest = json.dumps({"name": "lib", "version": "1.0.0", "scripts": {"postinstall": script}})
    with tarfile.open(tmp_path / "lib.tgz", "w:gz") as packed:
        packed.add(lay_out(tmp_path / "package", {"package.json": manifest}), "package")
    files = {"main.js": "module.exports = 1", "lib.tgz": (tmp_path / "lib.tgz").read_bytes()}
    files["package.json"] = json.dumps({"dependencies": {"lib": "file:lib.tgz"}})
    _, (log, built) = builds("nodejs", tmp_path, files | {"word": "a"}, files | {"word": "b"})
    assert 'the install also wrote "generated"' in log
    assert (built / "generated").read_text() == "b"


@pytest.mark.slow
def test_bundler_installs_once(tmp_path):
    files = {"Gemfile": "gem 'tool', path: 'tool'\n"}
    files["tool/tool.gemspec"] = "Gem::Specification.new('tool', '1.0') { |s| s.summary = s.author = 'x' }"
    first, edited = builds("ruby", tmp_path, *(files | {"handler.rb": f"def handler = {n}"} for n in (1, 2)))
    assert ("Bundle complete" in first[0], "Bundle complete" in edited[0]) == (True, False)
    assert (edited[1] / "Gemfile.lock").read_text() == (first[1] / "Gemfile.lock").read_text()
