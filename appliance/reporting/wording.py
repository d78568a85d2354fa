"""An event in words that a relative understands: who called, on which line, when, and why it matters.

Nothing that a caller chooses goes into a title, which becomes a header.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime, tzinfo
from typing import Any, NamedTuple

from appliance.reporting.event_types import CALL_FACTS
from appliance.reporting.events import BOX, Event, words_heard

LATE_SECONDS = 120
MOST_PHRASES = 6
MOST_NAME_CHARACTERS = 60
MOST_BODY_CHARACTERS = 950  # Pushover takes 1,024, and a note of lateness may follow
_ACTED_ON = re.compile(r"@|:(?=//)|\.(?=[^\W\d])")  # in a mention, an address, or a bare host's name


class Notification(NamedTuple):
    title: str
    body: str
    kind: str = "info"  # one of Apprise's, which picks a colour or an icon


def notification_of(event: Event, box: str, zone: tzinfo | None, now: float) -> Notification:
    title, body, kind = _words(event, box, _when(event, zone))
    body = body if len(body) <= MOST_BODY_CHARACTERS else f"{body[:MOST_BODY_CHARACTERS]}…"
    if not event.time_uncertain and now - event.time > LATE_SECONDS:
        title = f"Earlier: {title}"
        body += f" This message was held up for {_duration(now - event.time)}."
    return Notification(_one_line(title), _one_line(body), kind)


def _words(event: Event, box: str, when: str) -> Notification:
    fields, line = event.fields, event.line
    place = f"the phone box {box}" if line == BOX else f'the line "{line}"'
    caller = _caller(fields.get("caller"), fields.get("caller_name"))
    called = f"{caller} was on {place} {when}"
    match event.type, fields:
        case _, {"test": True}:
            body = f"This is a test of {place}, sent {when}. Warnings about calls will reach you like this."
            return Notification(f"Test from {box}", body)
        case "alert", _:
            return _alert(fields, line, called)
        case "fault" | "lasting_fault", {"active": True}:
            body = f"Something is wrong with {place}, so calls may go unchecked or warnings unsent. It was seen {when}"
            return Notification(
                f"Problem at {box}", f"{body}. For whoever looks after it: {fields['message']}.", "failure"
            )
        case "fault" | "lasting_fault", _:
            body = f"The problem with {place} ended {when}. It was: {fields['message']}."
            return Notification(f"Problem over at {box}", body, "success")
        case "phrase", _:
            (heard,) = words_heard(fields)
            return Notification(f"Phrase heard on {line}", f'{called}, and "{heard}" was heard.')
        case "message", _:
            return Notification(
                f"Message on {line}", f"{called}, and left a message of {_duration(fields['duration'])}."
            )
        case "call_start", _:
            return Notification(f"Call on {line}", f"{caller} called {place} {when}.")
        case "caller_id", _:  # with call waiting, it is not that of the call's own caller
            return Notification(
                f"Call on {line}", f"{_caller(fields['number'], fields['name'])} called {place} {when}."
            )
        case "call_end", _:
            return Notification(f"Call ended on {line}", f"{called}. The call lasted {_duration(fields['duration'])}.")
    news = replace(event, fields={name: value for name, value in fields.items() if name not in CALL_FACTS}).summary()
    source = called if fields.get("call") else f"From {place}, {when}"
    return Notification(f"News from {box}", f"{source}: {news}")


def _alert(fields: Mapping[str, Any], line: str, called: str) -> Notification:
    name, phrases, reasons = fields["list"], words_heard(fields), fields.get("reasons")
    if not phrases:
        body = f'{called}. Nothing from the list "{name}" was said in time.'
        return Notification(f'Not said on {line}: "{name}"', body, "warning")
    heard = _listed([f'"{phrase}"' for phrase in phrases[:MOST_PHRASES]] + ["more"] * (len(phrases) > MOST_PHRASES))
    if "scam" not in name.lower():
        body = f'{called}. The call matches the list "{name}", as these words were heard: {heard}.'
        return Notification(f'Alert "{name}" on {line}', body, "warning")
    why = f"the caller {_listed(reasons)}. These words" if reasons else "these words"
    body = f"{called}. It looks like a scam, because {why} were heard: {heard}."
    return Notification(f"Possible scam call on {line}", body, "warning")


def _caller(number: str | None, name: str | None) -> str:
    if not (number or name):
        return "An unknown caller"
    shown = [_defused(text) for text in dict.fromkeys(filter(None, (number, name)))]
    return f"A caller shown as {shown[0]}" + "".join(f' ("{text}")' for text in shown[1:])


def _defused(text: str) -> str:
    """Apprise escapes HTML and Markdown. An invisible joiner keeps chat apps from obeying @everyone, or a link."""
    return _ACTED_ON.sub("\\g<0>\N{WORD JOINER}", text[:MOST_NAME_CHARACTERS])


def _one_line(text: str) -> str:
    return "".join(letter if letter.isprintable() or letter == "\N{WORD JOINER}" else " " for letter in text)


def _when(event: Event, zone: tzinfo | None) -> str:
    if event.time_uncertain:
        return "at an unknown time (the box's clock is not set)"
    moment = datetime.fromtimestamp(event.time).astimezone(zone)
    return f"at {moment:%H:%M %Z} on {moment:%A} {moment.day} {moment:%B}"


def _duration(seconds: float) -> str:
    for unit, length in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds >= 2 * length:
            return f"{round(seconds / length)} {unit}s"
    return "1 second" if round(seconds) == 1 else f"{round(seconds)} seconds"


def _listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(items[:-1]), items[-1])))
