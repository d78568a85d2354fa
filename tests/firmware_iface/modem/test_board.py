from contextlib import contextmanager

import numpy as np
import pytest

from firmware_iface.events import Audio, CallEnd, CallerId, CallStart, Closed, Key, Opened, Played, Ring
from firmware_iface.settings import LineSettings
from tests.rig.boards import Bench, Fault, likeness, speech
from tests.rig.line_sounds import cadence
from tests.rig.modem_simulator import ModemSimulator
from tests.rig.tap import identity

WORDS = speech()[:8000]


@contextmanager
def modem_line(directory, answer=2, modem_init=None, **simulated):
    line = LineSettings("a", answer=answer, dtmf=True)
    with ModemSimulator(directory, **simulated) as modem, Bench(modem.source, line, modem_init=modem_init) as bench:
        bench.until(lambda: modem.ready.is_set() and set(modem_init or ()) <= set(modem.commands))
        yield modem, bench


def answered(modem, bench, count=1):
    modem.call()
    bench.wait(CallStart, count)
    bench.wait(Audio, of=bench.streams()[-1])
    return bench.streams()[-1]


def skip_ahead(bench, seconds):
    bench.run(0.1)
    bench.offset += seconds
    bench.run(0.1)


@pytest.mark.parametrize(
    ("maker", "quirks"),
    [
        ("conexant", []),
        ("usr", ["half_duplex", "slow_to_pick_up"]),
        ("standard", ["deaf_to_stop"]),
        ("plain", ["left_streaming", "deaf_to_stop"]),
    ],
)
def test_a_whole_call(tmp_path, maker, quirks):
    with modem_line(tmp_path, maker=maker, quirks=quirks, speed=4) as (modem, bench):
        assert modem.on_hook.is_set()
        stream = answered(modem, bench)
        modem.say(WORDS)
        bench.until(lambda: likeness(bench.audio(), WORDS) > 0.99)
        modem.press("55")
        bench.wait(Key, 2)
        bench.board.play(stream, WORDS[:4000])
        bench.wait(Played)
        bench.until(lambda: likeness(modem.heard, WORDS[:4000]) > 0.99)
        modem.hang_up()
        bench.until(modem.ready.is_set)
        assert modem.on_hook.is_set()
    assert [event for event in bench.signals() if event != Ring(3)] == [
        *(
            Ring(1),
            CallerId("5551234", "A CALLER"),
            Ring(2),
            Opened(),
            CallStart("answered", caller=CallerId("5551234", "A CALLER")),
        ),
        *(Key("5"), Key("5"), Played(), CallEnd("busy tone", inferred=True), Closed()),
    ]


def test_a_line_that_does_not_answer_reports_the_caller_and_stays_on_hook(tmp_path):
    with modem_line(tmp_path, answer=0, modem_init=["AT!4886=00"], quirks=["needs_patch"]) as (modem, bench):
        modem.identify("P")
        modem.ring()
        modem.ring()
        bench.wait(Ring, 2)
        skip_ahead(bench, 10)
    start, end = CallStart("ring", inferred=True), CallEnd("ringing stopped", inferred=True)
    assert bench.events() == [Opened(), start, CallerId(withheld="private"), Ring(1), Ring(2), end, Closed()]
    assert "AT+VLS=1" not in modem.commands


def test_neither_a_call_waiting_id_nor_rings_of_separate_calls_seize_the_line(tmp_path):
    with modem_line(tmp_path) as (modem, bench):
        for count in (1, 2):
            modem.call(rings=1)
            modem.identify("5550000", "WAITING")
            bench.wait(Ring, count)
            skip_ahead(bench, 10)
        assert "AT+VLS=1" not in modem.commands
        modem.ring()
        bench.wait(Ring, 3)
        modem.ring()
        bench.wait(CallStart)


def test_calls_that_keep_coming_without_caller_id_are_a_fault(tmp_path):
    with modem_line(tmp_path, answer=0, quirks=["needs_patch"]) as (modem, bench):
        for count in range(1, 6):
            modem.call()
            bench.wait(Ring, 2 * count)
            skip_ahead(bench, 9)
        assert bench.wait(Fault).kind == "caller_id"


