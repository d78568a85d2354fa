"""The languages that can be spelled, found by their tags."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

from appliance.errors import UserError

_MISTAKEN = {"cz": "cs", "dk": "da", "gr": "el", "se": "sv", "ua": "uk"}  # a country's code for its language's


@dataclass(frozen=True)
class KnownLanguage:
    """languages.toml explains the fields."""

    code: str
    name: str
    voice: str
    script: str = "LATIN"
    numbers: str = ""
    dotless_i: bool = False
    regions: dict[str, dict[str, Any]] = field(default_factory=dict)
    numerals: dict[str, str] = field(default_factory=dict)
    said: dict[str, str] = field(default_factory=dict)


def code_of(tag: str) -> str:
    """Without the region: "pt" for "pt-BR"."""
    return _parts(tag)[0]


def name_of(tag: str) -> str:
    """In English, or the tag itself for an unknown one."""
    return str(_tables()["languages"].get(code_of(tag), {"name": repr(tag)})["name"])


def can_be_spelled(tag: str) -> bool:
    return code_of(tag) in _tables()["languages"]


def known_language(tag: str) -> KnownLanguage:
    """UserError says why a language cannot be had."""
    code, *rest = _parts(tag)
    if code in _tables()["refused"]:
        name, reason = _tables()["refused"][code]
        raise UserError(f"{name} ({code}) is not served: {reason}")
    if not can_be_spelled(tag):
        named = {entry["name"].lower(): code for code, entry in _tables()["languages"].items()} | _MISTAKEN
        advice = f"the languages are {' '.join(sorted(_tables()['languages']))}"
        if code in named:
            advice = f"{name_of(named[code])} is {named[code]}"
        raise UserError(f"the language {tag[:20]!r} is not served; {advice}")
    language = KnownLanguage(code, **{"voice": code} | _tables()["languages"][code])
    return replace(language, **language.regions.get(rest[-1] if rest else "", {}))


def _parts(tag: str) -> list[str]:
    return tag.strip().lower().replace("_", "-").split("-")


@cache
def _tables() -> dict[str, Any]:
    import tomllib  # English needs none of this, and should start quickly

    return tomllib.loads(Path(__file__).with_name("languages.toml").read_text("utf-8"))
