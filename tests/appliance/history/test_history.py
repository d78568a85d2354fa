import json
import sqlite3
import time
from collections import Counter
from contextlib import closing
from dataclasses import replace
from datetime import date

import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from appliance.control.history import list_calls, mistakes, show_call
from appliance.history.calls import CallFilter
from appliance.history.filing import file_event
from appliance.history.marks import best_remedy
from appliance.measuring.labelled_calls import read_calls
from appliance.reporting.event_types import (
    AlertEvent,
    CallEndEvent,
    CallerIdEvent,
    CallFacts,
    CallStartEvent,
    DialogEvent,
    DtmfEvent,
    MessageEvent,
    PhraseEvent,
)
from appliance.reporting.events import Event
from appliance.reporting.zones import use_zone
from appliance.speech.spotting import Hit
from appliance.web import downloads
from appliance.web.forms import Form
from tests.rig.box import LINE, Box
from tests.rig.command import tipring
from tests.rig.daemon import Daemon
from tests.rig.speech import synthetic


@pytest.fixture
def box(tmp_path):
    with Box(tmp_path) as box:
        yield box


def calls(box, **wanted):
    return list_calls(box.control, CallFilter(**wanted), 100).calls


def stored(box):
    return b"".join(path.read_bytes() for path in box.state_dir.glob("*history*"))


def test_calls_are_listed_and_filtered(box):
    box.call("a", ("gift card", 0.9), caller="+15550199", name="IRS \x1b[2J", alert="scam")
    box.call("b", ("operator", 0.6), caller="5550123")
    shown = box.type("calls")
    assert shown.index("5550123") < shown.index("IRS \\x1b[2J, +15550199  1:15  ALERT scam")
    for words in ("alerts", "with 555-0199", 'today with "Gift  Card"', "line home with scam", "before 2"):
        assert "gift card" in (shown := box.type(f"calls {words}"))
        assert "operator" not in shown
    for words in ("until yesterday", "line office", "with %"):
        assert box.type(f"calls {words}") == "No calls.\n"
    assert "before 2" in box.type("calls last 1")
    for line in ("calls since", "calls on 0001-01-01", "calls last 0", "call 9", "call ²", "mark 1 wrong"):
        assert box.type(line).lower().startswith("error")
        assert "unexpectedly" not in box.type(line)


def test_a_screened_call_is_told_in_words(box):
    for event in (DialogEvent("screen", "message", "ask", {"name": "Ann"}, False), MessageEvent("gone.wav", 7)):
        box.reporter.emit("home", event, CallFacts("a"))
    box.settle()
    assert "The dialog screen ended: message; name: Ann" in (shown := box.type("call 1"))
    assert "A message was left (0:07)\n" in shown


def test_days_and_times_are_local(box):
    with box.history.file.transaction() as database:
        file_event(database, Event("x", "call_start", "home", {"call": "a"}, 4_102_443_000))  # 2099-12-31 23:30 UTC
    use_zone("Asia/Tokyo")
    try:
        assert "2100-01-01 08:30 JST" in box.type("calls on 2100-01-01")
        assert not calls(box, until=date(2099, 12, 31))
    finally:
        use_zone(None)
    assert "Europe/London" in box.type("set timezone Mars/Olympus")


def test_sides_are_one_call_and_an_id_used_again_is_another(box):
    start, end = CallStartEvent("pbx", False), CallEndEvent("far end hung up", False, 5)
    for side, event in [("caller", start), ("callee", start), ("caller", DtmfEvent("7")), ("caller", end)]:
        box.reporter.emit("home", event, CallFacts("a", side))
    box.settle()
    assert [call.duration for call in calls(box)] == [None]
    box.reporter.emit("home", end, CallFacts("a", "callee"))
    box.call("a")
    for phrase, test in [("operator", False), ("gift card", False), ("tipring test", True)]:
        box.reporter.emit("home", PhraseEvent(phrase, 0.9, 1, 2, test=test))
    box.settle()
    outside = (None, None, ["operator", "gift card"])
    assert [(call.call, call.duration, call.phrases) for call in calls(box)] == [outside, ("a", 75, []), ("a", 5, [])]
    assert "dtmf" not in {moment.type for moment in show_call(box.control, 1).moments}


