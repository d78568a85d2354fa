"""The few words that tipring itself listens for and says, in the language of a line."""

from __future__ import annotations

import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

_DIGITS = "0123456789"


@dataclass(frozen=True)
class StockPhrases:
    """stock_phrases.toml explains the fields."""

    yes: list[str]
    no: list[str]
    before: list[str]
    after: list[str]
    which_one: str
    offer: str
    choices: list[list[str]]
    signs: dict[str, str]  # the digits too

    def choice_prompt(self, number: int) -> str:
        """With a placeholder for the answer under that number."""
        return self.offer.format(answer=f"{{{number}.text}}", number=number)


@cache
def stock_phrases(code: str) -> StockPhrases:
    """A language that has none gets figures, English signs, and no yes or no. No language means English."""
    table = _tables().get(code or "en", {})
    heard = {key: str(table[key]).split("|") if key in table else [] for key in ("yes", "no", "before", "after")}
    choices = [ways.split("|") for ways in table.get("choices", _DIGITS[1:])]
    signs = dict(
        zip(_DIGITS + ".-*#", [*_DIGITS, *table.get("signs", _tables()["en"]["signs"]).split("|")], strict=True)
    )
    which_one, offer = table.get("which_one", ""), table.get("offer", "{answer} {number}.")
    return StockPhrases(**heard, which_one=which_one, offer=offer, choices=choices, signs=signs)


def languages_with_stock_phrases() -> list[str]:
    return sorted(_tables())


@cache
def _tables() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("stock_phrases.toml").read_text("utf-8"))
