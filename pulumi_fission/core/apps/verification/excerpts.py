"""Shortens a function's answer or log for an error message, and takes its secrets out."""

import re

from pulumi_fission.core.apps.reader import variables_in
from pulumi_fission.core.apps.record import AppRecord
from pulumi_fission.core.cluster import apis
from pulumi_fission.core.errors import FissionError
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.scrubbing import scrub

_MOST_LINES = 60
_FIRST_LINES = 20
_LONGEST_LINE = 500
_CONTROL = re.compile(r"\x1b\[[0-9;]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f]")


async def without_secrets(fission: Fission, record: AppRecord, text: str, *, with_start: bool = False) -> str:
    """The end of `text`, without the values of the function's variables.

    `with_start` keeps its first lines too: in most languages, a traceback starts with its cause.
    """
    values: dict[str, str] = {}
    if record.secret and text:
        try:
            values = variables_in(await fission.cluster.get(apis.SECRET, record.namespace, record.secret))
        except FissionError:
            return "(not shown, as it may hold a variable's value)"
    lines = _CONTROL.sub("", scrub(text, values.values())).strip().splitlines()
    if with_start and len(lines) > _MOST_LINES:
        lines = [*lines[:_FIRST_LINES], "...", *lines[_FIRST_LINES + 1 - _MOST_LINES :]]
    return "\n".join(line[:_LONGEST_LINE] for line in lines[-_MOST_LINES:])


def one_line(text: str) -> str:
    return " ".join(text.split())[:300].rstrip(".") or "(no body)"