def test_a_restart_repeats_nothing_and_keeps_marks_even_with_a_new_outbox(tmp_path):
    with Box(tmp_path) as box:
        box.call("a", ("operator", 0.6), alert="scam")
        box.type("mark 3 wrong")
    for name, lose_outbox in (("b", False), ("c", True)):
        for path in box.state_dir.glob("outbox*") if lose_outbox else ():
            path.unlink()
        with Box(tmp_path) as box:
            box.call(name)
    with Box(tmp_path) as box:
        assert [(call.call, call.alerts) for call in calls(box)] == [("c", []), ("b", []), ("a", [])]
        assert box.type("marks") == 'list scam: 1 wrong alerts, 1 with "operator"\n'
        box.type("mark 3 right")
        assert len(calls(box, alerts=True)) == 1


def test_a_damaged_file_is_made_again_and_a_newer_one_is_left_alone(tmp_path):
    with Box(tmp_path) as box:
        box.call("a")
    box.history.file.path.write_bytes(b"noise" * 1000)
    with Box(tmp_path) as box:
        box.settle()
        box.settle()
        assert [call.call for call in calls(box)] == ["a"]
        assert [fault.kind for fault in box.reporter.faults.recent()] == ["history"]
    with closing(sqlite3.connect(box.history.file.path)) as database:
        database.execute("PRAGMA user_version = 2")
    with Box(tmp_path) as box:
        assert "needs a newer tipring" in box.type("calls")


def test_an_old_call_is_erased_from_the_disk(box):
    old = Event("x", "call_start", "home", {"call": "old", "caller": "5550177"}, time.time() - 3 * 86400)
    with box.history.file.transaction() as database:
        file_event(database, old)
    box.call("new", caller="5550123")
    assert b"5550177" in stored(box)
    box.type("set outbox.keep_days 2")
    box.settle()
    assert [call.call for call in calls(box)] == ["new"]
    assert b"5550177" not in stored(box)
    assert box.history.file.path.stat().st_mode & 0o077 == 0


def test_times_are_put_right_when_the_clock_is_set(tmp_path, monkeypatch):
    real, behind = time.time, [40 * 86400]
    monkeypatch.setattr("appliance.reporting.clock.time_source", lambda: None if behind[0] else "the network")
    monkeypatch.setattr(time, "time", lambda: real() - behind[0])
    with Box(tmp_path) as box:
        box.call("a", ("operator", 0.6))
        assert calls(box)[0].time_uncertain
        behind[0] = 0
        box.settle()
        box.settle()
        [call] = calls(box)
        assert not call.time_uncertain
        assert abs(call.began.timestamp() - real()) < 300


def test_marks_name_the_worst_phrase_and_a_threshold(box):
    box.call("a", *(("operator", each) for each in (0.55, 0.62, 0.58, 0.9, 0.95)), ("gift card", 0.999))
    box.type("mark 2 wrong\nmark #3 wrong\nmark 7 wrong")
    assert mistakes(box.control).phrases == [("operator", 5, 2, (0.56, 1, 0)), ("gift card", 1, 1, None)]


@given(*[st.lists(st.integers(0, 100), max_size=12)] * 2)
def test_no_threshold_leaves_fewer_mistakes(right, wrong):
    def left(percent):
        return sum(each < percent for each in right) + sum(each >= percent for each in wrong)

    remedy = best_remedy(Counter(right), Counter(wrong))
    assert left(round(remedy.threshold * 100) if remedy else 0) == min(map(left, range(100)))


