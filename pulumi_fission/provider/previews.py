"""Whether an import is only being previewed. The protocol does not say, so this goes by the engine's command line."""

import hashlib
import os
import subprocess
import tempfile
from functools import cache
from pathlib import Path

_COMMANDS_THAT_PREVIEW_FIRST = {"up", "update", "import"}
_COMMANDS_THAT_ONLY_PREVIEW = {"preview", "pre"}
_FLAGS_WITH_A_VALUE = {"-C", "--cwd", "-s", "--stack", "-m", "--message", "--color", "-v", "--verbose", "--tracing"}


def import_is_previewed(urn: str) -> bool:
    words = _engine_command_line()[1:]
    command = _command(words)
    if command in _COMMANDS_THAT_ONLY_PREVIEW or _is_on("preview-only", words):
        return True
    if command not in _COMMANDS_THAT_PREVIEW_FIRST or _is_on("skip-preview", words):
        return False
    if command != "import" and any(word[:1] == "-" and word[1:].isalpha() and "f" in word for word in words):
        return False  # -f, alone or as in -yf, is --skip-preview; for `import` it names a file
    return _asked_for_the_first_time(urn)


def _command(words: tuple[str, ...]) -> str | None:
    known = _COMMANDS_THAT_PREVIEW_FIRST | _COMMANDS_THAT_ONLY_PREVIEW
    pairs = zip(("", *words), words, strict=False)
    return next((word for before, word in pairs if word in known and before not in _FLAGS_WITH_A_VALUE), None)


def _is_on(flag: str, words: tuple[str, ...]) -> bool:
    variable = os.environ.get("PULUMI_OPTION_" + flag.upper().replace("-", "_"), "")
    return f"--{flag}" in words or f"--{flag}=true" in words or variable.lower() in ("1", "true")


def _asked_for_the_first_time(urn: str) -> bool:
    """One `pulumi` process starts a plugin for its preview and another for the real run, so the first leaves a note."""
    key = hashlib.sha256(repr((os.getppid(), _engine_command_line(), urn)).encode()).hexdigest()[:32]
    note = Path(tempfile.gettempdir(), f"pulumi-fission-previewed-{key}")
    try:
        note.unlink()
    except OSError:
        try:
            note.touch(exist_ok=False)
        except OSError:
            return False
        return True
    return False


@cache
def _engine_command_line() -> tuple[str, ...]:
    parent = str(os.getppid())
    try:
        return tuple(os.fsdecode(Path("/proc", parent, "cmdline").read_bytes()).split("\0"))
    except OSError:
        pass
    try:
        listed = subprocess.run(["ps", "-ww", "-o", "args=", "-p", parent], capture_output=True, timeout=5, check=True)
    except (OSError, subprocess.SubprocessError):
        return ()
    return tuple(os.fsdecode(listed.stdout).split())
