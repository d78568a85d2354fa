"""Finds calls in the history, and what happened in them."""

from __future__ import annotations

import json
from collections.abc import Iterable
from datetime import date, datetime, time
from sqlite3 import Connection, Row
from typing import Any, NamedTuple

from appliance.errors import UserError
from appliance.history.filing import folded
from appliance.reporting.events import words_heard

MAX_MOMENTS = 500  # that are given of one call
MOST_NAMED = 6  # phrases in a call's summary
MAX_ID = 2**63 - 1


class CallFilter(NamedTuple):
    alerts: bool = False  # only calls with an alert that is not marked wrong
    line: str | None = None
    text: str = ""  # in the caller, a phrase or an alert's list
    since: date | None = None  # local days, both included
    until: date | None = None
    before: int | None = None  # a call's number, for the next page


class Moment(NamedTuple):
    number: int
    call: int
    type: str
    time: datetime
    seconds: float  # into the call
    fields: dict[str, Any]  # its event's
    wrong: bool

    @property
    def heard(self) -> list[str]:
        """The words of a hit or of an alert."""
        return words_heard(self.fields)

    @property
    def side(self) -> str:
        return str(self.fields.get("side", ""))

    @property
    def audio(self) -> str | None:
        """The path of a hit's clip, or of a message."""
        return self.fields.get("clip") or (self.fields.get("file") if self.type == "message" else None)


class PastCall(NamedTuple):
    number: int
    line: str
    call: str | None  # as in its events; None for what was heard outside any call
    began: datetime
    time_uncertain: bool
    duration: float | None  # None until it has ended, and for one that the box never heard
    caller: str | None
    caller_name: str | None
    alerts: list[str]  # their lists. What is marked wrong is left out of these two.
    phrases: list[str]
    going_on: bool


def local(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds).astimezone()


def find_calls(database: Connection, wanted: CallFilter, count: int) -> list[PastCall]:
    """The newest first."""
    conditions = {
        "line = ?": wanted.line,
        "instr(searched, ?)": folded(wanted.text) or None,
        "began >= ?": wanted.since and datetime.combine(wanted.since, time.min).timestamp(),
        "began <= ?": wanted.until and datetime.combine(wanted.until, time.max).timestamp(),
        "id < ?": wanted.before and min(wanted.before, MAX_ID),
    }
    given = {condition: value for condition, value in conditions.items() if value is not None}
    # Reading in the order of the result stops at the first page, where an index of lines would sort them all.
    source = "INDEXED BY calls_with_alerts WHERE alerts > 0" if wanted.alerts else "NOT INDEXED WHERE true"
    query = f"SELECT * FROM calls {' AND '.join([source, *given])} ORDER BY id DESC LIMIT ?"
    return [_call(database, row) for row in database.execute(query, (*given.values(), count)).fetchall()]


def find_call(database: Connection, number: int) -> PastCall:
    if not (row := database.execute("SELECT * FROM calls WHERE id = ?", (min(number, MAX_ID),)).fetchone()):
        raise UserError(f"there is no call {number}; it may have been erased")
    return _call(database, row)


def find_moment(database: Connection, number: int) -> Moment:
    if not (found := select_moments(database, "moments.id = ?", min(number, MAX_ID))):
        raise UserError(f"there is no hit or alert {number}; it may have been erased")
    return found[0]


def timeline(database: Connection, call: int) -> list[Moment]:
    """Of a call with too many moments, the alerts and the first of the rest."""
    where = "moments.call = ? ORDER BY type != 'alert', moments.id LIMIT ?"
    return sorted(select_moments(database, where, call, MAX_MOMENTS), key=lambda each: (each.seconds, each.number))


def select_moments(database: Connection, where: str, *values: object) -> list[Moment]:
    joined = "moments CROSS JOIN calls ON calls.id = moments.call"
    query = f"SELECT moments.*, began, calls.call IS NULL AS outside FROM {joined} WHERE {where}"
    return list(map(_moment, database.execute(query, values)))


def _moment(row: Row) -> Moment:
    fields, seconds = json.loads(row["fields"]), max(row["time"] - row["began"], 0)
    if not row["outside"]:
        place = {"call_end": "duration", "alert": "end"}.get(row["type"], "start")
        seconds = fields.get(place, seconds)
    return Moment(row["id"], row["call"], row["type"], local(row["time"]), seconds, fields, bool(row["wrong"]))


def _call(database: Connection, row: Row) -> PastCall:
    where = "moments.call = ? AND +type = ? AND NOT wrong LIMIT 30"
    alerts = select_moments(database, where, row["id"], "alert") if row["alerts"] else []
    hits = select_moments(database, where, row["id"], "phrase")
    return PastCall(
        row["id"],
        row["line"],
        row["call"],
        local(row["began"]),
        bool(row["time_uncertain"]),
        None if row["open_sides"] else row["duration"],
        row["caller"],
        row["caller_name"],
        _first(alert.fields["list"] for alert in alerts),
        _first(words for moment in alerts + hits for words in moment.heard),
        bool(row["open_sides"]),
    )


def _first(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(texts))[:MOST_NAMED]
