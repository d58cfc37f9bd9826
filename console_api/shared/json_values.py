"""Counts the values of a JSON body as it arrives, so that one with too many is never parsed."""

import codecs
import json

MAX_VALUES = 20_000
"""The most list items and object entries in one body. Parsed, JSON takes about twenty times the memory of its text."""
TOO_MANY_VALUES = f"holds over {MAX_VALUES:,} values. Send fewer"

_ENCODING_BYTES = 4


class ValueCounter:
    """Counts the commas and opening brackets that are outside strings, in a body that comes in chunks."""

    def __init__(self) -> None:
        self._start = b""
        self._decoder: codecs.IncrementalDecoder | None = None
        self._open_escape = ""
        self._in_string = False
        self._separators = 0

    @property
    def is_over_limit(self) -> bool:
        """Whether the body is sure to hold too many values. The exact count is taken once it is parsed."""
        # A value accounts for two at most: the one before it, and its own bracket if it is empty.
        return self._separators > 2 * MAX_VALUES

    def add(self, chunk: bytes) -> None:
        text = (self._open_escape + self._decode(chunk)).replace("\\\\", "").replace('\\"', "")
        self._open_escape = "\\" if text.endswith("\\") else ""
        parts = text.split('"')
        outside = "".join(parts[self._in_string :: 2])
        self._in_string ^= len(parts) % 2 == 0
        self._separators += sum(map(outside.count, ",[{"))

    def _decode(self, chunk: bytes) -> str:
        """Decode as `json.loads` will. In UTF-16 and UTF-32, a quote's byte is also part of other characters."""
        if self._decoder is None:
            chunk = self._start = self._start + chunk
            if len(chunk) < _ENCODING_BYTES:
                return ""
            self._decoder, self._start = codecs.getincrementaldecoder(json.detect_encoding(chunk))("replace"), b""
        return self._decoder.decode(chunk)
