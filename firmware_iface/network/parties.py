"""Makes what a peer wrote about a call's parties fit for events."""

import re

from firmware_iface.events import CallerId

PLAIN_ID = re.compile(r"[\w.@-]{1,80}", re.ASCII)

_LONGEST_TEXT = 80
_NO_NUMBER = {
    **dict.fromkeys(("anonymous", "restricted", "private", "withheld", "blocked"), "private"),
    **dict.fromkeys(("unavailable", "unknown"), "unavailable"),
}


def caller_of(number_text: str, name_text: str) -> CallerId | None:
    number, name = plain_text(number_text), plain_text(name_text)
    withheld = _NO_NUMBER.get((number or "").lower())
    return CallerId(None if withheld else number, name, withheld) if number or name else None


def plain_text(text: str) -> str | None:
    return "".join(filter(str.isprintable, text[:_LONGEST_TEXT])).strip() or None
