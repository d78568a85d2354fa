"""Dotted keys such as `line.reception.threshold`, in a config's text. It need only be TOML, so it can be mended."""

from __future__ import annotations

import tomllib
from collections.abc import Iterator
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any, NamedTuple

from appliance.errors import UserError
from appliance.service.config.reading import KEYS, REPEATED
from firmware_iface.setting import Setting, listed

if TYPE_CHECKING:
    from appliance.service.config.document import Document

NAMED_TABLES = {"list", *REPEATED}


class DottedKey(NamedTuple):
    table: str  # "" is the top of the file
    name: str | None  # of a list; of a repeated table, its `name` or else its number, from 1
    key: str  # "" stands for the whole table

    def __str__(self) -> str:
        return f"{self.table}.password" if self in PASSWORDS else ".".join(filter(None, self))

    @classmethod
    def read(cls, dotted: str) -> DottedKey:
        head, _, key = dotted.rpartition(".")
        table, _, name = head.partition(".")
        read = cls(table.lower(), name or None, key.lower())
        if read.table in REPEATED - {"line"} and not name:
            return read._replace(name="1")
        hashed = read._replace(key=f"{read.key}_hash")
        return hashed if hashed in PASSWORDS else read

    @property
    def is_declared(self) -> bool:
        return self.key in KEYS.get(self.table, ()) and bool(self.name) == (self.table in NAMED_TABLES)

    @property
    def setting(self) -> Setting:
        return KEYS[self.table][self.key]


PASSWORDS = [DottedKey(table, None, "password_hash") for table in ("console", "web")]


class Written:
    """What a config's text says."""

    def __init__(self, text: str) -> None:
        self._top = tomllib.loads(text)
        self._indices = {table: _by_name(self._top.get(table)) for table in REPEATED}

    def names(self, table: str) -> list[str]:
        return list(self._indices[table] if table in REPEATED else _as_table(self._top.get(table)))

    def index(self, table: str, name: str) -> int:
        return self._indices[table][name]

    def line_names(self, name: str) -> list[str]:
        """`*` is every line. Capitals matter only where two names differ in nothing else."""
        if not (names := self.names("line")):
            raise UserError("there are no lines yet; type devices, then line add NAME SOURCE")
        found = [each for each in names if name in ("*", each)]
        found = found or [each for each in names if each.casefold() == name.casefold()]
        if not found or (len(found) > 1 and name != "*"):
            known = ", ".join(get_close_matches(name[:100], names, 5, 0))
            advice = ' (in "quotes" if it has spaces)' * (" " in known)
            raise UserError(f"there is no line {name!r}; try {known}{advice}")
        return found

    def all_keys(self) -> Iterator[DottedKey]:
        for table, keys in KEYS.items():
            names: list[Any] = self.names(table) if table in NAMED_TABLES else [None]
            yield from (DottedKey(table, name, key) for name in names for key in keys)

    def find(self, dotted: str, *, undeclared: bool = False) -> list[DottedKey]:
        """Several only for `line.*.KEY`. With `undeclared`, also a wrong key that stands in the text."""
        key = DottedKey.read(dotted)
        if undeclared:
            as_typed = key._replace(key=dotted.rpartition(".")[2])
            wrong = [] if as_typed.is_declared else [each for each in self._each(as_typed) if self._has(each)]
            if wrong:
                return wrong
        if not key.is_declared:
            close = get_close_matches(dotted[:100], set(map(str, self.all_keys())), 1)
            advice = f"did you mean {close[0]}?" if close else "type get to see them all"
            raise UserError(f"there is no such key; {advice}")
        return self._each(key)

    def find_table(self, dotted: str) -> DottedKey | None:
        """The whole table that is meant, if one is: by its name, or by a key that it cannot do without."""
        key = DottedKey.read(dotted)
        if key.is_declared:
            return key._replace(key="") if key.setting.required and key.table != "line" else None
        table, _, name = dotted.partition(".")
        table = table if table in self._top else table.lower()
        if name:
            is_named = table in NAMED_TABLES and table != "line" and name in self.names(table)
            return DottedKey(table, name, "") if is_named else None
        is_whole = table in KEYS.keys() - NAMED_TABLES - {""} or (table in self._top and not self._is_many(table))
        return DottedKey(table, None, "") if is_whole else None

    def value(self, key: DottedKey) -> object:
        """None where the text leaves it out."""
        return self._table(key).get(key.key)

    def texts(self, key: DottedKey) -> list[str]:
        return list(map(str, value)) if isinstance(value := listed(self.value(key)), list) else []

    def table_to_edit(self, document: Document, key: DottedKey) -> Any:
        """The table that holds the key, made if it is missing."""
        if key.table in REPEATED and key.name:
            if key.name in self._indices[key.table]:
                return document.item(key.table, self.index(key.table, key.name))
            if key.name != str(next_number := len(self.names(key.table)) + 1):
                raise UserError(f"there is no {key.table} {key.name!r}; a new one would be {key.table}.{next_number}")
            document.add_item(key.table, {})
            return document.item(key.table, next_number - 1)
        names = tuple(filter(None, key[:2]))
        table = self._top
        for depth, name in enumerate(names, 1):
            if not isinstance(table := table.get(name, {}), dict):
                raise UserError(f"{name} is not written as a table; first type unset {'.'.join(names[:depth])}")
        return document.table(*names)

    def remove_table(self, document: Document, key: DottedKey) -> None:
        if key.table in REPEATED and key.name:
            if key.name in self._indices[key.table]:
                document.remove_item(key.table, self.index(key.table, key.name))
        else:
            document.remove_table(*filter(None, key[:2]))

    def _is_many(self, table: str) -> bool:
        return table in NAMED_TABLES and bool(self.names(table))

    def _each(self, key: DottedKey) -> list[DottedKey]:
        if key.table == "line" and key.name:
            return [key._replace(name=name) for name in self.line_names(key.name)]
        return [key]

    def _has(self, key: DottedKey) -> bool:
        return bool(key.table) and key.key in self._table(key)

    def _table(self, key: DottedKey) -> dict[str, Any]:
        table = self._top.get(key.table) if key.table else self._top
        if key.table in REPEATED:
            index = self._indices[key.table].get(key.name or "")
            return {} if index is None else _as_table(self._top[key.table][index])
        return _as_table(_as_table(table).get(key.name) if key.name else table)


def _as_table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _by_name(tables: object) -> dict[str, int]:
    """One whose name is missing or taken goes by its number."""
    indices: dict[str, int] = {}
    if isinstance(tables, list) and all(isinstance(table, dict) for table in tables):
        for index, table in enumerate(tables):
            name = table["name"].strip() if isinstance(table.get("name"), str) else ""
            indices[name if name and name not in indices else str(index + 1)] = index
    return indices
