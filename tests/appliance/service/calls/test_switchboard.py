"""Calls without I/O. A tap's news comes from its real detectors, with hits put in where speech was."""

import numpy as np
import pytest

from appliance.reporting.event_types import AlertEvent, CallStartEvent
from appliance.service.calls.call import Rules
from appliance.service.calls.switchboard import Switchboard
from appliance.service.config import parse_config
from appliance.service.listening import compile_config
from appliance.speech.spotting import Hit
from firmware_iface.events import CallEnd, CallStart, Stream
from firmware_iface.settings import LineSettings, parse_source
from firmware_iface.signals.monitor import Monitor
from tests.rig import line_sounds as sounds
from tests.rig.speech import prompt, silence

CONFIG = """
list.watch = {phrases = ["gift card", "wire transfer", "arrest warrant", "tell nobody"], alert = 3}
list.notice = {phrases = ["being recorded"], expect_within = 10}
line = [{name = "a", source = "rtp:4000", lists = ["watch"]}, {name = "b", source = "rtp:4002", lists = ["notice"]}]
"""
A, B, C, D = "gift card", "wire transfer", "arrest warrant", "tell nobody"
RING = np.concatenate([sounds.ringing(2, 20), silence(1)])


def caller_id(number):
    burst = sounds.caller_id(sounds.caller_id_message(0x04, b"01041200" + number.encode()))
    return np.concatenate([burst, silence(2)])


def hit(phrase, end):
    return Hit(phrase, end - 1, end, end + 0.4, 0.99, heard=phrase, list_name="watch")


@pytest.fixture(scope="module")
def lines(tmp_path_factory):
    return compile_config(parse_config(CONFIG, tmp_path_factory.mktemp("config") / "t.toml")).lines


@pytest.fixture
def listening(lines):
    return lines["a"]


def told(switchboard, kind):
    return [output for _, output in switchboard.outputs if isinstance(output.event, kind)]


def tap(listening, *parts):
    """A part is a phrase, seconds of quiet, or sound."""
    monitor, seconds = Monitor(Stream("a"), parse_source("alsa:tap"), LineSettings("a")), 0.0
    switchboard = Switchboard(Rules(listening, dtmf=False))
    switchboard.open(0, None)
    for part in (2, *parts):
        sound = prompt("agent-pass") if isinstance(part, str) else silence(part) if isinstance(part, int) else part
        noisy = sounds.with_noise(sound, -65)
        for at in range(0, len(noisy), 800):
            monitor.unread += noisy[at : at + 800].tobytes()
            seconds += len(noisy[at : at + 800]) / 8000
            for event in monitor.analyse():
                switchboard.take(0, event, seconds, seconds)
        if isinstance(part, str):
            switchboard.take(0, hit(part, seconds - 0.5), seconds, seconds)
    return switchboard


@pytest.mark.parametrize(
    ("parts", "alerts"),
    [
        pytest.param([A, B, 20, C, D], 1, id="a pause"),
        pytest.param([A, B, 60, C, D], 1, id="a pause of a minute"),
        pytest.param([A, B, 30, prompt("vm-intro"), 30, C], 1, id="other words within the pause"),
        pytest.param([A, B, C, 40, A, B, C], 2, id="two scams"),
        pytest.param([A, B, C, D, 40, A, B], 1, id="an innocent call after a scam"),
        pytest.param([A, 40, B, 40, C], 0, id="three innocent calls"),
        pytest.param([A, B, 200, C, D], 0, id="too long for a pause"),
        pytest.param([A, B, 20, RING, C, D], 0, id="a ring"),
        pytest.param([A, B, 8, RING, C, D], 0, id="a ring before the call is found to be over"),
        pytest.param([A, B, sounds.cadence((480, 620), (500, 500), 4), 5, C, D], 0, id="busy tone"),
    ],
)
def test_an_alert_on_a_tap_does_not_depend_on_where_calls_were_guessed(listening, parts, alerts):
    assert len(told(tap(listening, *parts), AlertEvent)) == alerts


@pytest.mark.parametrize("ring", [RING, 1])
def test_the_caller_lasts_through_a_pause_and_a_new_one_begins_afresh(listening, ring):
    first, second = [ring, caller_id("5550101"), A, B, 60, C], [ring, caller_id("5550102"), A, B, C]
    alerts = told(tap(listening, *first, 8, *second), AlertEvent)
    assert [alert.facts.caller for alert in alerts] == ["5550101", "5550102"]


def test_the_two_sides_of_a_call_are_weighed_together_and_other_calls_apart(listening):
    switchboard = Switchboard(Rules(listening, dtmf=False))
    for stream, (call, side, phrase) in enumerate([("1", "caller", A), ("2", "caller", D), ("1", "callee", B)]):
        switchboard.open(stream, side)
        switchboard.take(stream, CallStart("test", call=call), 0, 0)
        switchboard.take(stream, hit(phrase, 2 + stream), 5, 5)
    assert (switchboard.calls, len(told(switchboard, CallStartEvent)), told(switchboard, AlertEvent)) == (2, 3, [])
    switchboard.take(0, hit(C, 8), 9, 9)
    (alert,) = told(switchboard, AlertEvent)
    assert (alert.facts.call, sorted(alert.event.phrases)) == ("1", sorted([A, B, C]))
    switchboard.close_all(CallEnd("test"))
    assert switchboard.calls == 0


def test_calls_that_merely_share_an_id_are_weighed_apart(listening):
    switchboard = Switchboard(Rules(listening, dtmf=False))
    for stream, phrase in enumerate([A, B, C]):
        switchboard.open(stream, "caller")
        switchboard.take(stream, CallStart("test", call="1"), 0, 0)
        switchboard.take(stream, hit(phrase, 2 + stream), 5, 5)
    assert told(switchboard, AlertEvent) == []


@pytest.mark.parametrize(("sender", "pause", "ends"), [("one", 60, [2]), ("another", 60, []), ("one", 200, [])])
def test_a_sender_that_comes_back_from_hold_loses_no_alert(listening, sender, pause, ends):
    switchboard = Switchboard(Rules(listening, dtmf=False))
    for stream, (name, now, phrases) in enumerate([("one", 0, [A, B]), (sender, 10 + pause, [C])]):
        switchboard.open(stream, None)
        switchboard.take(stream, CallStart("first packets", inferred=True, sender=name), 0, now)
        for number, phrase in enumerate(phrases, 1):
            switchboard.take(stream, hit(phrase, 2 * number), 5, now + 5)
        switchboard.take(stream, CallEnd("no more packets", inferred=True), 5, now + 10)
        switchboard.close(stream)
    assert [alert.event.end for alert in told(switchboard, AlertEvent)] == ends


@pytest.mark.parametrize(("missed", "alerts"), [(0.2, 1), (60, 0)])
def test_a_notice_is_not_missed_in_a_call_whose_start_was_not_heard(lines, missed, alerts):
    switchboard = Switchboard(Rules(lines["b"], dtmf=False))
    switchboard.open(0, None)
    switchboard.take(0, CallStart("test", samples_ago=round(8000 * missed)), 0, 0)
    switchboard.pass_time(0, 30)
    assert len(told(switchboard, AlertEvent)) == alerts
