"""Reads from the `pulumi` command line what an import needs to know: is this a preview, and will code be printed?"""

import hashlib
import os
import tempfile
import unicodedata
from collections.abc import Callable
from pathlib import Path

from pulumi_fission.core.drivers.pulumi_run import engine_command_line
from pulumi_fission.core.scrubbing import texts_in
from pulumi_fission.core.values import Values

_COMMANDS_THAT_PREVIEW_FIRST = {"up", "update", "import"}
_COMMANDS_THAT_ONLY_PREVIEW = {"preview", "pre"}
_INLINE_CODE = {"code", "file_name", "deps"}
_FLAGS_WITH_A_VALUE = {"-C", "--cwd", "-s", "--stack", "-m", "--message", "--color", "-v", "--verbose", "--tracing"}


def printable(inputs: Values, title: str, warn: Callable[[str], object]) -> Values:
    """The inputs without code that `pulumi import` would print wrongly, and the next `up` would then deploy."""
    if _command(engine_command_line()[1:]) not in ("import", None):
        return inputs
    garbled = {name for name, value in inputs.items() if any(map(_is_misprinted, texts_in(value)))}
    for name in sorted(garbled - _INLINE_CODE):
        warn(f"{title}: Pulumi may misprint the backslashes or quotes in {name}. Preview before you deploy.")
    if not garbled & _INLINE_CODE:
        return inputs
    warn(
        f"{title}: its code stays in the cluster and is left out of the program, as Pulumi would misprint it. "
        "To get it as files, run `pulumi-fission import`."
    )
    return {name: value for name, value in inputs.items() if name not in _INLINE_CODE}


def _is_misprinted(text: str) -> bool:
    """Pulumi escapes nothing in a triple-quoted string, and normalizes Unicode."""
    is_triple_quoted = "\n" in text.removesuffix("\n")
    needs_escapes = "\\" in text or '"""' in text or text.endswith('"')
    return (is_triple_quoted and needs_escapes) or not unicodedata.is_normalized("NFC", text)


def is_previewed(urn: str) -> bool:
    words = engine_command_line()[1:]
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
    key = hashlib.sha256(repr((os.getppid(), engine_command_line(), urn)).encode()).hexdigest()[:32]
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
