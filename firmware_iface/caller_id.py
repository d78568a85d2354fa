"""Makes a CallerId of the fields that a modem or the line gave, however garbled they are."""

import re

from firmware_iface.countries import country_of
from firmware_iface.events import CallerId

_SINGLE, _MULTIPLE = 0x04, 0x80
_NUMBER, _DIALABLE_NUMBER, _NO_NUMBER, _NAME = 0x02, 0x03, 0x04, 0x07
_DATE_BYTES = 8
_REASONS = {
    "private": re.compile(rb"P|PRIVA.*|ANONYM.*|WITHHELD|BLOCKED|RESTRICTED", re.IGNORECASE),
    "unavailable": re.compile(rb"O|OUT.OF.AREA|UNAVAIL.*|UNKNOWN.*", re.IGNORECASE),
}
_NO_NAME = (b"P", b"O", b"-UNKNOWN CALLER-")


def from_fields(number: bytes, name: bytes) -> CallerId:
    number, name = number.strip(b' \t\0"'), name.strip(b" \t\0")
    digits = re.sub(rb"[ ()./-]", b"", number)
    text = name.decode("latin-1")
    return CallerId(
        digits.decode() if re.fullmatch(rb"\+?[0-9*#]{1,32}", digits) else None,
        text if text and text.isprintable() and name not in _NO_NAME else None,
        next((reason for reason, words in _REASONS.items() if words.fullmatch(number)), None),
    )


def from_message(message: bytes, country: str) -> CallerId | None:
    """An FSK message of either layout, Bell's or ETSI's. None if it is not about a caller."""
    if len(message) < 3:
        return None
    kind, body = message[0], message[2 : 2 + message[1]]
    if kind == _SINGLE and body[:_DATE_BYTES].isdigit():
        return _unless_empty(from_fields(body[_DATE_BYTES:], b""))
    return from_parameters(body, country) if kind == _MULTIPLE else None


def from_parameters(data: bytes, country: str) -> CallerId | None:
    fields = {}
    while len(data) >= 2 and len(data) >= (end := 2 + data[1]):
        fields[data[0]], data = data[2:end], data[end:]
    dialable = fields.get(_DIALABLE_NUMBER) if country_of(country).sends_dialable_number else None
    number = fields.get(_NUMBER) or dialable or fields.get(_NO_NUMBER, b"")
    return _unless_empty(from_fields(number, fields.get(_NAME, b"")))


def from_keys(keys: str) -> CallerId | None:
    """ETSI's DTMF form. It opens with a letter that no telephone has, so a keyed-in PIN is never taken for it."""
    if match := re.fullmatch(r"[AD](\d{3,20})(?:D\d+)*(?:B\d\d)?[C#]", keys):
        return CallerId(match[1])
    reason = {"B00C": "unavailable", "B10C": "private", "D1#": "private", "D2#": "unavailable", "D3#": "unavailable"}
    return CallerId(withheld=reason[keys]) if keys in reason else None


def _unless_empty(caller: CallerId) -> CallerId | None:
    return None if caller == CallerId() else caller
