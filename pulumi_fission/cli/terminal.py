"""What the commands show: results on standard output, and progress and warnings on standard error."""

import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime

import click

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
# All of C0 and C1 but tab and line feed, and the marks that reorder or break a line.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_UNITS = (("d", 86400), ("h", 3600), ("min", 60))


def printable(text: str) -> str:
    """Somebody else's text, without its colours, and with its other control characters spelled out."""
    plain = _COLOUR.sub("", text).replace("\r\n", "\n")
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), plain)


def note(message: str) -> None:
    click.echo(printable(message), file=sys.stderr)  # Not `err`: under a spinner, rich has replaced sys.stderr.


def warn(message: str) -> None:
    click.echo(f"{click.style('Warning:', fg='yellow')} {printable(message)}", file=sys.stderr)


def discard_stdout() -> None:
    """Send further output nowhere, once its reader has gone."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def print_json(document: object, *, indent: int | None = 2) -> None:
    click.echo(json.dumps(document, indent=indent, default=lambda moment: moment.isoformat().replace("+00:00", "Z")))


def table(rows: Sequence[Sequence[str]], *, has_heading: bool = True) -> str:
    """Cells may be styled. No line is wrapped or cut, so that a URL can be copied."""
    widths = [max(len(click.unstyle(cell)) for cell in column) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join(cell + " " * (width - len(click.unstyle(cell))) for cell, width in zip(row, widths, strict=True))
        for row in rows
    ]
    lines = [line.rstrip() for line in lines]
    return "\n".join([click.style(lines[0], bold=True), *lines[1:]] if has_heading else lines)


def relative(moment: datetime | str) -> str:
    """`5 min ago`, or `in 2 h`."""
    moment = datetime.fromisoformat(moment) if isinstance(moment, str) else moment
    seconds = (moment - datetime.now(UTC)).total_seconds()
    unit, size = next((each for each in _UNITS if abs(seconds) >= 2 * each[1]), ("s", 1))
    amount = f"{abs(seconds) // size:.0f} {unit}"
    return f"in {amount}" if seconds > 0 else f"{amount} ago"


def quantity(count: int, noun: str) -> str:
    """`1 archive`, or `2 archives`."""
    return f"{count} {noun}{'s' * (count != 1)}"


def suggestion(given: str, known: Iterable[str]) -> str:
    """A sentence to append, or nothing."""
    import difflib

    close = difflib.get_close_matches(given.lower(), list(known), n=3)
    return f" Did you mean {' or '.join(close)}?" if close else ""


@contextmanager
def progress(first: str, *, in_logs: bool = True) -> Iterator[Callable[[str], None]]:
    """Gives a function that says what is going on: beside a spinner on a terminal, and otherwise on a line each."""
    if not sys.stderr.isatty():
        said = ""

        def say(message: str) -> None:
            nonlocal said
            if in_logs and message != said:
                note(said := message)

        say(first)
        yield say
        return

    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as spinner:
        task = spinner.add_task(printable(first))
        yield lambda message: spinner.update(task, description=printable(message))
