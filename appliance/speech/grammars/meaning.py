"""What a path through a grammar means."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from appliance.speech.grammars.built_in.values import kind_of
from appliance.speech.grammars.marks import Kind, Mark, literal_value, makes_sense, text_of
from appliance.speech.grammars.rules import FileScripts


class Meaning(NamedTuple):
    value: Any  # a text, but for what scripts give
    text: str
    kind: str = ""  # the built-in grammar whose value it is


def has_scripts(marks: Sequence[Mark]) -> bool:
    return any(mark.kind is Kind.RULE_START for mark in marks)


def is_for_control(marks: Sequence[Mark]) -> bool:
    """Scripts are too slow for a worker, and "tomorrow" needs the time zone, which only the control process follows."""
    return has_scripts(marks) or any(mark.kind is Kind.BUILT_IN_END and kind_of(mark.text) == "date" for mark in marks)


def meaning_of(marks: Sequence[Mark], scripts: Mapping[str, FileScripts], score: float = 1.0) -> Meaning | None:
    """None for a day that no month has, and the like. A script that fails raises UserError."""
    if not makes_sense(marks):
        return None
    if not has_scripts(marks):
        value, kind = literal_value(marks)
        return Meaning(value, text_of(marks), kind)
    from appliance.speech.grammars.scripts import scripted_value

    return Meaning(scripted_value(marks, scripts, score), text_of(marks))


def keyed_meaning(marks: Sequence[Mark], scripts: Mapping[str, FileScripts]) -> Meaning | None:
    """Keys are written without spaces."""
    if not (meaning := meaning_of(marks, scripts)):
        return None
    keys = meaning.text.replace(" ", "")
    return Meaning(keys if meaning.value == meaning.text else meaning.value, keys, meaning.kind)


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, sort_keys=True)
