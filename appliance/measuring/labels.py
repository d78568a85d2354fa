"""Reads what a user says is spoken in each recording, and counts the phrases in it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from appliance.errors import UserError
from appliance.measuring.rows import Row, read_rows
from appliance.speech.model import Model
from appliance.speech.patterns import Pattern
from appliance.speech.text_spotting import TextSpotter


@dataclass(frozen=True)
class Label:
    row: Row
    said: Sequence[str]  # a transcript, or the phrases one by one
    unsure: Sequence[str]  # phrases that are not judged in this recording


def read_labels(path: Path) -> dict[Path, dict[int | None, Label]]:
    """By recording and channel; None is all of its channels."""
    labels: dict[Path, dict[int | None, Label]] = {}
    for row in read_rows(path, "file and text"):
        said, unsure = row.cells.get("phrases", [row.cells.get("text")]), row.cells.get("unsure") or []
        if "phrases" not in row.cells and "text" not in row.cells:
            raise row.error("needs a text; a table needs a header row with the columns file and text")
        if not all(isinstance(texts, list) and all(isinstance(t, str) for t in texts) for texts in (said, unsure)):
            raise row.error('should be like {"file": "a.wav", "phrases": ["operator"]}')
        channel, channels = _channel(row), labels.setdefault(row.recording(), {})
        if channels and (channel is None or channels.keys() & {channel, None}):
            raise row.error(f"{row.cells['file']!r} is labelled twice; give each recording, or each channel, one row")
        channels[channel] = Label(row, said, unsure)
    if not labels:
        raise UserError(f"{path}: labels no recordings")
    return labels


def _channel(row: Row) -> int | None:
    written = "" if row.cells.get("channel") is None else str(row.cells["channel"]).strip().lower().removesuffix(".0")
    written = {"left": "0", "right": "1"}.get(written, written)
    if written and not (written.isdecimal() and len(written) < 4):
        raise row.error("channel must be a number, counted from 0, or left or right")
    return int(written) if written else None


class PhraseCounter:
    def __init__(self, model: Model, patterns: Sequence[Pattern]) -> None:
        self._model, self._spotter = model, TextSpotter(model, patterns)

    def count(self, texts: Sequence[str]) -> Counter[str]:
        return Counter(found.phrase for text in texts for found in self._spotter.find(self._model.words_of(text)))
