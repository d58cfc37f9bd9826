"""Prints and formats for the commands: results go to stdout, and progress and warnings to stderr."""

import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime

import click

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
# The C0 and C1 control characters except tab and line feed, and the Unicode ones that reorder or break a line.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_CHECK_COLOURS = {"ok": "green", "unknown": "blue", "warning": "yellow", "failed": "red"}
_UNITS = (("d", 86400), ("h", 3600), ("min", 60))


def printable(text: str) -> str:
    """Make untrusted text safe for a terminal: remove its colours, and escape its other control characters."""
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


def print_check(check: str, status: str, detail: str) -> None:
    """Print one line of a `doctor` command."""
    click.echo(f"{click.style(f'{status:<8}', fg=_CHECK_COLOURS[status])} {check:<12} {printable(detail)}")


def table(rows: Sequence[Sequence[str]], *, has_heading: bool = True) -> str:
    """Align rows in columns. Cells may be styled. No line is wrapped or cut, so that a URL can be copied."""
    widths = [max(len(click.unstyle(cell)) for cell in column) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join(cell + " " * (width - len(click.unstyle(cell))) for cell, width in zip(row, widths, strict=True))
        for row in rows
    ]
    lines = [line.rstrip() for line in lines]
    return "\n".join([click.style(lines[0], bold=True), *lines[1:]] if has_heading else lines)


def relative_time(moment: datetime | str) -> str:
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
    """A " Did you mean ...?" to append to a message, or an empty string if nothing is close."""
    import difflib

    close = difflib.get_close_matches(given.lower(), list(known), n=3)
    return f" Did you mean {' or '.join(close)}?" if close else ""


@contextmanager
def progress(initial: str, *, in_logs: bool = True) -> Iterator[Callable[[str], None]]:
    """Yield a function that shows the current step.

    On a terminal the step is beside a spinner. Elsewhere each step gets a line, unless `in_logs` is false.
    """
    if not sys.stderr.isatty():
        last_message = ""

        def show(message: str) -> None:
            nonlocal last_message
            if in_logs and message != last_message:
                note(last_message := message)

        show(initial)
        yield show
        return

    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as spinner:
        task = spinner.add_task(printable(initial))
        yield lambda message: spinner.update(task, description=printable(message))
