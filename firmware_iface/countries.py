"""What differs between countries: call progress tones, caller ID, and the code that a modem takes."""

from typing import NamedTuple

from firmware_iface.national_tones import USUAL_TONES, NationalTone, published_tones

# By ITU-T T.35.
_MODEM_CODES = {
    "at": "0A", "au": "09", "be": "0F", "bg": "1B", "br": "16", "ch": "A6", "cl": "25", "cn": "26", "cz": "2E",
    "de": "42", "dk": "31", "es": "A0", "fi": "3C", "fr": "3D", "gr": "46", "hu": "51", "id": "54", "il": "58",
    "in": "53", "it": "59", "jp": "00", "mx": "73", "my": "6C", "nl": "7B", "no": "82", "nz": "7E", "ph": "89",
    "pl": "8A", "pt": "8B", "ru": "B8", "se": "A5", "sg": "9C", "th": "A9", "uk": "B4", "us": "B5", "ve": "BB",
    "za": "9F",
}  # fmt: skip
# A country, and those within its numbering plan.
_NUMBERING_PLANS = {
    "au": "cc cx", "fi": "ax", "gp": "bl mf", "it": "va", "ma": "eh", "no": "sj", "ru": "kz", "sh": "ta",
    "uk": "gb gg im je", "us": "ag ai as bb bm bs ca dm do gd gu jm kn ky lc mp ms pr sx tc tt vc vg vi",
}  # fmt: skip
_PARENTS = {code: parent for parent, codes in _NUMBERING_PLANS.items() for code in codes.split()}


class Country(NamedTuple):
    modem_code: str | None
    """For AT+GCI."""
    tones: list[NationalTone]
    sends_dialable_number: bool
    """Parameter 3 of caller ID is the caller's number, as it would be dialled. Under ETSI it is the called party's."""


def country_of(code: str) -> Country:
    parent, tones = _PARENTS.get(code, code), published_tones()
    return Country(_MODEM_CODES.get(parent), tones.get(code) or tones.get(parent, USUAL_TONES), parent == "us")


def iso_code(country: str) -> str:
    return "GB" if country == "uk" else country.upper()


def is_country(code: str) -> bool:
    if code in published_tones():
        return True
    import phonenumbers  # slow to load

    return iso_code(code) in phonenumbers.SUPPORTED_REGIONS
