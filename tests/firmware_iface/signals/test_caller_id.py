import random

import numpy as np
import pytest

from firmware_iface import caller_id
from firmware_iface.events import CallerId, Key, Stream
from firmware_iface.settings import LineSettings, parse_source
from firmware_iface.signals.monitor import Monitor
from tests.rig import line_sounds as sounds
from tests.rig.boards import speech
from tests.rig.tap import hear, identity

MESSAGE, JANE = identity("2025550123"), CallerId("2025550123", "JANE DOE")
STANDARDS = pytest.mark.parametrize("tones", [(1200, 2200), (1300, 2100)], ids=["Bell 202", "V.23"])


@STANDARDS
@pytest.mark.parametrize("fault", sounds.BURST_FAULTS)
def test_a_burst_is_read_at_any_alignment_and_level(tones, fault):
    chance = random.Random(1)
    for stop_bits in (1, 2):
        burst = sounds.caller_id(MESSAGE, *tones, stop_bits=stop_bits)
        for gain in (1, 0.3, 0.1, 0.03, 0.01):
            lead = np.zeros(chance.randrange(408))
            assert hear(CallerId, lead, sounds.BURST_FAULTS[fault](burst * float(gain)), noise=-85) == [JANE]


@STANDARDS
def test_the_faults_of_a_real_tap_together(tones):
    burst = sounds.caller_id(MESSAGE, *tones, stop_bits=2) * 2.0
    for fault in ("weak space tone", "one-sided distortion", "drifting offset"):
        burst = sounds.BURST_FAULTS[fault](burst)
    for shift in range(10):
        assert hear(CallerId, sounds.ringing(2, 20, "pulses"), np.zeros(shift), burst, noise=-50) == [JANE]


@pytest.mark.parametrize(("seizure", "marks"), [(300, 180), (96, 55), (0, 80), (0, 4)])
def test_whatever_comes_before_and_after(seizure, marks):
    burst = sounds.caller_id(MESSAGE, seizure=seizure, marks=marks)
    assert hear(CallerId, burst, speech(), source="rtp:4000") == [JANE]
    assert hear(CallerId, speech()[:9000], burst, sounds.ringing(1), source="rtp:4000") == [JANE]


def test_a_burst_that_ends_with_the_stream():
    monitor = Monitor(Stream("a"), parse_source("file:a"), LineSettings("a"))
    monitor.unread += sounds.caller_id(MESSAGE).tobytes()
    assert monitor.analyse() + monitor.finish() == [JANE]


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (sounds.caller_id_message(0x04, b"010412005551234"), [CallerId("5551234")]),
        (sounds.caller_id_message(0x04, b"01041200O"), [CallerId(withheld="unavailable")]),
        (sounds.caller_id_message(0x80, b"\x04\x01P\x08\x01P"), [CallerId(withheld="private")]),
        (sounds.caller_id_message(0x80, b"\x02\x03123\x07\x40cut short"), [CallerId("123")]),
        (sounds.caller_id_message(0x80, b"\x02\x03123\x30\xf8" + bytes(248)), [CallerId("123")]),
        (sounds.caller_id_message(0x82, b"\x0b\x01\xff"), []),
        (MESSAGE[:-1] + b"\0", []),
    ],
)
def test_other_messages(message, expected):
    assert hear(CallerId, sounds.caller_id(message)) == expected


@pytest.mark.parametrize(
    ("country", "others", "expected"),
    [
        ("us", b"", [CallerId("5550123")]),
        ("us", b"\x02\x03555", [CallerId("555")]),
        ("de", b"", []),
        ("uk", b"\x04\x01P", [CallerId(withheld="private")]),
    ],
)
def test_parameter_3_is_the_caller_only_in_north_america(country, others, expected):
    burst = sounds.caller_id(sounds.caller_id_message(0x80, b"\x01\x0801041200\x03\x075550123" + others))
    assert hear(CallerId, burst, country=country) == expected


def test_a_damaged_burst_never_gives_another_number():
    burst, chance = sounds.caller_id(MESSAGE), random.Random(1)
    heard = []
    for _ in range(100):
        damaged, at = burst.copy(), chance.randrange(3000, len(burst))
        damaged[at : at + chance.randrange(2, 30)] = 0
        heard += hear(CallerId, damaged, noise=-30)
    assert 5 < heard.count(JANE) == len(heard) < 100


def test_caller_id_as_keys():
    assert hear(Key | CallerId, sounds.key_presses("A0851234C"), dtmf=False) == [CallerId("0851234")]


def test_damaged_messages_give_only_printable_text():
    chance = random.Random(1)
    for _ in range(5000):
        message = bytes(chance.randrange(256) if chance.random() < 0.1 else byte for byte in MESSAGE)
        if caller := caller_id.from_message(message[: chance.randrange(50)], "us"):
            assert f"{caller.number}{caller.name}".isprintable()


def test_a_burst_in_hiss_that_has_just_begun():
    line = np.pad(sounds.caller_id(MESSAGE), (4000, 40000))
    assert [hear(CallerId, sounds.with_noise(line, -29, seed)) for seed in range(10)] == [[JANE]] * 10
