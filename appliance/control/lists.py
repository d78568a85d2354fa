"""The lists: which lines use them, and what they hold."""

from __future__ import annotations

from dataclasses import replace
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any, NamedTuple

from appliance.control.operation import Control, operation
from appliance.control.own_phrases import own_part, review_own_part
from appliance.control.phrases import among, fits, remove_among, reviewed
from appliance.errors import UserError
from appliance.lists.list_review import ListReview, review_list, summary
from appliance.lists.phrase_list import Entry, PhraseList, built_in_lists
from appliance.service.config.dotted_keys import DottedKey
from appliance.service.config.lists import DEFINING_KEYS, find_list
from appliance.speech.model import Model
from appliance.speech.phrase_review import Review

if TYPE_CHECKING:
    from appliance.service.config.document import Document


class ListSummary(NamedTuple):
    name: str
    summary: str
    lines: list[str]  # that use it


class AllLists(NamedTuple):
    lists: list[ListSummary]


class ListContents(NamedTuple):
    about: ListSummary
    entries: list[Entry]
    exceptions: list[str]
    alert: float | None
    weighted: bool


class ChangedList(NamedTuple):
    about: ListSummary
    weight: float | None = None  # of the phrase, in a list with weights
    review: Review | None = None


@operation
def list_lists(control: Control) -> AllLists:
    return AllLists([_about(control, name) for name in _names(control)])


@operation
def show_list(control: Control, name: str, search: str = "") -> ListContents:
    """The phrases that fit the search, or if none does, those whose sign does."""
    return _contents(control, name, _find(control, name), search)


@operation
def show_own_part(control: Control, name: str) -> ListContents | None:
    """What has been added to a built-in list; None for any other."""
    return _contents(control, name, own.added) if (own := own_part(_find(control, name))) else None


@operation
def check_list(control: Control, name: str) -> ListReview:
    return review_own_part(_model(control, name), _find(control, name))


@operation
def use_list(control: Control, line: str, name: str, used: bool = True) -> ChangedList:
    from appliance.service.config.document import append_to_list, list_to_edit

    written = control.running.written
    _find(control, name)
    with control.editing() as document:
        for key in (DottedKey("line", each, "lists") for each in written.line_names(line)):
            times = written.texts(key).count(name)
            if used and not times:
                append_to_list(written.table_to_edit(document, key), "lists", name)
            for _ in range(0 if used else times):
                list_to_edit(written.table_to_edit(document, key), "lists").remove(name)
    return ChangedList(_about(control, name))


@operation
def add_to_list(control: Control, name: str, text: str, weight: float | None = None) -> ChangedList:
    """Makes the list if need be. In one with weights, a new phrase weighs half of an alert by default."""
    from appliance.service.config.document import append_to_list

    is_new = name not in _names(control)
    text, before = " ".join(text.split()), PhraseList(name) if is_new else _find(control, name)
    held = next((entry for entry in before.entries if among(text, [entry.text])), None)
    review = reviewed(_model(control, name), text, before.phrases)
    if weight is None and not held and (before.is_weighted or _has(control, name, "weights")):
        weight = round((before.alert or 2) / 2, 2) if before.is_weighted else 1
    if weight is not None or not held:
        with control.editing() as document:
            if weight is None:
                append_to_list(_table(control, document, name), "phrases", text)
            else:
                _set_weight(control, document, name, held.text if held else text, weight)
    return ChangedList(_about(control, name), weight, review)


@operation
def add_exception(control: Control, name: str, text: str) -> ChangedList:
    from appliance.service.config.document import append_to_list

    text, before = " ".join(text.split()), _find(control, name)
    if not among(text, before.exceptions):
        with control.editing() as document:
            append_to_list(_table(control, document, name), "except", text)
    [review] = review_list(_model(control, name), replace(before, exceptions=(text,))).exceptions
    return ChangedList(_about(control, name), review=review)


@operation
def set_alert(control: Control, name: str, level: float | None) -> ChangedList:
    """With None, it has that of the list which it is based on, if any."""
    _find(control, name)
    with control.editing() as document:
        if level is None:
            _table(control, document, name).pop("alert", None)
        else:
            _table(control, document, name)["alert"] = level
    return ChangedList(_about(control, name))


@operation
def remove_from_list(control: Control, name: str, text: str) -> ChangedList:
    """A phrase or an exception. A phrase that is not simply the table's own gets the weight 0, which takes it out."""
    before = _find(control, name)
    held = [phrase for phrase in before.phrases if among(text, [phrase])]
    if not (held or among(text, control.running.written.texts(DottedKey("list", name, "except")))):
        where = "is an exception that the list was made with" if among(text, before.exceptions) else "is not in it"
        raise UserError(f'"{text}" {where}; see list find {name} TEXT')
    with control.editing() as document:
        table = _table(control, document, name)
        for key in ("phrases", "except"):
            remove_among(table, key, text)
        if held and ("based_on" in table or _has(control, name, "file", "weights", "signs")):
            _set_weight(control, document, name, held[0], 0)
    return ChangedList(_about(control, name))


def _names(control: Control) -> list[str]:
    return list(dict.fromkeys([*control.config.lists, *built_in_lists()]))


def _find(control: Control, name: str) -> PhraseList:
    if name not in (known := _names(control)):
        raise UserError(f"there is no list {name!r}; try {', '.join(get_close_matches(name[:100], known, 5, 0))}")
    return find_list(name, control.config.lists)


def _model(control: Control, name: str) -> Model:
    return control.running.compiled.model_for(list_name=name)


def _about(control: Control, name: str) -> ListSummary:
    lines = [line.name for line in control.config.lines if any(each.name == name for each in line.lists)]
    return ListSummary(name, summary(_find(control, name)), lines)


def _contents(control: Control, name: str, part: PhraseList, search: str = "") -> ListContents:
    entries = [entry for entry in part.entries if fits(search, entry.text)]
    entries = entries or [entry for entry in part.entries if entry.sign and fits(search, entry.sign)]
    exceptions = [text for text in part.exceptions if fits(search, text)]
    weighted = any(entry.weight != 1 for entry in _find(control, name).entries)
    return ListContents(_about(control, name), entries, exceptions, part.alert, weighted)


def _has(control: Control, name: str, *keys: str) -> bool:
    return any(control.running.written.value(DottedKey("list", name, key)) is not None for key in keys)


def _table(control: Control, document: Document, name: str) -> Any:
    table = control.running.written.table_to_edit(document, DottedKey("list", name, "phrases"))
    if name in built_in_lists() and not _has(control, name, *DEFINING_KEYS):
        table["based_on"] = name
    return table


def _set_weight(control: Control, document: Document, name: str, text: str, weight: float) -> None:
    _table(control, document, name)
    weights = document.table("list", name, "weights")
    for phrase in [phrase for phrase in weights if among(text, [phrase])]:
        del weights[phrase]
    weights[text] = weight
