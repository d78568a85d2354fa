"""Calls and their moments in words, and filters from words, for the console and the page alike."""

from __future__ import annotations

from contextlib import suppress
from datetime import date, timedelta

from appliance.errors import UserError
from appliance.history.calls import Moment, PastCall

_DAYS_AGO = {"today": 0, "yesterday": 1}
_YEARS = range(1971, 9000)  # whose days have a timestamp in every zone


def read_day(text: str) -> date:
    if text.lower() in _DAYS_AGO:
        return date.today() - timedelta(_DAYS_AGO[text.lower()])
    with suppress(ValueError):
        if (day := date.fromisoformat(text)).year in _YEARS:
            return day
    raise UserError("a day is today, yesterday or like 2027-01-31")


def length(seconds: float) -> str:
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes}:{rest:02}" if minutes < 60 else f"{minutes // 60}:{minutes % 60:02}:{rest:02}"


def lasted(call: PastCall) -> str:
    """The box never hears a call that it refuses, or that somebody else answers."""
    if call.duration is not None:
        return length(call.duration)
    return "going on" if call.going_on else "not heard"


def who(call: PastCall) -> str:
    if call.call is None:
        return "Outside a call"
    return ", ".join(dict.fromkeys(filter(None, (call.caller_name, call.caller)))) or "Unknown caller"


def what(moment: Moment) -> str:
    fields = moment.fields
    heard = ", ".join(f'"{words}"' for words in moment.heard)
    match moment.type:
        case "phrase":
            return heard
        case "alert" if not heard:
            return f"Alert: nothing from the list {fields['list']} was said in time"
        case "alert":
            reasons = "".join(f" The caller {reason}." for reason in fields.get("reasons", ()))
            return f"Alert from the list {fields['list']}.{reasons} Heard: {heard}"
        case "call_start":
            return "The call began"
        case "call_end":
            return f"The call ended ({fields['cause']})"
        case "caller_id":
            shown = ", ".join(filter(None, (fields["name"], fields["number"]))) or "withheld"
            return f"{'A second caller was waiting' if fields.get('waiting') else 'Caller ID'}: {shown}"
        case "utterance":
            return "An answer was not understood" if fields["rejected"] else f'Answered "{fields["text"]}"'
        case "dialog":
            answers = "".join(f"; {name}: {value}" for name, value in fields["answers"].items())
            return f"The dialog {fields['dialog']} ended: {fields['outcome']}{answers}"
        case "gap":
            return f"{fields['end'] - fields['start']:.1f} s were not heard ({fields['cause']})"
        case "message":
            return f"A message was left ({length(fields['duration'])})"
    details = ", ".join(f"{name} {value}" for name, value in fields.items() if value and name != "side")
    return f"{moment.type.replace('_', ' ').capitalize()}: {details}"
