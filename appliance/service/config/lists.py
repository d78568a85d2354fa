"""The [list.NAME] tables, and list files, which have the same keys."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from appliance.errors import UserError
from appliance.lists.phrase_list import FORMAT_VERSION, MOST_REPORTED, Entry, PhraseList, built_in_lists
from appliance.service.config.tables import MAX_NAME_CHARACTERS, about, parse_toml, read_table, refuse_later_version
from appliance.service.config.thresholds import read_thresholds
from appliance.speech.phrases import phrases_in, written_key
from appliance.text_files import read_text
from firmware_iface.setting import Setting, listed, setting, settings_of

MAX_LISTS = 1000
MAX_LISTED_PHRASES = 500_000
MAX_WEIGHT = 1000
MAX_SIGN_CHARACTERS = 100
_DAY = 86_400
_LIST_FILE = re.compile(r"^[ \t]*(?:\[list\.|(?:version|phrases|alert)[ \t]*=[ \t]*[\[\d])", re.MULTILINE)


@dataclass(frozen=True)
class ListTable:
    phrases: tuple[str, ...] = setting("The list's phrases; each weighs 1.", ())
    file: Path | None = setting("More of them, one a line, or a list file. The keys here override that file's.", None)
    based_on: str | None = setting("A built-in list to start from.", None, choices=tuple(built_in_lists()))
    alert: float | None = setting(
        "Raise one `alert` event a call, once the different phrases heard weigh this much.", None, range=(0.01, 10_000)
    )
    within: float | None = setting(
        "Only hits within so many seconds add up.", None, range=(1, _DAY), unset="the whole call"
    )
    alert_later: float | None = setting(
        "The level once a call is longer than `within`.", None, range=(0.01, 10_000), unset="`alert`"
    )
    expect_within: float | None = setting(
        "Raise an `alert` if none of the phrases has been heard so many seconds into a call.", None, range=(1, _DAY)
    )
    language: str | None = setting(
        "The language that it is made for; a line in another refuses it.",
        None,
        longest=MAX_NAME_CHARACTERS,
        unset="any",
    )
    side: str | None = setting("Only this party's speech counts.", None, longest=MAX_NAME_CHARACTERS)
    threshold: float | None = setting("The least confidence of a hit.", None, range=(0, 1), unset="the line's")
    sure: float | None = setting(
        "A hit of less confidence than this brings only part of its weight.", None, range=(0, 1)
    )
    report: bool | None = setting(
        "Whether each hit is a `phrase` event.", None, unset=f"`true`, but for weighted lists of over {MOST_REPORTED}"
    )


# `except` cannot be the name of a field.
_EXCEPT = Setting("A hit that one of these phrases overlaps does not count.", (), tidy=listed, kind=tuple)
LIST_KEYS = {**settings_of(ListTable), "except": _EXCEPT}
DEFINING_KEYS = ("phrases", "file", "based_on", "weights", "signs")
_ALERT_RULES = ("alert", "alert_later", "within", "expect_within")  # numbers, which would pass for weights
_RULES = (*_ALERT_RULES, "side", "threshold", "sure", "report", "language")


def read_lists(tables: object, folder: Path) -> dict[str, PhraseList]:
    if not (isinstance(tables, dict) and all(isinstance(table, dict) for table in tables.values())):
        raise UserError("a phrase list starts with its name in one pair of brackets, as in [list.scam]")
    if len(tables) > MAX_LISTS:
        raise UserError(f"{len(tables)} lists are more than the limit of {MAX_LISTS}")
    lists, phrases = {}, 0
    for name, values in tables.items():
        with about(f"list {name[:MAX_NAME_CHARACTERS]!r}"):
            if len(name) > MAX_NAME_CHARACTERS:
                raise UserError(f"name is longer than the limit of {MAX_NAME_CHARACTERS} characters")
            only_adjusts = name in built_in_lists() and values.keys().isdisjoint(DEFINING_KEYS)
            lists[name] = _checked(
                _read_table(name.strip(), values | ({"based_on": name} if only_adjusts else {}), folder)
            )
        if (phrases := phrases + len(lists[name].entries)) > MAX_LISTED_PHRASES:
            raise UserError(f"all lists together hold more than the limit of {MAX_LISTED_PHRASES} phrases")
    return lists


def find_list(name: str, defined: Mapping[str, PhraseList]) -> PhraseList:
    """The config's list of that name, or else the built-in one."""
    if name in defined:
        return defined[name]
    if name not in built_in_lists():
        raise UserError(
            f"there is no list {name[:MAX_NAME_CHARACTERS]!r}; a [list.NAME] table makes one, and "
            f"{' and '.join(built_in_lists())} are built in"
        )
    return _built_in(name)


@cache
def _built_in(name: str) -> PhraseList:
    read = _read_file(name, built_in_lists()[name])
    return replace(read, language=read.language or "en")


class NamedLists(NamedTuple):
    lists: list[PhraseList]
    thresholds: dict[str, float]  # phrases' own, which only a config has


