"""Keeps secret values out of messages."""

import base64
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import quote

from pulumi_fission.core.characters import without_unwanted

# Hiding "1" or "on" wherever it occurs would wreck a message, and show what the secret is.
_SHORTEST = 3
# From this length on, a match is no accident even inside a word.
_DISTINCTIVE = 8


def scrub(message: str, texts: Iterable[str]) -> str:
    forms = {form for text in texts for form in _forms(text) if form in message}
    if not forms:
        return message
    patterns = (
        re.escape(form) if len(form) >= _DISTINCTIVE else rf"(?<![A-Za-z0-9]){re.escape(form)}(?![A-Za-z0-9])"
        for form in sorted(forms, key=len, reverse=True)
    )
    scrubbed = re.sub("|".join(patterns), "[secret]", message)
    return message if scrubbed == message else without_unwanted(scrubbed)


def texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple):
        for item in value:
            yield from texts_in(item)
    elif isinstance(value, str | int | float) and not isinstance(value, bool):
        yield str(value)


def _forms(text: str) -> set[str]:
    """The ways in which a server's error or a build log may repeat `text`."""
    if len(text.strip()) < _SHORTEST:
        return set()
    raw = text.encode(errors="replace")
    lines = {line.strip() for line in text.splitlines() if len(line.strip()) >= _DISTINCTIVE}
    escaped = {repr(text)[1:-1], json.dumps(text)[1:-1], quote(raw, safe=""), base64.b64encode(raw).decode()}
    # A package manager repeats an address with its password taken out, or the password alone.
    passwords = set(re.findall(rf"://[^/\s:@]*:([^/\s@]{{{_SHORTEST},}})@", text))
    return {text, text.strip()} | lines | escaped | passwords
