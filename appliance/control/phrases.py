"""What the lines listen for."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from appliance.control.operation import Control, operation
from appliance.errors import UserError
from appliance.service.config.dotted_keys import DottedKey


class LinePhrases(NamedTuple):
    line: str
    phrases: list[str]  # its own
    lists: dict[str, list[str]]


class AllPhrases(NamedTuple):
    lines: list[LinePhrases]


class AddedPhrase(NamedTuple):
    phrase: str
    lines: list[str]  # those that did not have it yet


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
    names = [name for name in written.line_names(line) if not _among(text, written.texts(_key(name)))]
    with control.editing() as document:
        for name in names:
            append_to_list(written.table_to_edit(document, _key(name)), "phrases", text)
    return AddedPhrase(text, names)


@operation
def remove_phrase(control: Control, line: str, text: str) -> RemovedPhrase:
    lines, written = list_phrases(control, line).lines, control.running.written
    names = [each.line for each in lines if _among(text, each.phrases)]
    lists = sorted({name for each in lines for name, phrases in each.lists.items() if _among(text, phrases)})
    if not names and lists:
        raise UserError(f'"{text}" is in the shared list {lists[0]}; see get list.{lists[0]}')
    if not names:
        raise UserError(f'"{text}" is not among the phrases; see phrase list')
    with control.editing() as document:
        for name in names:
            phrases = written.table_to_edit(document, _key(name))["phrases"]
            for index in reversed(range(len(phrases))):
                if _among(text, [str(phrases[index])]):
                    del phrases[index]
    return RemovedPhrase(text, names, lists)


def _key(line: str) -> DottedKey:
    return DottedKey("line", line, "phrases")


def _among(text: str, phrases: Iterable[str]) -> bool:
    words = text.casefold().split()
    return any(phrase.casefold().split() == words for phrase in phrases)
