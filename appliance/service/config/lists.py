"""The [list.NAME] tables."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from appliance.errors import UserError
from appliance.service.config.tables import MAX_NAME_CHARACTERS, about, read_table
from appliance.speech.phrases import read_phrase_file
from firmware_iface.setting import setting

MAX_LISTS = 1000


@dataclass(frozen=True)
class ListTable:
    phrases: tuple[str, ...] = setting("The list's phrases.", ())
    file: Path | None = setting("More of them, one a line; `#` starts a comment.", None)
    alert: int | None = setting(
        "Raise one `alert` event a call, once this many different phrases of the list have been heard in it.",
        None,
        range=(1, 1000),
    )


@dataclass(frozen=True)
class PhraseList:
    name: str
    phrases: tuple[str, ...]
    alert: int | None  # how many of its different phrases, in one call, raise an alert


def read_lists(tables: object, folder: Path) -> dict[str, PhraseList]:
    if not (isinstance(tables, dict) and all(isinstance(table, dict) for table in tables.values())):
        raise UserError("a phrase list starts with its name in one pair of brackets, as in [list.scam]")
    if len(tables) > MAX_LISTS:
        raise UserError(f"{len(tables)} lists are more than the limit of {MAX_LISTS}")
    lists = {}
    for name, values in tables.items():
        with about(f"list {name[:MAX_NAME_CHARACTERS]!r}"):
            if len(name) > MAX_NAME_CHARACTERS:
                raise UserError(f"name is longer than the limit of {MAX_NAME_CHARACTERS} characters")
            table = read_table(ListTable, values, folder)
            phrases = (*table.phrases, *(read_phrase_file(table.file) if table.file else ()))
            if table.alert and table.alert > len(phrases):
                raise UserError(f"alert is {table.alert}, but the list has only {len(phrases)} phrases")
            lists[name] = PhraseList(name.strip(), phrases, table.alert)
    return lists
