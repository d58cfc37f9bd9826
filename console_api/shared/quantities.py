"""Amounts of bytes: as Kubernetes quantities, and in words."""

import re
from decimal import Decimal

_UNITS = {"": 1} | {unit: 1024**n for n, unit in enumerate(("Ki", "Mi", "Gi", "Ti", "Pi"), 1)}
_DECIMAL_UNITS = {unit: 1000**n for n, unit in enumerate("kMGTP", 1)}
_QUANTITY = re.compile(r"([0-9]{1,20}(?:\.[0-9]{1,9})?)([KMGTP]i|[kMGTP])?")


def parse_bytes(quantity: str) -> int:
    """Read a quantity such as `512Mi` or `2G`. `m` is refused: Kubernetes would take `500m` for half a byte."""
    found = _QUANTITY.fullmatch(quantity.strip())
    if found is None:
        raise ValueError(f"{quantity!r} is not an amount of bytes. Write it like 500Mi or 2Gi")
    return int(Decimal(found[1]) * (_UNITS | _DECIMAL_UNITS)[found[2] or ""])


def to_quantity(size: int) -> str:
    """The exact quantity, in the largest unit that divides it."""
    unit = next((unit for unit in reversed(_UNITS) if size and size % _UNITS[unit] == 0), "")
    return f"{size // _UNITS[unit]}{unit}"


def in_words(size: int) -> str:
    """A rounded amount for a message, such as `12.5 MiB`."""
    unit = next((unit for unit in reversed(_UNITS) if size >= _UNITS[unit]), "")
    return f"{round(size / _UNITS[unit], 1):g} {unit}B" if unit else f"{size} bytes"
