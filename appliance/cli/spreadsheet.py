"""Prints a CSV table that Excel opens rightly, and in which no text is a formula."""

from __future__ import annotations

import codecs
import csv
import sys
from collections.abc import Mapping, Sequence

from appliance.reporting.events import printable


class Spreadsheet:
    def __init__(self, columns: Sequence[str]) -> None:
        # Without a byte-order mark, Excel takes the text to be in the system's code page.
        self._writer = csv.writer(codecs.getwriter("utf-8-sig")(sys.stdout.buffer))
        self._writer.writerow(columns)
        self._columns = columns

    def add(self, row: Mapping[str, object]) -> None:
        self._writer.writerow(_cell(row.get(column, "")) for column in self._columns)


def _cell(value: object) -> str:
    if isinstance(value, int | float):
        return f"{value:.6g}" if value < 1 else str(value)
    text = printable("; ".join(value) if isinstance(value, list | tuple) else str(value))
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
