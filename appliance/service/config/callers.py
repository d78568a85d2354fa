"""The [callers] table."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from appliance.callers.address_books import numbers_in
from appliance.callers.book import CallerBook
from appliance.callers.numbers import number_set, read_number
from appliance.errors import UserError
from appliance.service.config.tables import about, read_table, resolve_path
from firmware_iface.setting import listed, setting

MAX_NUMBERS = 100_000


@dataclass(frozen=True)
class CallerTable:
    known: tuple[str, ...] = setting("Numbers whose calls are reported, and not listened to.", (), tidy=listed)
    blocked: tuple[str, ...] = setting("Numbers that are turned away, where the source can.", (), tidy=listed)
    known_files: tuple[str, ...] = setting("More known numbers: vCard, CSV, or one a line.", (), tidy=listed)
    blocked_files: tuple[str, ...] = setting("More blocked numbers, likewise.", (), tidy=listed)


@dataclass(frozen=True)
class Callers:
    known: tuple[str, ...] = field(default=(), repr=False)  # with those from files
    blocked: tuple[str, ...] = field(default=(), repr=False)
    imported: Mapping[str, int] = field(default_factory=dict)  # how many each file holds

    def book(self, country: str) -> CallerBook | None:
        if not (self.known or self.blocked):
            return None
        return CallerBook(number_set(self.known, country), number_set(self.blocked, country), country)


def read_callers(values: object, folder: Path, country: str) -> Callers:
    table = read_table(CallerTable, values, folder, "callers.")
    imported: dict[str, int] = {}

    def gather(key: str, typed: tuple[str, ...], files: tuple[str, ...]) -> tuple[str, ...]:
        numbers = list(typed)
        for name in files:
            with about(f"callers.{key}_files"):
                numbers += (found := numbers_in(resolve_path(name, folder)))
            imported[name] = len(found)
        if len(numbers) > MAX_NUMBERS:
            raise UserError(f"callers.{key}: {len(numbers)} numbers are more than the limit of {MAX_NUMBERS}")
        for position, text in enumerate(typed, 1):
            if not read_number(text, country) or "," in text:
                raise UserError(f'callers.{key}: entry {position} is not one telephone number, such as "202-555-0123"')
        return tuple(numbers)

    known = gather("known", table.known, table.known_files)
    return Callers(known, gather("blocked", table.blocked, table.blocked_files), imported)
