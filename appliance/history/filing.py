"""Files events under their calls, and erases old calls."""

from __future__ import annotations

import json
import re
from sqlite3 import Connection, Row

from appliance.reporting.clock import EARLIEST_BELIEVABLE
from appliance.reporting.event_types import CALL_FACTS
from appliance.reporting.events import Event, words_heard

MAX_CALLS = 1_000_000
ERASED_AT_ONCE = 1000
OUTSIDE_SECONDS = 600  # what a line hears outside any call is gathered in stretches of this length
_HEARD = ("phrase", "alert", "utterance")
_LEFT_OUT = ("dtmf", "ring", "tone")  # keys may be a PIN
_FIRST_OF_A_CALL = ("call_start", "caller_id")
_OF_THE_CALL = CALL_FACTS - {"side"}
_MAX_SEARCHED = 2000
_NUMBER = re.compile(r"[\d\s()+.-]*\d[\d\s()+.-]*")


def folded(text: str) -> str:
    """As it is searched: a number is only its digits."""
    return re.sub(r"\D", "", text) if _NUMBER.fullmatch(text) else " ".join(text.casefold().split())


def belongs(event: Event) -> bool:
    is_wanted = event.type not in _LEFT_OUT if event.fields.get("call") else event.type in _HEARD
    return is_wanted and not event.fields.get("test")


def file_event(database: Connection, event: Event) -> None:
    """An event that has been filed before only has its time put right."""
    if known := database.execute("SELECT id, call, time FROM moments WHERE event = ?", (event.id,)).fetchone():
        _correct_time(database, known, event)
        return
    fields, call = event.fields, _call_of(database, event)
    own = {name: value for name, value in fields.items() if name not in _OF_THE_CALL}
    hit = (fields["phrase"], int(fields["confidence"] * 100)) if event.type == "phrase" else (None, None)
    database.execute(
        "INSERT INTO moments (call, event, type, time, fields, phrase, percent) VALUES (?, ?, ?, ?, ?, ?, ?)",
        (call["id"], event.id, event.type, event.time, json.dumps(own), *hit),
    )
    has_ended = event.type == "call_end"
    database.execute(
        "UPDATE calls SET aged_from = ?, duration = ?, open_sides = max(open_sides + ?, 0), alerts = alerts + ?,"
        " caller = coalesce(?, caller), caller_name = coalesce(?, caller_name), searched = ? WHERE id = ?",
        (
            event.time,
            max(fields["duration"], call["duration"] or 0) if has_ended else call["duration"],
            (event.type == "call_start") - has_ended,
            event.type == "alert",
            fields.get("caller"),
            fields.get("caller_name"),
            _searched(call["searched"], event),
            call["id"],
        ),
    )


def erase_old(database: Connection, now: float, keep_days: float) -> int:
    """Erases some of the calls that are due, and says how many."""
    if now > EARLIEST_BELIEVABLE:  # a call from before the clock was ever set is as old as that knowledge
        database.execute("UPDATE calls SET aged_from = ? WHERE aged_from < ?", (now, EARLIEST_BELIEVABLE))
    return database.execute(
        "DELETE FROM calls WHERE id IN"
        " (SELECT id FROM calls WHERE aged_from < ? OR id <= (SELECT max(id) FROM calls) - ? LIMIT ?)",
        (now - keep_days * 86_400, MAX_CALLS, ERASED_AT_ONCE),
    ).rowcount


def _call_of(database: Connection, event: Event) -> Row:
    """The sides of a PBX's call are one call. An id that is used again after its end begins another."""
    key = (event.line, event.fields.get("call"))
    latest = "SELECT * FROM calls WHERE line = ? AND call IS ? ORDER BY id DESC LIMIT 1"
    call: Row | None = database.execute(latest, key).fetchone()
    if call and call["call"] is None and 0 <= event.time - call["began"] < OUTSIDE_SECONDS:
        return call
    has_ended = call and call["duration"] is not None and not call["open_sides"]
    if call and call["call"] and not (has_ended and event.type in _FIRST_OF_A_CALL):
        return call
    new: Row = database.execute(
        "INSERT INTO calls (line, call, began, time_uncertain, aged_from) VALUES (?, ?, ?, ?, ?) RETURNING *",
        (*key, event.time, event.time_uncertain, event.time),
    ).fetchone()
    return new


def _correct_time(database: Connection, known: Row, event: Event) -> None:
    database.execute("UPDATE moments SET time = ? WHERE id = ?", (event.time, known["id"]))
    database.execute(
        "UPDATE calls SET began = iif(began = ?, ?, began), aged_from = ?, time_uncertain = ? WHERE id = ?",
        (known["time"], event.time, event.time, event.time_uncertain, known["call"]),
    )


def _searched(before: str, event: Event) -> str:
    texts = [*map(event.fields.get, ("caller", "caller_name", "list", "text")), *words_heard(event.fields)]
    lines = dict.fromkeys([*before.splitlines(), *(folded(text) for text in texts if text)])
    return "\n".join(lines)[:_MAX_SEARCHED]