def named_lists(name: str) -> NamedLists:
    """What a command's `--list` names: a built-in list, a file of one list, a config's lists, or CONFIG#LIST."""
    if name in built_in_lists():
        return NamedLists([find_list(name, {})], {})
    file, _, chosen = name.rpartition("#") if "#" in name and not Path(name).exists() else (name, "", "")
    if not (path := Path(file)).exists():
        raise UserError(f"{file}: no such file; the built-in lists are {' and '.join(built_in_lists())}")
    values = _file_values(path)
    with about(file):
        if not (chosen or "list" in values or "line" in values):
            return NamedLists([_checked(_read_whole_file(path.stem, values, path.parent))], {})
        defined = read_lists(values.get("list", {}), path.parent)
        names = [chosen] if chosen else dict.fromkeys([*defined, *_used_by_lines(values.get("line"))])
        return NamedLists([find_list(each, defined) for each in names], read_thresholds(values.get("thresholds", {})))


def _used_by_lines(tables: object) -> Iterator[str]:
    """The rest of a line is not read, so that its devices and files need not be on this machine."""
    for table in tables if isinstance(tables, list) else ():
        if isinstance(table, dict) and isinstance(names := table.get("lists"), list):
            yield from (str(name).strip() for name in names)


def _file_values(path: Path) -> dict[str, Any]:
    text = read_text(path)
    with about(str(path)):
        is_list_file = path.suffix.lower() == ".toml" or _LIST_FILE.search(text)
        return parse_toml(text) if is_list_file else {"phrases": phrases_in(text)}


def _read_file(name: str, path: Path) -> PhraseList:
    values = _file_values(path)
    with about(str(path)):
        return _read_whole_file(name, values, path.parent)


def _read_whole_file(name: str, values: dict[str, Any], folder: Path) -> PhraseList:
    refuse_later_version(values, FORMAT_VERSION)
    if values.pop("version", FORMAT_VERSION) != FORMAT_VERSION:
        raise UserError("version must be 1")
    if "file" in values:
        raise UserError("a list file cannot name another file")
    return _read_table(name, values, folder)


def _read_table(name: str, values: dict[str, Any], folder: Path) -> PhraseList:
    table = read_table(ListTable, values, folder, others=["except", "weights", "signs"])
    if table.file and table.based_on:
        raise UserError("file and based_on each give a list to start from, so it cannot have both")
    base = _built_in(table.based_on) if table.based_on else PhraseList(name)
    base = _read_file(name, table.file) if table.file else base
    try:
        exceptions = _EXCEPT.checked("except", values.get("except", ()))
    except ValueError as error:
        raise UserError(str(error)) from None
    entries = _merged([*map(Entry, table.phrases), *base.entries], base, list(_weighted(values)))
    rules = {key: value for key in _RULES if (value := getattr(table, key)) is not None}
    base = base.with_alert(table.alert) if table.alert else base
    return replace(base, name=name, entries=entries, exceptions=(*base.exceptions, *exceptions), **rules)


def _merged(plain: list[Entry], base: PhraseList, weighted: list[Entry]) -> tuple[Entry, ...]:
    """A weight overrides what else the list says of its phrase, which keeps its sign. A weight of 0 takes it out."""
    if not (weighted or base.is_weighted):
        return tuple(plain)
    entries = {written_key(entry.text): entry for entry in plain}
    for entry in weighted:
        earlier = entries.get(key := written_key(entry.text), entry)
        entries[key] = entry._replace(sign=entry.sign or earlier.sign)
    return tuple(entry for entry in entries.values() if entry.weight)


def _weighted(values: Mapping[str, Any]) -> Iterator[Entry]:
    if not isinstance(signs := values.get("signs", {}), dict):
        raise UserError('signs must be tables, each under a line such as [signs."asks for gift cards"]')
    for number, (sign, weights) in enumerate([*signs.items(), (None, values.get("weights", {}))], 1):
        table = "weights" if sign is None else f"sign number {number}"
        if sign is not None and not (sign.strip() and sign.isprintable() and len(sign) <= MAX_SIGN_CHARACTERS):
            raise UserError(f"the name of {table} must be 1 to {MAX_SIGN_CHARACTERS} printable characters")
        if not isinstance(weights, dict):
            raise UserError(f'{table} must be a table, of lines such as "gift card" = 3')
        for position, (text, weight) in enumerate(weights.items(), 1):
            if text in LIST_KEYS and (text in _ALERT_RULES or type(weight) not in (int, float)):
                raise UserError(f"the key {text} stands among the {table}; move it up, above that table")
            if type(weight) not in (int, float) or not abs(weight) <= MAX_WEIGHT:
                raise UserError(
                    f'{table}: phrase number {position} must be like "gift card" = 3: in quotes, with a weight from '
                    f"-{MAX_WEIGHT} to {MAX_WEIGHT}"
                )
            yield Entry(" ".join(text.split()), weight, sign)


def _checked(read: PhraseList) -> PhraseList:
    most = round(sum(entry.weight for entry in read.entries if entry.weight > 0), 6)
    if read.alert and read.expect_within:
        raise UserError("alert is for phrases that are heard, and expect_within for ones that are not; use two lists")
    if read.alert and read.alert > most:
        has = f"all of its phrases weigh only {most:g}" if read.is_weighted else f"the list has only {most:g} phrases"
        raise UserError(f"alert is {read.alert:g}, but {has}")
    if read.alert_later and not (read.alert and read.within):
        raise UserError("alert_later needs alert and within")
    if read.expect_within and not read.entries:
        raise UserError("expect_within needs phrases to expect")
    return read
