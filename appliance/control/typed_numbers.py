"""Numbers as people type them, at the console and on the page."""

from __future__ import annotations

import math
import re
from contextlib import suppress

from appliance.errors import UserError

_MOST_DIGITS = 18  # SQLite takes any such number
_THOUSANDS_OR_POINT = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


def read_whole(text: str) -> int | None:
    """None for what is not one."""
    return int(text) if text.isdecimal() and len(text) <= _MOST_DIGITS else None


def read_decimal(text: str) -> float | None:
    """With a point or a comma. None for what is no number."""
    if _THOUSANDS_OR_POINT.fullmatch(text := text.strip()):
        thousands, decimal = text.replace(",", ""), text.replace(",", ".")
        raise UserError(f"{text} could be {thousands} or {decimal}; type it without the comma")
    with suppress(ValueError):
        if math.isfinite(number := float(text.replace(",", "."))):
            return int(number) if number.is_integer() else number
    return None
