"""Past calls, and marks on what was heard wrongly."""

from __future__ import annotations

import json

from appliance.console.command import FIRST_WORD, Data, Group, Steps, unquoted
from appliance.control import history, thresholds
from appliance.control.operation import Control
from appliance.control.typed_numbers import read_decimal, read_whole
from appliance.errors import UserError
from appliance.history.calls import CallFilter, PastCall
from appliance.history.wording import lasted, length, read_day, what, who

GROUP = Group("Calls")
COUNT = 20


@GROUP.command(
    "calls [FILTER]",
    "list past calls, the newest first",
    "calls alerts since yesterday",
    "calls line reception with 555-0123 last 100",
    as_typed=True,
)
def calls(control: Control, typed: str) -> Steps:
    """FILTER is any of: alerts, line NAME, with TEXT (in the caller, a phrase or a list), on DAY, since DAY, until DAY,
    before NUMBER and last COUNT. A DAY is today, yesterday or like 2027-01-31. Times are local: see get timezone."""
    yield Data(found := history.list_calls(control, *_filter(typed)))
    for call in found.calls:
        yield from _summary(call)
    if not found.calls:
        yield "No calls."
    elif found.more:
        yield f"There are more; add: before {found.calls[-1].number}"


@GROUP.command("call NUMBER", "show what happened in one call", "call 12")
def call(control: Control, number: str) -> Steps:
    yield Data(found := history.show_call(control, _number(number)))
    yield _summary(found.call)[0]
    for moment in found.moments:
        label = f"#{moment.number}" * (moment.type in ("phrase", "alert"))
        notes = [moment.fields.get("side"), moment.type == "phrase" and f"{moment.fields['confidence']:.2f}"]
        notes += [moment.wrong and "marked wrong", moment.number in found.playable and moment.audio]
        yield "  ".join([f"{length(moment.seconds):>7}", f"{label:6}", what(moment), *map(str, filter(None, notes))])


@GROUP.command("mark NUMBER wrong|right", "mark a hit or an alert, by its # in a call", "mark 57 wrong")
def mark(control: Control, number: str, verdict: str) -> Steps:
    if verdict.lower() not in ("wrong", "right"):
        raise UserError("type mark NUMBER wrong, or mark NUMBER right")
    yield Data(moment := history.mark(control, _number(number), verdict.lower() == "wrong"))
    yield f"Marked {verdict.lower()}: {what(moment)}"


@GROUP.command("marks", "show which phrases go wrong most")
def marks(control: Control) -> Steps:
    yield Data(found := history.mistakes(control))
    for phrase, hits, wrong, remedy in found.phrases:
        advice = remedy and f"threshold {remedy.threshold} would have stopped {remedy.stopped} and lost {remedy.lost}"
        yield f'"{phrase}": {wrong} of {hits} wrong; {advice or "no threshold would have helped"}'
    for name, wrong, phrases in found.alerts:
        yield f"list {name}: {wrong} wrong alerts" + "".join(f', {n} with "{words}"' for words, n in phrases.items())
    if not (found.phrases or found.alerts):
        yield "Nothing is marked wrong."


@GROUP.command("marks export [LIST]", "print the marks as labels for tipring evaluate", "marks export scam")
def export(control: Control, name: str = "") -> Steps:
    """Each hit that still has its clip is a row; with a LIST, each of its alerts is. What is not marked is right."""
    found = history.export_alerts(control, name) if name else history.export_labels(control)
    yield Data(found)
    yield from (json.dumps(label._asdict()) for label in found.labels)


@GROUP.command("threshold [VALUE] [TEXT]", "give a phrase a threshold of its own", "threshold 0.8 calling card")
def threshold(control: Control, value: str = "", text: str = "") -> Steps:
    """The VALUE none takes it away. By itself, threshold shows them all."""
    if value:
        thresholds.set_threshold(control, text, _threshold(value, text))
    yield Data(found := thresholds.own_thresholds(control))
    yield from (f"{number}  {phrase}" for phrase, number in found.thresholds.items())
    if not found.thresholds:
        yield "No phrase has a threshold of its own."


def _threshold(value: str, text: str) -> float | None:
    number = read_decimal(value)
    if not text or (number is None and value.lower() != "none"):
        raise UserError("type threshold VALUE TEXT, with a VALUE from 0 to 1, as in: threshold 0.8 calling card")
    return number


def _summary(call: PastCall) -> list[str]:
    began = "(the clock was not set)" if call.time_uncertain else f"{call.began:%Y-%m-%d %H:%M %Z}"
    how_long = [] if call.call is None else [lasted(call)]
    head = [f"{call.number:>4}", began, call.line, who(call), *how_long, *(f"ALERT {name}" for name in call.alerts)]
    heard = ", ".join(f'"{words}"' for words in call.phrases)
    return ["  ".join(head), f"      {heard}"] if heard else ["  ".join(head)]


def _filter(typed: str) -> tuple[CallFilter, int]:
    wanted, count = CallFilter(), COUNT
    words = (unquoted(found[0]) for found in FIRST_WORD.finditer(typed))
    for word in map(str.lower, words):
        match word, word not in ("alerts", "today", "yesterday") and next(words, None):
            case "alerts", _:
                wanted = wanted._replace(alerts=True)
            case "today" | "yesterday", _:
                wanted = wanted._replace(since=read_day(word), until=read_day(word))
            case "on", str(day):
                wanted = wanted._replace(since=read_day(day), until=read_day(day))
            case "since", str(day):
                wanted = wanted._replace(since=read_day(day))
            case "until", str(day):
                wanted = wanted._replace(until=read_day(day))
            case "line", str(name):
                wanted = wanted._replace(line=None if name == "*" else name)
            case "with", str(text):
                wanted = wanted._replace(text=text)
            case "before", str(number):
                wanted = wanted._replace(before=_number(number))
            case "last", str(number):
                count = _number(number)
            case _:
                raise UserError('the filter is not understood; put several words in "quotes", and see help calls')
    return wanted, count


def _number(text: str) -> int:
    if (number := read_whole(text.removeprefix("#"))) is None:
        raise UserError("that takes a whole number, such as 12")
    return number
