"""Takes the numbers out of a phone's export: vCard, CSV with a row of headings, or just one number a line."""

from __future__ import annotations

import csv
import io
import quopri
import re
from inspect import unwrap
from itertools import takewhile
from pathlib import Path

from appliance.errors import UserError
from appliance.held_files import held
from appliance.text_files import read_text

MAX_MEGABYTES = 64  # exports hold photographs
_MOST_TITLE_ROWS = 10
_FOLD = re.compile(r"\n[ \t]")
_TEL = re.compile(r'^(?:[\w-]+\.)?TEL((?:;(?:"[^"\n]*"|[^":\n])*+)?):(?:tel:)?(.*)', re.IGNORECASE | re.MULTILINE)
_HEADING = re.compile(r"phone|mobil|cell|\btel|tél|handy|rufnummer|^\W*(caller.?)?(number|nummer|num[eé]ro)", re.I)
_NOT_A_NUMBER_HEADING = re.compile(r"phonetic|type|label", re.IGNORECASE)
_NUMBER = re.compile(r"\W*+(?:\d\W*+){3,}+")
_ROUNDED = re.compile(r"\d[.,]\d+E\+\d+", re.IGNORECASE)
_SEVERAL = re.compile(r":::")  # between the numbers in one cell of Google's export


@held
def numbers_in(path: Path) -> tuple[str, ...]:
    """As they are written there."""
    text = unwrap(read_text)(path, megabytes=MAX_MEGABYTES)  # only the numbers are held
    try:
        found = _in_vcards(text) if text.lstrip()[:11].upper() == "BEGIN:VCARD" else _in_table(text)
    except (UserError, csv.Error) as error:
        raise UserError(f"{path}: {error}") from error
    return tuple(dict.fromkeys(number.strip() for number in found if any(map(str.isdecimal, number))))


def _in_vcards(text: str) -> list[str]:
    return [
        quopri.decodestring(value.encode()).decode(errors="replace") if "PRINTABLE" in options.upper() else value
        for options, value in _TEL.findall(_FOLD.sub("", text))
    ]


def _in_table(text: str) -> list[str]:
    lines = [line for line in io.StringIO(text) if line.strip() and not line.lstrip().startswith(("#", "sep="))]
    if not lines:
        return []
    delimiter = max(",;\t", key="".join(lines[:_MOST_TITLE_ROWS]).count)
    rows = list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))
    above = takewhile(lambda row: not any(map(_is_number, row)), rows[:_MOST_TITLE_ROWS])
    readings = [
        _cells_below(rows[at + 1 :], columns) for at, row in enumerate(above) if (columns := _number_columns(row))
    ]
    if readings:  # a title may look like a heading
        cells = max(readings, key=lambda cells: sum(map(_is_number, cells)))
    else:
        cells = [cell.partition("#")[0] for row in rows for cell in row]
        cells = [cell for cell in cells if _NUMBER.fullmatch(cell) or _ROUNDED.search(cell)]
        if not cells:
            raise UserError("holds no numbers; it must be a vCard, a CSV file with a column Phone, or a number a line")
    if any(map(_ROUNDED.search, cells)):
        raise UserError(
            "a spreadsheet has rounded its numbers, as in 1.2E+10; export it again, and do not save it there"
        )
    return [number for cell in cells for number in _SEVERAL.split(cell)]


def _number_columns(headings: list[str]) -> list[int]:
    return [at for at, name in enumerate(headings) if _HEADING.search(name) and not _NOT_A_NUMBER_HEADING.search(name)]


def _cells_below(rows: list[list[str]], columns: list[int]) -> list[str]:
    return [row[at] for row in rows for at in columns if at < len(row)]


def _is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell.partition("#")[0]))
