"""Reads a spreadsheet's CSV file of names and values as a grammar."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from appliance.speech.grammars.rules import Choice, Expansion, GrammarFile, Origin, Rule, Series, Tag, Token
from appliance.speech.phrases import without_phones

MAX_NAMES = 30_000
_MOST_TITLE_ROWS = 10
# Headings. Where a table has several of one kind, the earlier pattern wins.
_FULL_NAME = ("(full|display) ?name",)
_NAME = ("((employee|staff|contact) ?)?names?|jméno|nombre|nom|naam|nome", "person|contact|employee|phrases?")
_FIRST_NAME = ("(first|given|fore) ?name|first|vorname|prénom|voornaam",)
_LAST_NAME = ("(last|family|sur) ?name|last|nachname|příjmení|apellidos?|achternaam|cognome",)
_EXTENSION = "ext|extn|extension|linka|klapka|extensión|durchwahl|poste|toestel|interno"
_VALUE = ("values?", _EXTENSION, "((tele)?phone ?)?(number)?", "id|code")
_DETAIL = ("details?", "department|dept|team|oddělení|departamento|abteilung", "office|location", "title")
_NOT_A_FIRST_NAME = re.compile(r"\s*(jr|sr|i+|inc|ltd)\b", re.IGNORECASE)
_WORD = re.compile(r"[^\s\[]+(?:\s*\[[^\]]*\])?|\S+")
_FORMATTED = re.compile(r"[0-9]+[.,]0{1,2}|[0-9]{1,3}([.,][0-9]{3})+")
_ROUNDED = re.compile(r"[0-9][.,][0-9]+E\+[0-9]+")


def parse_directory(path: Path, text: str) -> GrammarFile:
    document, rows = GrammarFile(path, form="CSV"), list(_rows(str(path), text))
    names, value_at, detail_at, is_extension = [0], 1, 2, False
    for index, (cells, place) in enumerate(rows[:_MOST_TITLE_ROWS]):
        # Below the first row, "Contact" alone is more likely an entry than a heading.
        if (index == 0 or _find(_VALUE, cells)) and (headed := _columns(cells, place)):
            (names, value_at, detail_at), rows = headed, rows[index + 1 :]
            is_extension = value_at in _find([_EXTENSION], cells)
            break
    if not 0 < len(rows) <= MAX_NAMES:
        raise Origin(str(path)).error(f"a directory holds from 1 to {MAX_NAMES} names, not {len(rows)}")
    has_values = any(len(cells) > value_at and cells[value_at] for cells, _ in rows)
    entries: list[tuple[Expansion, float]] = []
    for cells, place in rows:
        cells += [""] * (max(*names, value_at, detail_at) + 1 - len(cells))
        name = _name([cells[at] for at in names])
        value = cells[value_at] if has_values else without_phones(name)
        if not (any(map(str.isalnum, name)) and value):
            raise place.error(f"this row has no {'name' if value else 'value'}")
        if _ROUNDED.fullmatch(value):
            raise place.error(f"the spreadsheet has rounded this value to {value}; format its column as text")
        if is_extension and _FORMATTED.fullmatch(value):
            raise place.error(f"the spreadsheet has made {value} of this extension; format its column as text")
        entries.append((Series((*(Token(word, place) for word in _WORD.findall(name)), Tag(value))), 1.0))
        if cells[detail_at]:
            document.details[value] = cells[detail_at]
    document.add_rule(Rule("name", Choice(tuple(entries)), True, Origin(str(path), 1)))
    document.declare("root", "name", Origin(str(path), 1))
    return document


def _name(parts: list[str]) -> str:
    """As it is said. Beside a column for one part, a column headed "name" may hold the other part, or both."""
    words = [set(re.findall(r"\w+", part.casefold())) for part in parts]
    parts = [part for part, own in zip(parts, words, strict=True) if not any(own < other for other in words)]
    family, comma, given = " ".join(parts).strip().partition(",")
    return f"{given} {family}".strip() if comma and not _NOT_A_FIRST_NAME.match(given) else f"{family}{given}"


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


def _find(patterns: Sequence[str], cells: list[str]) -> list[int]:
    """The best column with such a heading, if any."""
    headings = [re.sub(r"[\W_]+", " ", cell).strip().lower() for cell in cells]
    found = (at for pattern in patterns for at, text in enumerate(headings) if text and re.fullmatch(pattern, text))
    return list(islice(found, 1))


def _columns(cells: list[str], place: Origin) -> tuple[list[int], int, int] | None:
    """Of the name's parts, the value and the detail, if these cells are headings. One that is missing is past them."""
    full, name, first, last = (_find(kind, cells) for kind in (_FULL_NAME, _NAME, _FIRST_NAME, _LAST_NAME))
    if not (names := full or (name if name and first and last else first + name + last)):
        return None
    details = _find(_DETAIL, cells)
    others = [at for at, heading in enumerate(cells) if heading and at not in names + details]
    if len(values := _find(_VALUE, cells) or others) > 1:
        raise place.error("it is not clear which column has the values; head it `value` or `extension`")
    return names, (*values, len(cells))[0], (*details, len(cells))[0]
