"""Reads a spreadsheet's CSV file of names and values as a grammar."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path

from appliance.speech.grammars.rules import Choice, Expansion, GrammarFile, Origin, Rule, Series, Tag, Token
from appliance.speech.phrases import without_phones

MAX_NAMES = 30_000
_NAME = re.compile(r"(?:(?:full|display|employee|staff|contact) ?)?names?|person|contact|employee|phrases?")
_NAME_PARTS = (re.compile(r"(?:first|given|fore) ?name|first"), re.compile(r"(?:last|family|sur) ?name|last"))
_VALUE = re.compile(r"values?|ext|extn|extension|(?:(?:tele)?phone ?)?(?:number)?|id|code")
_DETAIL = re.compile(r"details?|department|dept|team|office|location|title")
_WORD = re.compile(r"[^\s\[]+(?:\s*\[[^\]]*\])?|\S+")
_ROUNDED = re.compile(r"[0-9][.,][0-9]+E\+[0-9]+")


def parse_directory(path: Path, text: str) -> GrammarFile:
    document, rows = GrammarFile(path, form="CSV"), list(_rows(str(path), text))
    names, value_at, detail_at = [0], 1, 2
    if rows and (headed := _columns(*rows[0])):
        (names, value_at, detail_at), rows = headed, rows[1:]
    if not 0 < len(rows) <= MAX_NAMES:
        raise Origin(str(path)).error(f"a directory holds from 1 to {MAX_NAMES} names, not {len(rows)}")
    has_values = any(len(cells) > value_at and cells[value_at] for cells, _ in rows)
    entries: list[tuple[Expansion, float]] = []
    for cells, place in rows:
        cells += [""] * (max(*names, value_at, detail_at) + 1 - len(cells))
        family, comma, given = " ".join(cells[at] for at in names).strip().partition(",")
        name = f"{given} {family}".strip() if comma and not re.match(r"\s*(jr|sr|i+|inc|ltd)\b", given, re.I) else ""
        name = name or f"{family}{given}"
        value = cells[value_at] if has_values else without_phones(name)
        if not (any(map(str.isalnum, name)) and value):
            raise place.error(f"this row has no {'name' if value else 'value'}")
        if _ROUNDED.fullmatch(value):
            raise place.error(f"the spreadsheet has rounded this value to {value}; format its column as text")
        entries.append((Series((*(Token(word, place) for word in _WORD.findall(name)), Tag(value))), 1.0))
        if cells[detail_at]:
            document.details[value] = cells[detail_at]
    document.add_rule(Rule("name", Choice(tuple(entries)), True, Origin(str(path), 1)))
    document.declare("root", "name", Origin(str(path), 1))
    return document


def _rows(file: str, text: str) -> Iterator[tuple[list[str], Origin]]:
    """Excel parts cells by the list separator of its country, which a first line of `sep=;` may name."""
    first = re.sub(r'"[^"]*"', "", text.lstrip().partition("\n")[0])
    delimiter = next((sign for sign in "\t;" if sign in first), ",")
    reader, line = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True), 1
    try:
        for row in reader:
            cells = [" ".join(cell.split()) for cell in row]
            if any(cells) and cells[0] != "sep=":
                yield cells, Origin(file, line)
            line = reader.line_num + 1
    except csv.Error as error:
        raise Origin(file, line).error(f"a quote in this row is never closed, or is out of place ({error})") from error


def _columns(cells: list[str], place: Origin) -> tuple[list[int], int, int] | None:
    """Of the name's parts, the value and the detail, if these cells are headings. One that is missing is past them."""
    headings = [re.sub(r"[\W_]+", " ", cell).strip().lower() for cell in cells]

    def find(pattern: re.Pattern[str]) -> list[int]:
        return [at for at, heading in enumerate(headings) if heading and pattern.fullmatch(heading)][:1]

    if not (names := find(_NAME) or [at for part in _NAME_PARTS for at in find(part)]):
        return None
    details = find(_DETAIL)
    others = [at for at, heading in enumerate(headings) if heading and at not in names + details]
    if len(values := find(_VALUE) or others) > 1:
        raise place.error("it is not clear which column has the values; head it `value` or `extension`")
    return names, (*values, len(cells))[0], (*details, len(cells))[0]
