"""Compares telephone numbers however they are written. libphonenumber is loaded only once there is one to read."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple
from weakref import WeakValueDictionary

from firmware_iface.countries import iso_code

LONGEST_NUMBER = 64  # characters, as written
_LEAST_LOCAL_DIGITS = 6  # fewer, such as an extension's, would be the end of too many other numbers
_AFTER_THE_NUMBER = re.compile(r"[,;].*")  # what a phone dials once it is connected
_PUNCTUATION = re.compile(r"[ ()+./-]")
_PLAIN = re.compile(r"[0-9]{7,}")  # so long that no country's rules put other digits into its ending


class Number(NamedTuple):
    country_code: int
    national: str
    lacks_area_code: bool

    def is_local_form_of(self, other: Number) -> bool:
        is_local = self.lacks_area_code and len(self.national) >= _LEAST_LOCAL_DIGITS and not other.lacks_area_code
        return is_local and self.country_code == other.country_code and other.national.endswith(self.national)


def read_number(text: str, country: str) -> Number | None:
    """As it would be dialled in that country. None for what is no number."""
    import phonenumbers

    if len(text) > LONGEST_NUMBER:
        return None
    text = _AFTER_THE_NUMBER.sub("", "".join(letter if letter.isprintable() else " " for letter in text))
    try:
        number = phonenumbers.parse(text.replace("\N{NON-BREAKING HYPHEN}", "-"), iso_code(country))
    except phonenumbers.NumberParseException:
        return None
    is_local = (
        phonenumbers.is_possible_number_with_reason(number) == phonenumbers.ValidationResult.IS_POSSIBLE_LOCAL_ONLY
    )
    return Number(number.country_code or 0, phonenumbers.national_significant_number(number), is_local)


class NumberSet:
    """Reading a number is slow, so most are read only when a caller's ends in the same digits."""

    def __init__(self, written: Iterable[str], country: str) -> None:
        self._country = country
        self._by_ending: dict[str, list[str]] = {}
        for text in written:
            if not _PLAIN.fullmatch(digits := _PUNCTUATION.sub("", text)):
                digits = number.national if (number := read_number(text, country)) else ""
            self._by_ending.setdefault(digits[-_LEAST_LOCAL_DIGITS:], []).append(text)

    def closeness(self, number: Number) -> int:
        """2 if it is here, 1 if it is but for an area code that one of the two lacks, or else 0."""
        alike = [other for text in self._ending_in(number.national) if (other := read_number(text, self._country))]
        if number in alike:
            return 2
        return int(any(number.is_local_form_of(other) or other.is_local_form_of(number) for other in alike))

    def _ending_in(self, digits: str) -> list[str]:
        if len(digits) >= _LEAST_LOCAL_DIGITS:
            return self._by_ending.get(digits[-_LEAST_LOCAL_DIGITS:], [])
        # So short a number may be written with a prefix, which then reaches into its ending.
        return [text for ending, texts in self._by_ending.items() if ending.endswith(digits) for text in texts]


_in_use: WeakValueDictionary[tuple[tuple[str, ...], str], NumberSet] = WeakValueDictionary()


def number_set(written: tuple[str, ...], country: str) -> NumberSet:
    """Lines share it, and a change elsewhere in the config does not read a long address book again."""
    numbers = _in_use[written, country] = _in_use.get((written, country)) or NumberSet(written, country)
    return numbers
