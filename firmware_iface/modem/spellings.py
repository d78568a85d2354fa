"""Understands the many ways in which modems print caller ID."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from firmware_iface import caller_id
from firmware_iface.countries import country_of
from firmware_iface.events import CallerId


class Detail(Enum):
    NUMBER = auto()
    DIALABLE_NUMBER = auto()
    NAME = auto()
    CODED = auto()
    OTHER = auto()


class Field(NamedTuple):
    kind: Detail
    value: bytes
    follows_name: bool = False
    """On the name's own line, so it may be part of a name that the caller chose."""


_LABELS = {
    Detail.DIALABLE_NUMBER: rb"DDN[_ ]?NMBR|\bDDN",
    Detail.NUMBER: rb"NMBR|\bNBR|\bFM|\bCALLER ?ID|\+CLIP|\b(?:REASON FOR NO )?(?:CALL(?:ER|ER'S|ING) |^)NUMBER"
    rb"|\bREASON FOR NO NUMBER",
    Detail.OTHER: rb"\bDATE(?: TIME)?|\bTIME|\bTO|\bCALLED NUMBER|\bREASON FOR NO (?:CALLER )?NAME",
    Detail.NAME: rb"(?:\bCALLER )?NAME",
    Detail.CODED: rb"\bMESG",
}
_LABEL = re.compile(
    b"(?:%s) *[=:]" % b"|".join(b"(?P<%s>%s)" % (kind.name.encode(), labels) for kind, labels in _LABELS.items()),
    re.IGNORECASE,
)
# Each rewrites a whole line into the labelled form.
_LAYOUTS = (
    (re.compile(rb"###DATE(\d*)\.+NMBR([^.]*)\.+NAME(.*?)\+*"), rb"NMBR=\2 NAME=\3"),
    (re.compile(rb"RING;([^;]*).*"), rb"NMBR=\1"),
    (re.compile(rb'\+CLIP: *"([^"]*)".*'), rb"NMBR=\1"),
    (re.compile(rb"(?:80|04)(?: ?[0-9A-Fa-f]{2}){10,}"), rb"MESG=\g<0>"),
)


def fields_in(line: bytes) -> Iterator[Field]:
    for layout, labelled in _LAYOUTS:
        if match := layout.fullmatch(line):
            line = match.expand(labelled)
    labels, follows_name = list(_LABEL.finditer(line)), False
    for label, end in zip(labels, [*(label.start() for label in labels[1:]), len(line)], strict=False):
        kind = Detail[str(label.lastgroup)]
        yield Field(kind, line[label.end() : end].strip(), follows_name)
        follows_name |= kind is Detail.NAME


def caller_in(fields: list[Field], country: str) -> CallerId | None:
    """What the fields of one call say together; None if none of them is about the caller."""
    coded = [caller for field in fields if field.kind is Detail.CODED and (caller := _decode(field.value, country))]
    names = [caller_id.from_fields(b"", field.value) for field in fields if field.kind is Detail.NAME]
    numbers = [field for field in reversed(fields) if field.kind in (Detail.NUMBER, Detail.DIALABLE_NUMBER)]
    numbers.sort(key=lambda field: _doubts(field, country))
    claims = [*(caller_id.from_fields(field.value, b"") for field in numbers), *coded, *names]
    if not claims:
        return None
    best = next((claim for claim in claims if claim.number or claim.withheld), CallerId())
    return CallerId(best.number, next((claim.name for claim in claims if claim.name), None), best.withheld)


def _doubts(field: Field, country: str) -> tuple[bool, ...]:
    """The gravest first. Some exchanges send the number, and then a reason for its absence."""
    is_dialable = field.kind is Detail.DIALABLE_NUMBER
    may_be_called_party = is_dialable and not country_of(country).sends_dialable_number
    return field.follows_name, may_be_called_party, not field.value[-1:].isdigit(), is_dialable


def _decode(text: bytes, country: str) -> CallerId | None:
    """Hexadecimal: the exchange's whole message, or just the parameters that the modem did not know."""
    try:
        data = bytes.fromhex(text.decode("ascii"))
    except ValueError:
        return None
    return caller_id.from_message(data, country) or caller_id.from_parameters(data, country)
