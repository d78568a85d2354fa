"""Writes a list as a file for people to read and edit. service/config/lists.py reads it."""

from __future__ import annotations

import json
import textwrap
from collections.abc import Iterator, Sequence

from appliance.lists.phrase_list import FORMAT_VERSION, Entry, PhraseList

_EXPLAINED = {
    "language": "a line in another refuses the list",
    "alert": "once the different phrases that were heard weigh this much",
    "within": "seconds",
    "alert_later": "the level once the call is longer than that",
    "side": "only this party's speech counts",
    "threshold": "a hit of less confidence weighs nothing,",
    "sure": "and only from this on all of its weight",
    "report": "whether each hit is an event too",
}


def list_text(written: PhraseList, about: Sequence[str]) -> str:
    """`about` is the paragraphs of its opening comment."""
    lines = [line for text in about for line in textwrap.wrap(text, 120, initial_indent="# ", subsequent_indent="# ")]
    lines.append(f"version = {FORMAT_VERSION}")
    for key, explanation in _EXPLAINED.items():
        if (value := getattr(written, key)) is not None:
            lines.append(f"{f'{key} = {_toml(value)}':<20} # {explanation}")
    if written.exceptions:
        lines += ["", "except = [", *(f"    {_toml(text)}," for text in written.exceptions), "]"]
    by_sign: dict[str | None, list[Entry]] = {}
    for entry in written.entries:
        by_sign.setdefault(entry.sign, []).append(entry)
    for sign, entries in sorted(by_sign.items(), key=lambda group: group[0] is None):
        lines += ["", f"[signs.{_toml(sign)}]" if sign else "[weights]", *_weights(entries)]
    return "\n".join(lines) + "\n"


def _weights(entries: list[Entry]) -> Iterator[str]:
    return (f"{_toml(text)} = {_toml(weight)}" for text, weight, _ in sorted(entries, key=lambda entry: -entry.weight))


def _toml(value: object) -> str:
    """JSON's texts, numbers and truth values are TOML's too."""
    return f"{value:g}" if isinstance(value, float) else json.dumps(value, ensure_ascii=False)
