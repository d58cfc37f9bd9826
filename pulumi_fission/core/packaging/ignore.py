"""Decides which files stay out of a package: clutter, and those that match a `.fissionignore`.

Clutter is what is left out by default, such as `.git`, `.env`, caches and editors' files.
"""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

from pulumi_fission.core.text import decode_text

IGNORE_FILE = ".fissionignore"

_DESKTOP_CLUTTER = frozenset({"__macosx", ".ds_store", "thumbs.db", "desktop.ini"})
_PROJECT_CLUTTER = frozenset(
    {IGNORE_FILE, ".git", ".hg", ".svn", ".idea", ".vscode", ".env", ".envrc", ".direnv", ".venv", ".tox", ".nox"}
    | {"__pycache__", ".cache", ".hypothesis", ".ipynb_checkpoints", ".eslintcache", ".phpunit.result.cache"}
)
_CLUTTER_PATTERN = re.compile(r"\.env\..*|\..*[_-]cache|\..*\.sw[op]|\.#.*", re.DOTALL)
_MAX_PATTERN = 2048  # no path is longer
_CLASSES = {
    "alnum": "a-zA-Z0-9",
    "alpha": "a-zA-Z",
    "blank": r" \t",
    "digit": "0-9",
    "lower": "a-z",
    "space": r"\s",
    "upper": "A-Z",
    "xdigit": "0-9a-fA-F",
}
_TOKEN = re.compile(r"\\.|\[[!^]?+\]?+(?:\[:\w+:\]|\\.|[^\]\\])*+\]|.", re.DOTALL)
_CLASS_ITEM = re.compile(r"\[:(\w+):\]|(\\?.)(?:-(\\?.))?", re.DOTALL)


def is_desktop_clutter(name: str) -> bool:
    """Whether Finder or Explorer leaves files of this name."""
    return name.lower() in _DESKTOP_CLUTTER or name.startswith("._")


def is_clutter(name: str) -> bool:
    return is_desktop_clutter(name) or name in _PROJECT_CLUTTER or _CLUTTER_PATTERN.fullmatch(name) is not None


def _character_class(token: str) -> str:
    inner = token[1:-1]
    negated = inner[0] in "!^"
    items = ""
    for named, first, last in _CLASS_ITEM.findall(inner[negated:]):
        if named:
            items += _CLASSES.get(named, "")
        elif last and first[-1] <= last[-1]:
            items += f"{re.escape(first[-1])}-{re.escape(last[-1])}"
        else:
            items += re.escape(first[-1])
    return f"[{'^' if negated else ''}{items}]" if items else "(?!)"


def _name_pattern(glob: str) -> re.Pattern[str]:
    pieces = [""]
    for token in _TOKEN.findall(glob):
        if token == "*":
            pieces.append("")
        elif token in ("[", "\\"):  # unfinished, so it matches nothing, as in git
            pieces[-1] += "(?!)"
        elif token[0] == "[":
            pieces[-1] += _character_class(token)
        else:
            pieces[-1] += "." if token == "?" else re.escape(token[-1])
    # Atomic groups keep a pattern with many stars from backtracking for ever.
    middle = "".join(f"(?>.*?{piece})" for piece in pieces[1:-1])
    return re.compile(pieces[0] + (f"{middle}.*{pieces[-1]}" if len(pieces) > 1 else ""), re.DOTALL)


@dataclass(frozen=True)
class _Rule:
    """One line of a `.fissionignore`."""

    depth: int
    """How many folders deep its `.fissionignore` is."""
    names: tuple[re.Pattern[str] | None, ...]
    """One pattern for each name of the path. None stands for any number of folders."""
    is_negated: bool
    folders_only: bool
    is_explicit: bool

    @classmethod
    def parse(cls, line: str, depth: int) -> "_Rule | None":
        trimmed = line.rstrip(" \t")
        escapes_a_space = (len(trimmed) - len(trimmed.rstrip("\\"))) % 2
        line = line[: len(trimmed) + escapes_a_space]
        glob = line.removeprefix("!").removesuffix("/")
        if not glob or line.startswith("#") or len(glob) > _MAX_PATTERN:
            return None
        globs = glob.removeprefix("./").removeprefix("/").split("/") if "/" in glob else ["**", glob]
        names = [None if len(name) > 1 and not name.strip("*") else _name_pattern(name) for name in globs]
        if names[-1] is None:
            names.append(_name_pattern("*"))
        return cls(depth, tuple(names), line.startswith("!"), line.endswith("/"), not globs[-1].startswith("*"))

    def matches(self, parts: list[str], is_folder: bool) -> bool:
        last = self.names[-1]
        if (self.folders_only and not is_folder) or (last and not last.fullmatch(parts[-1])):
            return False
        reached = {self.depth}
        for name in self.names:
            if name is None:
                reached = set(range(min(reached), len(parts) + 1))
            else:
                reached = {at + 1 for at in reached if at < len(parts) and name.fullmatch(parts[at])}
            if not reached:
                return False
        return len(parts) in reached


@dataclass(frozen=True)
class IgnoreRules:
    """The `.fissionignore` patterns that apply in a folder, with the meaning that git gives them.

    Callers must not enter a folder that is ignored.
    """

    rules: tuple[_Rule, ...] = ()

    def extended(self, contents: bytes, folder: str = "") -> "IgnoreRules":
        """These rules, followed by those of the `.fissionignore` in `folder`."""
        depth = len(folder.split("/")) if folder else 0
        # One shell may have added UTF-8 lines to another's UTF-16, or the reverse. UTF-16 needs an even length,
        # and no name has a NUL.
        text = decode_text(contents + b"\0" * (len(contents) % 2)).replace("\0", "")
        lines = unicodedata.normalize("NFC", text).split("\n")
        return IgnoreRules(self.rules + tuple(rule for line in lines if (rule := _Rule.parse(line, depth))))

    def ignores(self, path: str, *, is_folder: bool, clutter: bool = False) -> bool:
        parts = path.split("/")
        for rule in reversed(self.rules):
            # A broad `!*/` must not bring `.git` back: only a rule that names the clutter keeps it.
            if rule.matches(parts, is_folder) and not (clutter and rule.is_negated and not rule.is_explicit):
                return not rule.is_negated
        return clutter


def rules_to_keep(paths: Iterable[str]) -> str:
    """A `.fissionignore` under which none of `paths` counts as clutter; empty when none does."""
    kept = set()
    for path in paths:
        parts = path.split("/")
        kept |= {"/".join(parts[: at + 1]) for at, name in enumerate(parts) if is_clutter(name)}
        if "node_modules" in parts[:-1]:  # An App that is built leaves it out.
            kept |= {"/".join(parts[: at + 1]) for at, name in enumerate(parts) if name == "node_modules"}
        if len(parts) > 1 and parts[-1] == "pyvenv.cfg":
            kept.add("/".join(parts[:-1]))
    escaped = (re.sub(r"[\\*?\[ \t]", r"\\\g<0>", path) for path in sorted(kept))
    return "".join("!/" + re.sub(r"[\r\n]", "?", path) + "\n" for path in escaped)
