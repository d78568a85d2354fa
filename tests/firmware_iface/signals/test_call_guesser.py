import numpy as np
import pytest

from firmware_iface.events import CallEnd, CallerId, CallStart, Ring, Tone
from tests.rig import line_sounds as sounds
from tests.rig.boards import speech
from tests.rig.line_sounds import key_presses
from tests.rig.speech import silence
from tests.rig.tap import hear, identity

BUSY, DIAL_TONE = sounds.cadence((480, 620), (500, 500), 8), sounds.tone((350, 440), 2)
RINGBACK = sounds.cadence((440, 480), (2000, 4000), 6)
RING = sounds.ringing(2, 20, "pulses")
FIRST, SECOND = (sounds.caller_id(identity(number)) for number in ("5550100", "5550199"))
DISTURBANCES = {
    "clicks": sounds.clicks(40, every=10),
    "loud clicks": sounds.clicks(40, every=3, decibels=-10),
    "long clicks": sounds.clicks(40, every=1, decibels=-30, milliseconds=90),
    "ticking": sounds.clicks(40, every=0.25, decibels=-34, milliseconds=10),
    "hum": sounds.hum(40, 50, -30),
    "hum that comes and goes": np.tile(np.pad(sounds.hum(4, 60, -30), 24000), 4),
    "buzz that comes and goes": np.tile(np.pad(sounds.hum(2, 50, -35, 40), 12000), 8),
    "hiss that comes and goes": np.tile(np.pad(sounds.with_noise(silence(2), -40), 12000), 8),
    "hum and clicks": sounds.hum(40, 60, -40) + sounds.clicks(40, every=2, decibels=-20),
}


def story(*parts, **line):
    """A start is its cause, with a question mark if it may be the call before going on."""
    words = {
        CallStart: lambda start: start.cause + ("" if start.certain else "?"),
        CallEnd: lambda end: f"/{end.cause}",
        CallerId: lambda caller: f"{caller.number}{' waiting' if caller.waiting else ''}",
        Ring: lambda ring: ring.count,
    }
    return [words[type(event)](event) for event in hear(tuple(words), *parts, **line)]


def incoming(caller):
    return np.concatenate([RING, caller, silence(2.5), RING, silence(1), speech()])


def test_an_incoming_call():
    events = hear(object, silence(40), incoming(FIRST), BUSY, silence(20))
    assert [type(event) for event in events] == [CallStart, Ring, CallerId, Ring, Tone, CallEnd]
    assert events[0].inferred
    assert events[-1] == CallEnd("busy tone", inferred=True)


def test_an_outgoing_call_outlasts_its_dial_tone_ringback_and_pauses():
    call = DIAL_TONE, key_presses("555"), RINGBACK, speech(), silence(10), speech(), silence(16)
    assert story(*call, *call) == ["dial tone", "/silence"] * 2


def test_talk_after_a_long_pause_may_be_the_same_call():
    assert story(speech(), silence(60), speech(), BUSY, silence(5), speech()) == [
        *("sound", "/silence", "sound?", "/busy tone", "sound")
    ]
    assert story(speech(), silence(20), BUSY, silence(5), speech()) == ["sound", "/silence", "sound"]


@pytest.mark.parametrize("gain", [1, 0.1, 0.03])
def test_a_call_begins_before_its_first_word(gain):
    words = speech()[:9600] * gain
    (start,) = hear(CallStart, silence(3), words, noise=-75)
    heard_after = next(n for n in range(0, 9600, 400) if hear(CallStart, silence(3), words[:n], noise=-75))
    assert heard_after < start.samples_ago < 2 * 8000


@pytest.mark.parametrize("name", DISTURBANCES)
def test_clicks_and_hum_neither_begin_a_call_nor_keep_one_open(name):
    noise = DISTURBANCES[name]
    assert story(noise) == []
    assert story(speech(), noise, speech(), noise) == ["sound", "/silence", "sound?", "/silence"]


def test_talk_is_heard_under_louder_hum():
    line = sounds.hum(50, 50, -20, 2) + sounds.placed(np.tile(speech(), 5) * 0.3, 15, 400000)
    assert story(line) == ["sound"]


def test_a_ring_begins_a_new_call():
    assert story(incoming(FIRST), silence(8), incoming(SECOND)) == [
        *("ring", 1, "5550100", 2, "/ring", "ring", 1, "5550199", 2)
    ]
    assert story(speech(), RING) == ["sound", "/ring", "ring", 1]


@pytest.mark.parametrize("form", [FIRST, key_presses("A5550100C")], ids=["FSK", "keys"])
def test_a_caller_id_before_the_first_ring_is_of_its_call(form):
    call = form, silence(1), RING, silence(2), RING, speech()
    assert story(*call, silence(8), *call) == [
        *("caller ID", "5550100", 1, 2, "/caller ID", "caller ID", "5550100", 1, 2)
    ]


def test_a_second_caller_whose_rings_follow_on_is_a_new_call():
    assert story(RING, FIRST, silence(2), RING, silence(3), RING, SECOND, silence(2), RING) == [
        *("ring", 1, "5550100", 2, 3, "/caller ID", "caller ID", "5550199", 2)
    ]


def test_call_waiting_leaves_the_call_alone():
    burst = sounds.caller_id(identity("5550199"), seizure=0, marks=80)
    waiting = sounds.tone((440,), 0.3), sounds.tone((2130, 2750), 0.08), silence(0.2), burst
    assert story(incoming(FIRST), *waiting, speech()) == ["ring", 1, "5550100", 2, "5550199 waiting"]
    assert story(RING, burst) == ["ring", 1, "5550199"]


def test_nothing_but_a_tone_or_silence_ends_a_modems_call():
    line = speech(), RING, FIRST, speech(), DISTURBANCES["clicks"]
    assert story(*line, source="modem:a") == [
        1,
        "5550100",
        "/silence",
    ]
