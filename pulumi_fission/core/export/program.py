"""Writes the exported project's `__main__.py`. Values from the cluster go in as literals, never as code."""

import builtins
import json
import keyword
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from pulumi_fission.core.values import Values

_WIDTH = 100
_INDENT = "    "
_RESERVED_NAMES = frozenset({"pulumi", "fission", "adopt", *dir(builtins), *keyword.kwlist})
# For each kind, what its variables' names end in. The order is that of the program: nothing refers to a later one.
SUFFIXES = {
    "Environment": "env",
    "Package": "pkg",
    "Function": "fn",
    "App": "app",
    "HTTPTrigger": "route",
    "TimeTrigger": "timer",
    "MessageQueueTrigger": "queue",
    "KubernetesWatchTrigger": "watch",
    "CanaryConfig": "canary",
}
_FUNCTION_KINDS = ("Function", "App")
_REFERENCES = {
    "environment": ("Environment",),
    "package": ("Package",),
    "function": _FUNCTION_KINDS,
    "new_function": _FUNCTION_KINDS,
    "old_function": _FUNCTION_KINDS,
    "trigger": ("HTTPTrigger",),
}
_FIRST = ("language", "environment", "package", "function", "function_weights", "image", "source_dir", "archive")
_LAST = ("labels", "annotations", "spec_overrides")

_HEAD = '''"""The Fission namespace {namespace}. README.md says how to adopt it."""

import pulumi

import pulumi_fission as fission


def adopt(name: str, **options) -> pulumi.ResourceOptions:
    """Take over the existing object. After the first `pulumi up` it has no effect, and can go."""
    return pulumi.ResourceOptions(import_=f"{namespace}/{{name}}", **options)

'''


@dataclass
class Entry:
    """One resource of the program."""

    kind: str
    name: str
    arguments: Values
    ignore_changes: list[str] = field(default_factory=list)
    comments: list[str] = field(default_factory=list)

    def sort_key(self) -> tuple[int, str]:
        return list(SUFFIXES).index(self.kind), self.name


@dataclass(frozen=True)
class _Expression:
    """Python source that is written as it is, such as a reference to another resource."""

    text: str


@dataclass(frozen=True)
class _Call:
    """A call with a resource's name as its first argument, and keyword arguments."""

    function: str
    name: str
    arguments: Values


def write_program(namespace: str, entries: Sequence[Entry]) -> str:
    ordered = sorted(entries, key=Entry.sort_key)
    variables = _Variables(ordered)
    calls = [_call(entry, variables) for entry in ordered]
    routed = [entry for entry in ordered if entry.kind == "HTTPTrigger" or _is_routed_app(entry)]
    exported = [variables.use([entry.kind], entry.name) for entry in routed]
    statements = [_HEAD.format(namespace=namespace)]
    for entry, call in zip(ordered, calls, strict=True):
        variable = variables.used.get((entry.kind, entry.name))
        start = f"{variable} = " if variable else ""
        comments = "".join(f"# {one_line(comment)}\n" for comment in entry.comments)
        statements.append(f"{comments}{start}{_render(call, '', len(start))}\n")
    statements.append("".join(f'pulumi.export("{name}_url", {name}.url)\n' for name in dict.fromkeys(exported)))
    return "\n".join(statements).rstrip() + "\n"


def one_line(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


class _Variables:
    """Chooses a variable name for each resource. Only those that something refers to are assigned in the program."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self.used: dict[tuple[str, str], str] = {}
        self._names: dict[tuple[str, str], str] = {}
        taken = set(_RESERVED_NAMES)
        for entry in entries:
            suffix = SUFFIXES[entry.kind]
            stem = f"{re.sub(r'[^a-z0-9]+', '_', entry.name).removesuffix(f'_{suffix}')}_{suffix}"
            name = stem = f"_{stem}" if stem[0].isdigit() else stem
            copies = 1
            while name in taken:
                copies += 1
                name = f"{stem}_{copies}"
            taken.add(name)
            self._names[entry.kind, entry.name] = name

    def use(self, kinds: Sequence[str], name: str) -> str | None:
        """The variable of the resource with this name and one of these kinds, which now counts as used; or None."""
        key = next(((kind, name) for kind in kinds if (kind, name) in self._names), None)
        return key and self.used.setdefault(key, self._names[key])


def _is_routed_app(entry: Entry) -> bool:
    return entry.kind == "App" and bool(entry.arguments.get("route", not entry.arguments.get("schedule")))


def _call(entry: Entry, variables: _Variables) -> _Call:
    def position(name: str) -> int:
        return _FIRST.index(name) - len(_FIRST) if name in _FIRST else int(name in _LAST)

    arguments = {name: entry.arguments[name] for name in sorted(entry.arguments, key=position)}
    for name, value in arguments.items():
        if name in _REFERENCES and (variable := variables.use(_REFERENCES[name], value)):
            arguments[name] = _Expression(f"{variable}.name")
    weighted = (variables.use(_FUNCTION_KINDS, name) for name in arguments.get("function_weights") or ())
    options = {"depends_on": [_Expression(name) for name in weighted if name], "ignore_changes": entry.ignore_changes}
    arguments["opts"] = _Call("adopt", entry.name, {name: value for name, value in options.items() if value})
    return _Call(f"fission.{entry.kind}", entry.name, arguments)


def _render(value: Any, indent: str, column: int, flat: bool = False) -> str:
    """Format a value as Python source: on one line if that fits, and otherwise one item to a line."""
    if isinstance(value, _Call):
        ends = (f"{value.function}(", ")")
        items = [("", value.name), *((f"{name}=", inner) for name, inner in value.arguments.items())]
    elif isinstance(value, dict):
        ends, items = ("{", "}"), [(f"{_literal(key)}: ", inner) for key, inner in value.items()]
    elif isinstance(value, list):
        ends, items = ("[", "]"), [("", inner) for inner in value]
    else:
        return value.text if isinstance(value, _Expression) else _literal(value)
    line = ends[0] + ", ".join(label + _render(inner, "", 0, flat=True) for label, inner in items) + ends[1]
    if flat or column + len(line) < _WIDTH:
        return line
    deeper = indent + _INDENT
    lines = (f"{deeper}{label}{_render(inner, deeper, len(deeper + label))},\n" for label, inner in items)
    return f"{ends[0]}\n{''.join(lines)}{indent}{ends[1]}"


def _literal(value: Any) -> str:
    if isinstance(value, str) and value.isprintable():
        return json.dumps(value, ensure_ascii=False)
    return repr(value)
