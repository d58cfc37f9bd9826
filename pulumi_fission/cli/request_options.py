"""Parses `--header` and `--data` for the commands that send requests."""

import sys
from pathlib import Path

import click
from multidict import CIMultiDict

from pulumi_fission.core.router.requests import forwardable


def parse_headers(lines: tuple[str, ...]) -> CIMultiDict[str]:
    if any(":" not in line for line in lines):
        raise click.UsageError("Write a header as 'Name: value'.")
    pairs = [(name.strip(), value.strip()) for name, _, value in (line.partition(":") for line in lines)]
    forwardable(pairs)  # Refuses what HTTP cannot carry.
    return CIMultiDict(pairs)


def read_body(data: str | None) -> bytes:
    if not (data and data.startswith("@")):
        return (data or "").encode(errors="surrogateescape")
    try:
        return sys.stdin.buffer.read() if data == "@-" else Path(data[1:]).read_bytes()
    except OSError as error:
        raise click.UsageError(f"Cannot read {data[1:]}: {error.strerror}.") from None