@pytest.mark.parametrize(("sound", "cause"), [([], "silence"), (cadence((480, 620), (500, 500), 5), "busy tone")])
def test_the_line_is_freed_when_the_modem_misses_the_hang_up(tmp_path, sound, cause):
    with modem_line(tmp_path, speed=10) as (modem, bench):
        answered(modem, bench)
        modem.say(np.array(sound))
        assert bench.wait(CallEnd) == CallEnd(cause, inferred=True)
        bench.until(modem.on_hook.is_set)


def test_the_line_is_freed_at_exit(tmp_path):
    with ModemSimulator(tmp_path, quirks=["deaf_to_stop"]) as modem:
        with Bench(modem.source, LineSettings("a", answer=2)) as bench:
            bench.until(modem.ready.is_set)
            answered(modem, bench)
        assert modem.on_hook.wait(30)
    assert bench.events()[-1] == Closed()


@pytest.mark.parametrize("trouble", ["wedged", "unplugged"])
def test_a_modem_that_fails_in_a_call_is_reported_and_the_next_call_is_taken(tmp_path, trouble):
    with modem_line(tmp_path) as (modem, bench):
        answered(modem, bench)
        if trouble == "wedged":
            modem.wedged = True
            skip_ahead(bench, 4)
        else:
            modem.unplug()
            modem.plug_in()
        assert bench.wait(CallEnd) == CallEnd("fault")
        modem.wedged = False
        assert bench.wait(Fault, 2).cleared
        assert modem.on_hook.is_set()
        answered(modem, bench, 2)


def test_an_idle_modem_that_has_wedged_is_noticed(tmp_path):
    with modem_line(tmp_path) as (modem, bench):
        bench.run(0.1)
        modem.wedged = True
        skip_ahead(bench, 61)
        skip_ahead(bench, 5)
        assert "does not answer" in bench.wait(Fault).message


def test_a_missing_port_is_named(tmp_path):
    with Bench(f"modem:{tmp_path}/none") as bench:
        assert "no such port" in bench.wait(Fault).message


def test_an_unknown_spelling_is_a_fault_whose_cure_outlasts_a_call(tmp_path):
    with modem_line(tmp_path, modem_init=["AT+VCID=2"], speed=4) as (modem, bench):
        modem.ring()
        modem.send(b"\r\nANRUFER \x1b5550123\r\n")
        modem.ring()
        assert """'ANRUFER \\x1b0000000'; try modem_init = ["AT+VCID=2"]""" in bench.wait(Fault).message
        bench.wait(Audio)
        modem.hang_up()
        bench.until(lambda: modem.commands.count("AT+VCID=2") == 2)
        modem.ring()
        modem.send(b"\r\nMESG=%s\r\n" % identity("5550123").hex().encode())
        modem.ring()
        assert bench.wait(Fault, 2).cleared
    assert bench.events(CallerId) == [CallerId("5550123", "JANE DOE")]


def test_a_modem_that_refuses_caller_id_is_a_fault(tmp_path):
    with modem_line(tmp_path, quirks=["no_caller_id"]) as (_, bench):
        assert "modem_init" in bench.wait(Fault).message


@pytest.mark.parametrize("maker", ["conexant", "usr"])
def test_the_line_is_freed_when_another_phone_is_lifted(tmp_path, maker):
    with modem_line(tmp_path, maker=maker) as (modem, bench):
        answered(modem, bench)
        modem.lift_another_phone()
        assert bench.wait(CallEnd) == CallEnd("another phone was lifted")
        bench.until(modem.on_hook.is_set)


def test_a_call_that_somebody_has_just_taken_is_left_to_them(tmp_path):
    with modem_line(tmp_path, quirks=["line_in_use"]) as (modem, bench):
        modem.call()
        bench.until(lambda: modem.commands.count("AT+VCID=1") == 2)
        assert (bench.events(CallStart | Fault), modem.commands.count("AT+VLS=1")) == ([], 1)
        bench.run(0.1)
        answered(modem, bench)
