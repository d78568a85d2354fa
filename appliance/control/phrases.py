"""What the lines listen for."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from appliance.control.operation import Control, operation
from appliance.errors import UserError
from appliance.service.config.dotted_keys import DottedKey
from appliance.speech.model import Model
from appliance.speech.patterns import pronounce_patterns
from appliance.speech.phrase_review import Review, review
from appliance.speech.phrases import without_phones, written_key

_MOST_COMPARED = 500


class LinePhrases(NamedTuple):
    line: str
    phrases: list[str]  # its own
    lists: dict[str, list[str]]


class AllPhrases(NamedTuple):
    lines: list[LinePhrases]


class AddedPhrase(NamedTuple):
    phrase: str
    lines: list[str]  # those that did not have it yet
    review: Review


class RemovedPhrase(NamedTuple):
    phrase: str
    lines: list[str]
    lists: list[str]  # through which it is still heard


@operation
def list_phrases(control: Control, line: str = "*") -> AllPhrases:
    written = control.running.written
    lists = {each.name: {shared.name: list(shared.phrases) for shared in each.lists} for each in control.config.lines}
    names = written.line_names(line)
    return AllPhrases([LinePhrases(name, written.texts(_key(name)), lists.get(name, {})) for name in names])


@operation
def add_phrase(control: Control, line: str, text: str) -> AddedPhrase:
    from appliance.service.config.document import append_to_list

    text, written = " ".join(text.split()), control.running.written
    names = [name for name in written.line_names(line) if not among(text, written.texts(_key(name)))]
    with control.editing() as document:
        for name in names:
            append_to_list(written.table_to_edit(document, _key(name)), "phrases", text)
    first = written.line_names(line)[0]
    model = control.running.compiled.model_for(line_name=first)
    return AddedPhrase(text, names, reviewed(model, text, written.texts(_key(first))))


@operation
def check_phrase(control: Control, text: str) -> Review:
    return reviewed(control.running.compiled.model_for(), " ".join(text.split()), ())


@operation
def remove_phrase(control: Control, line: str, text: str) -> RemovedPhrase:
    lines, written = list_phrases(control, line).lines, control.running.written
    names = [each.line for each in lines if among(text, each.phrases)]
    lists = sorted({name for each in lines for name, phrases in each.lists.items() if among(text, phrases)})
    if not names and lists:
        raise UserError(f'"{text}" is in the shared list {lists[0]}; type list remove {lists[0]} {text}')
    if not names:
        raise UserError(f'"{text}" is not among the phrases; see phrase list')
    with control.editing() as document:
        for name in names:
            remove_among(written.table_to_edit(document, _key(name)), "phrases", text)
    return RemovedPhrase(text, names, lists)


def _key(line: str) -> DottedKey:
    return DottedKey("line", line, "phrases")


def among(text: str, phrases: Iterable[str]) -> bool:
    """A phrase may be named without its phones."""
    key = written_key(text)
    return any(key in (written_key(phrase), written_key(without_phones(phrase))) for phrase in phrases)


def fits(search: str, text: str) -> bool:
    """Each word by itself, as in a pattern they need not stand together."""
    text = text.casefold()
    return all(word in text for word in search.casefold().split())


def remove_among(table: Any, key: str, text: str) -> None:
    from appliance.service.config.document import list_to_edit

    phrases = list_to_edit(table, key) if key in table else []
    for index in reversed(range(len(phrases))):
        if among(text, [str(phrases[index])]):
            del phrases[index]


def reviewed(model: Model, text: str, beside: Sequence[str]) -> Review:
    """As `tipring check` would show it among those phrases. Too many of them would keep the console waiting."""
    others = [phrase for phrase in beside[-_MOST_COMPARED:] if not among(text, [phrase])]
    return next(review(pronounce_patterns(model, [text, *others])))
