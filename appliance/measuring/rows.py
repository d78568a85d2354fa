"""Reads the rows of a CSV file or of JSON lines, as people and spreadsheets save them."""

from __future__ import annotations

import csv
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from appliance.errors import UserError
from appliance.text_files import read_text

MAX_MEGABYTES = 200
_NAMES = "(?:file|text|transcript)"
_HEADER = re.compile(rf'^(?:.*[,;\t])?[ "]*{_NAMES}[ "]*([,;\t])|([,;\t])[ "]*{_NAMES}[ "]*$', re.IGNORECASE)


class Row(NamedTuple):
    path: Path
    line: int
    cells: dict[str, Any]  # by lower-case name; all texts, if it is from a table

    def error(self, message: str) -> UserError:
        return UserError(f"{self.path}:{self.line}: {message}")

    def recording(self) -> Path:
        """Its `file`, which lies beside the labels or in `audio` there."""
        if isinstance(name := self.cells.get("file"), str) and "\0" not in name and len(name) < 1000:
            for place in (self.path.parent / name.strip(), self.path.parent / "audio" / name.strip()):
                if len(place.name.encode(errors="replace")) < 256 and place.is_file():
                    return place
        raise self.error(f"there is no recording {str(name)[:100]!r} in {self.path.parent}")


def read_rows(path: Path, columns: str) -> Iterator[Row]:
    """`columns` says, for a message, which a table must have."""
    text = read_text(path, megabytes=MAX_MEGABYTES)
    for row in _json_rows(path, text) if text.lstrip().startswith("{") else _table_rows(path, text, columns):
        if "transcript" in row.cells:
            row.cells.setdefault("text", row.cells["transcript"])
        yield row


def _json_rows(path: Path, text: str) -> Iterator[Row]:
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            try:
                yield Row(path, number, {name.lower(): value for name, value in json.loads(line).items()})
            except (ValueError, AttributeError, RecursionError) as error:
                raise UserError(f"{path}:{number}: is not a JSON object on one line") from error


def _table_rows(path: Path, text: str, columns: str) -> Iterator[Row]:
    lines = text.split("\n")
    headers = ((number, found) for number, line in enumerate(lines[:100]) if (found := _HEADER.search(line[:2000])))
    skipped, header = next(headers, (0, None))
    delimiter = header[1] or header[2] if header else ","
    csv.field_size_limit(MAX_MEGABYTES << 20)
    rows = csv.reader((f"{line}\n" for line in lines[skipped:]), delimiter=delimiter, skipinitialspace=True)
    names = [name.strip().lower() for name in next(rows)]
    if not {"file", "text", "transcript"} & set(names):
        raise UserError(f"{path}: needs a header row with the columns {columns}")
    first = skipped + rows.line_num + 1
    for cells in rows:
        row, last = Row(path, first, dict(zip(names, cells + [""] * len(names), strict=False))), skipped + rows.line_num
        if (last > first or last == len(lines)) and not _is_well_quoted(lines[first - 1 : last], delimiter):
            raise row.error("a quote on this line is never closed")
        if any(cell.strip() for cell in cells[len(names) :]):
            raise row.error("has more cells than the header; put the text in quotes")
        if any(cell.strip() for cell in cells):
            yield row
        first = last + 1


def _is_well_quoted(lines: list[str], delimiter: str) -> bool:
    """An open quote swallows the rows below: to the end of the file, or to a quote that has more text after it."""
    cell = rf'(?: *"[^"]*+(?:""[^"]*+)*+" *|(?! *")[^{delimiter}\n]*+)'
    return bool(re.fullmatch(rf"{cell}(?:{delimiter}{cell})*+", "\n".join(lines)))
