"""Finds the cause, and the places in the user's own files, in what a runtime or a build printed."""

import re
from dataclasses import dataclass, field

from console_api.shared.errors import Location
from pulumi_fission.core.packaging import Tree


@dataclass
class Explanation:
    """What was read from a log."""

    summary: str
    log: str
    locations: list[Location] = field(default_factory=list)


def explain(log: str, tree: Tree) -> Explanation:
    found = re.findall(r'File "(?:[^"]*/deployarchive/)?([^"]+)", line (\d+)', log)
    places = [Location(path=path, line=int(n), column=None, message=None) for path, n in found[::-1] if path in tree]
    return Explanation(log.strip().rpartition("\n")[2], log, places)


def explain_refusal(reason: str, tree: Tree) -> Explanation:
    """Read the message with which core refuses code before any pod sees it. It starts with the file's path."""
    named = re.match(r"""'([^']+)'|"([^"]+)"|(\S+)""", reason)
    path = named[named.lastindex or 0] if named else ""
    if path not in tree:
        return Explanation(reason, reason)
    place = re.search(r"(?<!\()\bline (\d+)(?:,? column (\d+))?", reason)
    line, column = (int(place[1]), int(place[2] or 0) or None) if place else (1, None)
    return Explanation(reason, reason, [Location(path=path, line=line, column=column, message=reason)])
