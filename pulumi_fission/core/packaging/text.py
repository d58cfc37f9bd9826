"""Text files as editors and shells save them."""

import codecs
import re

# UTF-32 comes first, because its little-endian mark starts with UTF-16's.
_WIDE_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def _wide_encoding(data: bytes) -> str | None:
    for mark, encoding in _WIDE_MARKS:
        if data.startswith(mark):
            return encoding
    # Without a mark, UTF-16 shows as a zero beside each leading ASCII character.
    if re.match(rb"([^\0]\0){2}", data):
        return "utf-16-le"
    if re.match(rb"(\0[^\0]){2}", data):
        return "utf-16-be"
    return None


def decode_text(data: bytes) -> str:
    """Decode UTF-8, UTF-16, UTF-32 or Windows-1252, with no byte order mark and every line ended by LF."""
    if encoding := _wide_encoding(data):
        text = data.decode(encoding, "replace")
    else:
        try:
            text = data.decode()
        except UnicodeDecodeError:
            text = data.removeprefix(codecs.BOM_UTF8).decode("cp1252", "replace")
    return re.sub(r"\r+\n?", lambda m: "\n" if m[0][-1] == "\n" else "\n" * len(m[0]), text.lstrip("\ufeff"))


def narrowed(data: bytes) -> bytes:
    """Recode UTF-16 and UTF-32, which no runtime reads, as UTF-8. Anything else is returned as it is."""
    return decode_text(data).encode() if _wide_encoding(data) else data


def mebibytes(size: int) -> str:
    return f"{size / 2**20:,.1f}".removesuffix(".0") + " MiB"
