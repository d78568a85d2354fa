"""What each page shows: its template, and the results of operations."""

from __future__ import annotations

from collections.abc import Callable
from urllib.parse import urlencode

from appliance.control import callers, health, history, lists, phrases, receivers, settings, thresholds
from appliance.control.lines import list_lines
from appliance.control.operation import Control
from appliance.history.calls import MAX_MOMENTS, CallFilter
from appliance.history.wording import read_day
from appliance.web.forms import Form

CALLS_A_PAGE = 30
ALERTS_FIRST = 5
LATEST_HITS = 10
MOST_SHOWN = 200  # phrases or callers; a search finds the rest
MOST_LINES_SHOWN = 4  # with their phrases; of more, one is chosen
BOX_KEYS = ("timezone", "clips.enabled")

Shown = tuple[str, dict[str, object]]
Page = Callable[[Control, Form], Shown]


def now(control: Control, query: Form) -> Shown:
    values: dict[str, object] = {"box": health.status(control), "latest": history.latest_hits(control, LATEST_HITS)}
    return "live" if query.texts("live") else "now", values


def calls(control: Control, query: Form) -> Shown:
    asked = {name: text for name in ("text", "line", "day", "alerts") if (text := query.text(name).strip())}
    day = read_day(asked["day"]) if "day" in asked else None
    before = query.whole("before") if query.text("before") else None
    wanted = CallFilter("alerts" in asked, asked.get("line"), asked.get("text", ""), day, day, before)
    found = history.list_calls(control, wanted, CALLS_A_PAGE)
    alerts_first = not (wanted.alerts or before)
    return "calls", {
        "asked": asked,
        "lines": list_lines(control).lines,
        "alerts": history.list_calls(control, wanted._replace(alerts=True), ALERTS_FIRST) if alerts_first else None,
        "all_alerts": f"/calls?{urlencode(asked | {'alerts': 1})}",
        "calls": found.calls,
        "older": found.more and f"/calls?{urlencode(asked | {'before': found.calls[-1].number})}",
    }


def call(control: Control, query: Form) -> Shown:
    found = history.show_call(control, query.whole("number"))
    caller = callers.find_caller(control, found.call.caller or "")
    return "call", {**found._asdict(), "listed": caller, "is_cut": len(found.moments) == MAX_MOMENTS}


def line_phrases(control: Control, query: Form) -> Shown:
    names, search = list_lines(control).lines, query.text("search")
    chosen = (query.text("line") or names[0]) if len(names) > MOST_LINES_SHOWN else "*"
    lines = [
        line._replace(phrases=[phrase for phrase in line.phrases if phrases.fits(search, phrase)])
        for line in (phrases.list_phrases(control, chosen).lines if names else [])
    ]
    return "phrases", {
        "names": names,
        "chosen": chosen,
        "lines": lines,
        "search": search,
        "most": MOST_SHOWN,
        "lists": lists.list_lists(control).lists,
        "thresholds": thresholds.own_thresholds(control).thresholds,
    }


def one_list(control: Control, query: Form) -> Shown:
    found = lists.show_list(control, query.text("name"), search := query.text("search"))
    return "list", {**found._asdict(), "search": search, "most": MOST_SHOWN}


def mistakes(control: Control, _: Form) -> Shown:
    found = history.mistakes(control)
    return "mistakes", {"phrases": found.phrases, "alerts": found.alerts, "own": found.thresholds}


def all_callers(control: Control, query: Form) -> Shown:
    return "callers", {"callers": callers.list_callers(control), "search": query.text("search"), "most": MOST_SHOWN}


def box_settings(control: Control, _: Form) -> Shown:
    values = {key: settings.get_settings(control, key).settings[0].value for key in BOX_KEYS}
    return "settings", {"receivers": receivers.list_receivers(control).receivers, "box": values}


PAGES: dict[str, Page] = {
    "/": now,
    "/calls": calls,
    "/calls/{number}": call,
    "/phrases": line_phrases,
    "/list": one_list,
    "/mistakes": mistakes,
    "/callers": all_callers,
    "/settings": box_settings,
}
