"""Reads calls that are labelled as wanted, which a list should alert on, or as not."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from appliance.errors import UserError
from appliance.lists.transcripts import Turn
from appliance.measuring.rows import MAX_MEGABYTES, Row, read_rows
from appliance.text_files import read_text

LABEL = "wanted"
_TRUTHS = dict.fromkeys(["true", "yes", "y", "1", "1.0", "wanted"], True)
_TRUTHS |= dict.fromkeys(["false", "no", "n", "0", "0.0", "unwanted"], False)


@dataclass(frozen=True, slots=True)
class LabelledCall:
    name: str
    wanted: bool
    recording: Path | None
    turns: tuple[Turn, ...]
    group: str  # calls of one group are so alike that they are held out together
    asks: int | None = None  # the turn before which an alert is in good time
    due: float | None = None  # likewise, the second of the recording


def read_calls(path: Path, label: str = LABEL, wanted: bool | None = None) -> list[LabelledCall]:
    """From a table or JSON lines. If `wanted` is given, it holds for all, and a folder of text files will do too."""
    if wanted is not None and (path.is_dir() or path.suffix.lower() == ".txt"):
        calls = _text_files(path, wanted)
    else:
        rows = read_rows(path, f"file or text, and {label}")
        calls = [_call(row, _truth(row, label.lower()) if wanted is None else wanted) for row in rows]
    if not calls:
        raise UserError(f"{path}: holds no calls")
    return calls


def by_recording(calls: Iterable[LabelledCall]) -> dict[str, LabelledCall]:
    """Those that have one."""
    recorded: dict[str, LabelledCall] = {}
    for call in calls:
        if call.recording and recorded.setdefault(str(call.recording), call) is not call:
            raise UserError(f"{call.name!r} is labelled twice; give each recording one row")
    return recorded


def _text_files(path: Path, wanted: bool) -> list[LabelledCall]:
    """One call a file in a folder; one call a line in a file."""
    texts: Iterable[tuple[str, str]]
    if path.is_dir():
        files = sorted(file for file in path.rglob("*") if file.suffix.lower() == ".txt" and file.name[0] != ".")
        texts = ((str(file), read_text(file)) for file in files)
    else:
        lines = enumerate(read_text(path, megabytes=MAX_MEGABYTES).split("\n"), 1)
        texts = ((f"{path}:{number}", line) for number, line in lines)
    return [
        LabelledCall(name, wanted, None, (Turn(None, text),), _sameness(text)) for name, text in texts if text.strip()
    ]


def _truth(row: Row, label: str) -> bool:
    if label not in row.cells:
        raise row.error(f"has no {label!r}, to say whether the call should alert; --label names another column")
    if (truth := _TRUTHS.get(str(row.cells[label]).strip().lower())) is None:
        raise row.error(f"{label} must be yes or no, true or false, or 1 or 0")
    return truth


def _call(row: Row, wanted: bool) -> LabelledCall:
    turns, cells = _turns(row), row.cells
    try:
        recording = row.recording() if cells.get("file") else None
    except UserError:
        if not turns or Path(str(cells["file"])).suffix.lower() not in ("", ".txt"):
            raise
        recording = None  # only a name for the transcript
    if not recording and "text" not in cells and "turns" not in cells:
        raise row.error("needs a file, a text or turns")
    name = str(cells.get("file") or f"{row.path}:{row.line}")
    group = next((str(cells[key]) for key in ("group", "campaign") if cells.get(key) not in (None, "")), "")
    asks, due = _number(row, "asks"), _number(row, "due")
    group = group or _sameness(" ".join(turn.text for turn in turns))
    return LabelledCall(name, wanted, recording, turns, group, None if asks is None else int(asks), due)


def _turns(row: Row) -> tuple[Turn, ...]:
    match row.cells:
        case {"turns": list(turns)} if all(_is_turn(turn) for turn in turns):
            return tuple(Turn(*turn) for turn in turns)
        case {"turns": _}:
            raise row.error('turns should be like [["caller", "Hello"], ["called", "Who is it?"]]')
        case {"text": str(text)}:
            return (Turn(None, text),) if text.strip() else ()
        case {"text": other} if other is not None:
            raise row.error("text must be in quotes")
    return ()


def _is_turn(turn: object) -> bool:
    return isinstance(turn, list) and len(turn) == 2 and all(isinstance(part, str) for part in turn)


def _number(row: Row, name: str) -> float | None:
    if (written := row.cells.get(name)) in (None, ""):
        return None
    if not re.fullmatch(r"[0-9]{1,6}([.,][0-9]+)?", text := str(written).strip()):
        raise row.error(f"{name} must be a number")
    return float(text.replace(",", "."))


def _sameness(text: str) -> str:
    """Copies of a script begin alike, whatever their numbers."""
    return " ".join(re.findall(r"[^\W\d]+", text[:300].casefold())[:30])
