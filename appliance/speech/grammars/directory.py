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
_MOST_TITLE_ROWS = 10
_NAME = re.compile(
    r"(?:(?:full|display|employee|staff|contact) ?)?names?|person|contact|employee|phrases?|jméno|nombre|nom"
)
_NAME_PARTS = (
    re.compile(r"(?:first|given|fore) ?name|first|vorname|prénom"),
    re.compile(r"(?:last|family|sur) ?name|last|nachname"),
)
_VALUE = re.compile(
    r"values?|ext|extn|extension|(?:(?:tele)?phone ?)?(?:number)?|id|code|linka|klapka|extensión|durchwahl|poste"
)
_DETAIL = re.compile(r"details?|department|dept|team|office|location|title|oddělení|departamento|abteilung")
_WORD = re.compile(r"[^\s\[]+(?:\s*\[[^\]]*\])?|\S+")
_ROUNDED = re.compile(r"[0-9][.,][0-9]+E\+[0-9]+")


def parse_directory(path: Path, text: str) -> GrammarFile:
    document, rows = GrammarFile(path, form="CSV"), list(_rows(str(path), text))
    names, value_at, detail_at = [0], 1, 2
    for index, (cells, place) in enumerate(rows[:_MOST_TITLE_ROWS]):
        # Below the first row, "Contact" alone is more likely an entry than a heading.
        if (index == 0 or _find(_VALUE, cells)) and (headed := _columns(cells, place)):
            (names, value_at, detail_at), rows = headed, rows[index + 1 :]
            break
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
    """Excel parts cells by the list separator of its country."""
    lines = re.sub(r'"[^"]*"', "", text[:4000]).splitlines()
    delimiter = max("\t;,", key=lambda sign: sum(sign in line for line in lines))
    reader, line = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True), 1
    try:
        for row in reader:
            cells = [" ".join(cell.split()) for cell in row]
            if any(cells) and cells[0] != "sep=":
                yield cells, Origin(file, line)
            line = reader.line_num + 1
    except csv.Error as error:
        raise Origin(file, line).error(f"a quote in this row is never closed, or is out of place ({error})") from error


def _find(pattern: re.Pattern[str], cells: list[str]) -> list[int]:
    """The first with such a heading, if any."""
    headings = (re.sub(r"[\W_]+", " ", cell).strip().lower() for cell in cells)
    return [at for at, heading in enumerate(headings) if heading and pattern.fullmatch(heading)][:1]


def _columns(cells: list[str], place: Origin) -> tuple[list[int], int, int] | None:
    """Of the name's parts, the value and the detail, if these cells are headings. One that is missing is past them."""
    if not (names := _find(_NAME, cells) or [at for part in _NAME_PARTS for at in _find(part, cells)]):
        return None
    details = _find(_DETAIL, cells)
    others = [at for at, heading in enumerate(cells) if heading and at not in names + details]
    if len(values := _find(_VALUE, cells) or others) > 1:
        raise place.error("it is not clear which column has the values; head it `value` or `extension`")
    return names, (*values, len(cells))[0], (*details, len(cells))[0]
