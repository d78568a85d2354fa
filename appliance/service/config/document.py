"""Edits the config's text, and leaves every comment and table where it was.

Each table is handed to tomlkit by itself. Given the whole file, it would gather the [[line]] tables in one place, and
count the comment above a header to the table before it.
"""

from __future__ import annotations

import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import tomlkit

ONE_LINE_COLUMNS = 100
HEADER = re.compile(r"^[ \t]*\[.*\][ \t]*(#.*)?$", re.MULTILINE)
_REPEATED_HEADER = re.compile(r"[ \t]*\[\[")


class _Section:
    """A header and its keys, or the keys above the first header. `above` is the comment that introduces it."""

    def __init__(self, above: str, text: str, names: tuple[str, ...]) -> None:
        self.above, self.text, self.names = above, text, names
        self.repeated = bool(_REPEATED_HEADER.match(text))
        self._parsed: tomlkit.TOMLDocument | None = None

    def table(self) -> Any:
        if self._parsed is None:
            self._parsed = tomlkit.parse(self.text)
        table: Any = self._parsed
        for name in self.names:
            table = table[name]
        return table[0] if self.repeated else table

    def as_string(self) -> str:
        return self.above + (self.text if self._parsed is None else self._parsed.as_string())


class Document:
    """The text must be valid TOML. The tables that it hands out are changed in place, like dicts."""

    def __init__(self, text: str) -> None:
        self._sections = list(_split(text if text.endswith("\n") or not text else text + "\n"))

    def as_string(self) -> str:
        return "".join(section.as_string() for section in self._sections)

    def table(self, *names: str) -> Any:
        """Such as ("mqtt",) or ("list", "scam"), made if it is missing; with no names, the top of the file."""
        for section in sorted(self._sections, key=lambda section: -len(section.names)):
            if names[: len(section.names)] == section.names:
                with suppress(KeyError):
                    table = section.table()
                    for name in names[len(section.names) :]:  # written inline, or with dotted keys
                        table = table[name]
                    return table
        return self._insert(len(self._sections), f"[{tomlkit.key(names).as_string()}]", names)

    def remove_table(self, *names: str) -> None:
        for section in self._sections.copy():
            if section.names[: len(names)] == names:
                self._empty(section)
            elif names[: len(section.names)] == section.names:  # it may be written inline, or with dotted keys
                table = section.table()
                for name in names[len(section.names) : -1]:
                    table = table.get(name, {})
                table.pop(names[-1], None)

    def item(self, name: str, index: int) -> Any:
        """One of the tables that are written [[name]]."""
        return sections[index].table() if (sections := self._items(name)) else self.table()[name][index]

    def add_item(self, name: str, values: dict[str, object]) -> None:
        if not self._items(name) and isinstance(self.table().get(name), list):
            self.table()[name].append(values)
            return
        after = self._sections.index((self._items(name) or self._sections)[-1])
        self._insert(after + 1, f"[[{name}]]", (name,)).update(values)

    def remove_item(self, name: str, index: int) -> None:
        if sections := self._items(name):
            self._empty(sections[index])
        else:
            del self.table()[name][index]

    def _items(self, name: str) -> list[_Section]:
        return [section for section in self._sections if section.repeated and section.names == (name,)]

    def _insert(self, index: int, header: str, names: tuple[str, ...]) -> Any:
        self._sections.insert(index, section := _Section("\n" if self.as_string() else "", f"{header}\n", names))
        return section.table()

    def _empty(self, section: _Section) -> None:
        """Its comment lines stay: they may be about more than this table."""
        comments = "".join(line for line in section.as_string().splitlines(True) if line.lstrip().startswith("#"))
        self._sections[self._sections.index(section)] = _Section(comments and f"\n{comments}", "", ("",))


def list_to_edit(table: Any, key: str) -> Any:
    """Made if it is missing, or if one text stands for it."""
    if not isinstance(table.get(key), list):
        table[key] = [table[key]] if key in table else []
    return table[key]


def append_to_list(table: Any, key: str, text: str) -> None:
    list_to_edit(table, key).append(text)
    if len(written := table[key].as_string()) > ONE_LINE_COLUMNS and "\n" not in written:
        table[key].multiline(True)


def _split(text: str) -> Iterator[_Section]:
    start, above = 0, ""
    names: tuple[str, ...] = ()
    for header in HEADER.finditer(text):
        try:  # fails for what only looks like a header, inside a list or a long string
            tomllib.loads(text[start : header.start()])
            next_names = _names(header[0])
        except ValueError:
            continue
        inside_this_item = names == next_names[:1] and len(next_names) > 1 and _REPEATED_HEADER.match(text, start)
        if inside_this_item:
            continue
        lines = text[start : header.start()].splitlines(True)
        end = len(lines)
        while end and lines[end - 1].lstrip().startswith("#"):
            end -= 1
        while end and not lines[end - 1].strip():
            end -= 1
        yield _Section(above, "".join(lines[:end]), names)
        start, above, names = header.start(), "".join(lines[end:]), next_names
    yield _Section(above, text[start:], names)


def _names(header: str) -> tuple[str, ...]:
    names, table = [], tomllib.loads(header)
    while table and isinstance(table, dict):
        ((name, table),) = table.items()
        names.append(name)
    return tuple(names)
