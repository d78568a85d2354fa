"""Takes the numbers out of a phone's export: vCard, CSV with a row of headings, or just one number a line."""

from __future__ import annotations

import csv
import quopri
import re
from collections.abc import Iterable, Iterator
from itertools import chain, dropwhile, islice, takewhile
from pathlib import Path

from appliance.errors import UserError
from appliance.held_files import held
from appliance.text_files import text_lines

MAX_MEGABYTES = 64  # exports hold photographs
_MOST_TITLE_ROWS = 10
_TEL_NAME = re.compile(r"(?:[\w-]+\.)?TEL", re.IGNORECASE)
_TEL = re.compile(_TEL_NAME.pattern + r'((?:;(?:"[^"]*"|[^":])*+)?):(?:tel:)?(.*)', re.IGNORECASE)
_HEADING = re.compile(r"phone|mobil|cell|\btel|tél|handy|rufnummer|^\W*(caller.?)?(number|nummer|num[eé]ro)", re.I)
_NOT_A_NUMBER_HEADING = re.compile(r"phonetic|type|label", re.IGNORECASE)
_NUMBER = re.compile(r"\W*+(?:\d\W*+){3,}+")
_ROUNDED = re.compile(r"\d[.,]\d+E\+\d+", re.IGNORECASE)
_SEVERAL = re.compile(r":::")  # between the numbers in one cell of Google's export


@held
def numbers_in(path: Path) -> tuple[str, ...]:
    """As they are written there."""
    lines = dropwhile(str.isspace, text_lines(path, MAX_MEGABYTES))
    first = next(lines, "")
    read = _in_vcards if first.lstrip().upper().startswith("BEGIN:VCARD") else _in_table
    try:
        found = read(chain([first], lines))
    except (csv.Error, ValueError) as error:
        raise UserError(f"{path}: {error}") from error
    return tuple(dict.fromkeys(number.strip() for number in found if any(map(str.isdecimal, number))))


def _in_vcards(lines: Iterable[str]) -> list[str]:
    """A line that starts with a space goes on from the one before."""
    properties: list[list[str]] = []
    folded: list[str] | None = None  # the lines of the present property, if it may be a number
    for line in lines:
        if line[0] not in " \t":
            folded = [line] if _TEL_NAME.match(line) else None
            properties += [folded] if folded else []
        elif folded:
            folded.append(line[1:])
    found = (_TEL.match("".join(folded).replace("\n", "")) for folded in properties)
    return [_unquoted(*each.groups()) for each in found if each]


def _unquoted(options: str, value: str) -> str:
    return quopri.decodestring(value.encode()).decode(errors="replace") if "PRINTABLE" in options.upper() else value


def _in_table(all_lines: Iterable[str]) -> list[str]:
    """Raises ValueError or csv.Error."""
    lines = (line for line in all_lines if line.strip() and not line.lstrip().startswith(("#", "sep=")))
    if not (top := list(islice(lines, _MOST_TITLE_ROWS))):
        return []
    delimiter = max(",;\t", key="".join(top).count)
    rows = csv.reader(chain(top, lines), delimiter=delimiter, skipinitialspace=True)
    cells = _number_cells(rows)
    if any(map(_ROUNDED.search, cells)):
        raise ValueError(
            "a spreadsheet has rounded its numbers, as in 1.2E+10; export it again, and do not save it there"
        )
    return [number for cell in cells for number in _SEVERAL.split(cell)]


def _number_cells(rows: Iterator[list[str]]) -> list[str]:
    top = list(islice(rows, _MOST_TITLE_ROWS))
    above_numbers = takewhile(lambda row: not any(map(_is_number, row)), top)
    headings = {at: columns for at, row in enumerate(above_numbers) if (columns := _number_columns(row))}
    if not headings:
        cells = (cell.partition("#")[0] for row in chain(top, rows) for cell in row)
        if not (numbers := [cell for cell in cells if _NUMBER.fullmatch(cell) or _ROUNDED.search(cell)]):
            raise ValueError("holds no numbers; it must be a vCard, a CSV file with a column Phone, or a number a line")
        return numbers
    below: dict[int, list[str]] = {at: [] for at in headings}
    for at, row in enumerate(chain(top, rows)):
        for heading, columns in headings.items():
            below[heading] += [row[column] for column in columns if at > heading and column < len(row) and row[column]]
    return max(below.values(), key=lambda cells: sum(map(_is_number, cells)))  # a title may look like a heading


def _number_columns(headings: list[str]) -> list[int]:
    return [at for at, name in enumerate(headings) if _HEADING.search(name) and not _NOT_A_NUMBER_HEADING.search(name)]


def _is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell.partition("#")[0]))
