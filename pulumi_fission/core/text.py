"""Turns the bytes of a user's file into text, in whichever encoding an editor or shell saved it."""

import json
import logging
import re

# UnicodeDammit warns of undecodable characters in every empty file.
logging.getLogger("bs4.dammit").setLevel(logging.ERROR)


def decode_text(data: bytes) -> str:
    """Decode UTF-8, UTF-16, UTF-32 or Windows-1252, with no byte order mark and every line ended by LF."""
    text = _decode(data)[0].lstrip("\ufeff")
    return re.sub(r"\r+\n?", lambda m: "\n" if m[0][-1] == "\n" else "\n" * len(m[0]), text)


def recode_wide_text(data: bytes) -> bytes:
    """Recode UTF-16 and UTF-32, which no runtime reads, as UTF-8. Anything else is returned as it is."""
    return decode_text(data).encode() if _decode(data)[1].startswith(("utf-16", "utf-32")) else data


def format_mib(size: int) -> str:
    return f"{size / 2**20:,.1f}".removesuffix(".0") + " MiB"


def _decode(data: bytes) -> tuple[str, str]:
    """The text and its encoding: that of the byte order mark, or else the first of the list that fits.

    `json.detect_encoding` answers UTF-8, unless zero bytes show UTF-16 or UTF-32. `palmos` is almost Windows-1252,
    but has a character for every byte. So the library never goes on to guess with whatever else is installed.
    """
    from bs4 import UnicodeDammit  # Slow to import, and `--help` reads no file.

    result = UnicodeDammit(data, user_encodings=[json.detect_encoding(data), "cp1252", "palmos"])
    return str(result.unicode_markup), str(result.original_encoding)
