"""Makes a singular and its plural the same."""

from __future__ import annotations

import re
from functools import lru_cache

_IRREGULAR = {"children": "child", "men": "man", "people": "person", "feet": "foot", "teeth": "tooth", "mice": "mouse"}
_IRREGULAR_END = re.compile(f"({'|'.join(_IRREGULAR)})$")
_ENDINGS = (
    (re.compile(r"(?<=\w\w)ies?$"), "y"),
    (re.compile(r"(?<=\w[sxzo]|[cs]h)es?$"), ""),
    (re.compile(r"(?<=\w{3})s$"), ""),
)


@lru_cache(1 << 16)
def stem(word: str) -> str:
    """Of a lower-case word. It need not be a word itself: "case" and "cases" both give "cas"."""
    word = _IRREGULAR_END.sub(lambda plural: _IRREGULAR[plural[0]], word)
    for ending, replacement in _ENDINGS:
        word = ending.sub(replacement, word)
    return word


@lru_cache(1 << 16)
def stems(text: str) -> tuple[str, ...]:
    return tuple(map(stem, re.findall(r"\w+", re.sub("['’]", "", text.casefold()))))