def test_a_phrase_has_its_own_threshold(box):
    box.type("threshold 0.9 Gift Card\nthreshold 0,2 operator\nphrase add home calling card")
    listening, hit = box.control.running.compiled.lines["home"], Hit("", 0, 1, 1, 0.3)
    assert listening.phrases.threshold == 0.2
    for phrase, confidence, weak in [("operator", 0.3, False), ("calling card", 0.3, True), ("gift card", 0.8, True)]:
        assert listening.thresholds.is_too_weak(replace(hit, phrase=phrase, confidence=confidence)) == weak
    assert "from 0 to 1" in box.type("threshold nan operator")
    assert "no line listens" in box.type("threshold 0.5 opertor")
    assert box.type("threshold none operator") == "0.9  gift card\n"
    assert box.control.running.compiled.lines["home"].phrases.threshold == 0.5


def test_a_real_call_is_marked_and_evaluated(tmp_path):
    soundfile.write(tmp_path / "call.wav", synthetic("a gift card for the operator, please"), 8000)
    line = {"name": "home", "source": "file:call.wav", "phrases": ["operator", "gift card"]}
    config = {"line": [line], "clips": {"enabled": True}, "thresholds": {"gift card": 1}}
    with Daemon(tmp_path, config) as daemon:
        assert daemon.wait() == 0
        assert [event["phrase"] for event in daemon.events("phrase")] == ["operator"]
    with Box(tmp_path, LINE) as box:
        box.settle()
        [hit] = [moment for moment in show_call(box.control, 1).moments if moment.type == "phrase"]
        assert json.loads(box.type("marks export"))["phrases"] == ["operator"]
        box.type(f"mark {hit.number} wrong")
        (tmp_path / "labels.jsonl").write_text(box.type("marks export"))
    done = tipring("evaluate", "-p", "operator", "--json", "labels.jsonl", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["false_alarms"] == 1


def test_a_call_that_the_box_never_took_is_not_going_on(box):
    box.call("same", caller="5550123")
    box.reporter.emit("home", CallerIdEvent("5550199", None, None), CallFacts("same", caller="5550199"))
    box.reporter.emit("home", CallStartEvent("ring", False), CallFacts("open", caller="5550100"))
    box.settle()
    shown = box.type("calls")
    assert ["5550100  going on" in shown, "5550199  not heard" in shown, "5550123  1:15" in shown] == [True] * 3


def test_marked_alerts_are_labels_for_their_list(box, tmp_path):
    assert "no alert" in box.type("marks export watch")
    for call, words in (("a", ["gift card", "arrest warrant"]), ("b", ["gift card", "your grandson"])):
        facts = CallFacts(call, side="caller")
        box.reporter.emit("home", PhraseEvent("happy birthday", 0.9, 0, 1), facts)
        box.reporter.emit("home", PhraseEvent("operator", 0.6, 1, 2), facts)
        box.reporter.emit("home", AlertEvent("watch", words, 3, 4), facts)
        box.reporter.emit("home", AlertEvent("notice", [], 0, 30), facts)
    box.settle()
    _, misheard, alert, _ = sorted(each.number for each in show_call(box.control, 2).moments)
    box.type(f"mark {misheard} wrong\nmark {alert} wrong")
    assert "no alert" in box.type("marks export notice")
    (tmp_path / "calls.jsonl").write_text(box.type("marks export watch"))
    wrong, right = read_calls(tmp_path / "calls.jsonl")
    assert (wrong.name, wrong.wanted, right.wanted) == ("call 2", False, True)
    assert wrong.turns == tuple(("caller", text) for text in ("happy birthday", "gift card", "your grandson"))
    assert downloads.alert_labels(box.control, Form([("name", "watch")]))[1] == (tmp_path / "calls.jsonl").read_bytes()
    (tmp_path / "watch.txt").write_text("gift card\narrest warrant\nyour grandson\n")
    done = tipring("evaluate", "calls.jsonl", "--list", "watch.txt", "--alert", "2", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "call 2" in done.stdout
    assert "call 1" not in done.stdout
