"""Folds IPA onto the phones that languages share."""

from __future__ import annotations

import re
import tomllib
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from appliance.speech.phones import PhoneSet, Pronunciation

_NASAL = "\N{COMBINING TILDE}"
_DIACRITICS = ("Mn", "Lm", "Sk")
_UNSPOKEN = str.maketrans("", "", " ./'-:‿ˈˌ")


class Folding:
    """Made from the tables of phones.toml, which explains them."""

    def __init__(self, tables: dict[str, Any]) -> None:
        self.tables = tables
        self.phone_set = PhoneSet(tables["phones"].split())
        self._letters = {letter: letter for letter in [*"".join(self.phone_set.phones), _NASAL]}
        self._letters |= {_decomposed(old): new for new, olds in tables["letters"].items() for old in olds.split()}
        self._letter, self._phone = _any_of(self._letters), _any_of(self.phone_set.phones)
        self._rewrites = _compiled(tables["rewrites"])
        self._by_language = {code: _compiled(rewrites) for code, rewrites in tables["by_language"].items()}

    @classmethod
    def shared(cls) -> Folding:
        return cls(tomllib.loads(Path(__file__).with_name("phones.toml").read_text("utf-8")))

    def folded(self, ipa: str, code: str = "") -> Pronunciation:
        """With a language's code, its letters have the senses of that language. Unknown ones are dropped."""
        ipa = _decomposed(_rewritten(ipa.translate(_UNSPOKEN), self._by_language.get(code, [])))
        letters = "".join(self._letters[letter] for letter in self._letter.findall(ipa))
        return tuple(self._phone.findall(_rewritten(letters, self._rewrites)))

    def strange_letters(self, ipa: str) -> list[str]:
        rest = self._letter.sub("", _decomposed(ipa.translate(_UNSPOKEN)))
        return [sign for sign in rest if unicodedata.category(sign) not in _DIACRITICS]


def _decomposed(text: str) -> str:
    return unicodedata.normalize("NFD", text)


def _any_of(texts: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(re.escape, sorted(texts, key=len, reverse=True))))


def _compiled(rewrites: list[list[str]]) -> list[tuple[re.Pattern[str], str]]:
    return [(re.compile(pattern), new) for pattern, new in rewrites]


def _rewritten(text: str, rewrites: list[tuple[re.Pattern[str], str]]) -> str:
    for pattern, new in rewrites:
        text = pattern.sub(new, text)
    return text
