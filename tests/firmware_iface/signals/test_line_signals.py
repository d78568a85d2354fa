import random

import numpy as np
import pytest

from firmware_iface import caller_id
from firmware_iface.countries import COUNTRIES
from firmware_iface.events import KEYS, CallEnd, CallerId, CallStart, Key, Ring, Stream, Tone
from firmware_iface.settings import LineSettings, parse_source
from firmware_iface.signals.monitor import Monitor
from tests.rig import line_sounds as sounds
from tests.rig.boards import speech
from tests.rig.line_sounds import key_presses, key_tone, silence

MULTIPLE = sounds.caller_id_message(0x80, b"\x01\x0801041200\x02\x0a2025550123\x07\x08JANE DOE")
BUSY = sounds.cadence((480, 620), (500, 500), 8)


def hear(kind, *parts, noise=-65, **line):
    monitor = Monitor(Stream("a"), parse_source("alsa:tap"), LineSettings("a", **{"dtmf": True} | line))
    monitor.unread += sounds.with_noise(np.concatenate([silence(0.5), *parts, silence(0.3)]), noise).tobytes()
    return [event for event in monitor.analyse() if isinstance(event, kind)]


@pytest.mark.parametrize("shift", range(0, 102, 6))
def test_the_shortest_presses_count_and_drop_outs_do_not(shift):
    lead = np.zeros(shift, np.int16)
    assert hear(Key, lead, key_presses(KEYS + "555", 0.04, 0.04)) == list(map(Key, KEYS + "555"))
    held = key_tone("5", 0.8)
    held[800:880] = held[2000:2160] = held[3000:3080] = held[3500:3660] = 0
    assert hear(Key, lead, held) == [Key("5")]
    assert hear(Key, lead, key_tone("5", 0.02)) == []


def test_the_first_key_is_heard_over_dial_tone():
    assert hear(Key, sounds.tone((350, 440), 0.3) + np.pad(key_tone("9", 0.1), 800)) == [Key("9")]


def test_keys_are_kept_secret_unless_asked_for():
    assert hear(Key | CallerId, key_presses("1234#*99#"), dtmf=False) == []


def test_a_key_that_the_source_reports_too_counts_once():
    monitor = Monitor(Stream("a"), parse_source("rtp:4000"), LineSettings("a", dtmf=True))
    monitor.unread += key_presses("1").tobytes()
    assert (monitor.analyse(), monitor.admits(Key("1"))) == ([Key("1")], False)
    monitor.unread += key_presses("2").tobytes()
    assert (monitor.analyse(), monitor.admits(Key("2"))) == ([], True)


@pytest.mark.parametrize("tones", [(1200, 2200), (1300, 2100)])
@pytest.mark.parametrize("gain", [1, 0.1, 0.03])
def test_caller_id_from_minimodem(tones, gain):
    assert hear(CallerId, sounds.caller_id(MULTIPLE, *tones) * gain, noise=-70) == [CallerId("2025550123", "JANE DOE")]


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (sounds.caller_id_message(0x04, b"010412005551234"), [CallerId("5551234")]),
        (sounds.caller_id_message(0x80, b"\x04\x01P\x08\x01P"), [CallerId(withheld="private")]),
        (sounds.caller_id_message(0x80, b"\x02\x03123\x07\x40cut short"), [CallerId("123")]),
        (sounds.caller_id_message(0x82, b"\x0b\x01\xff"), []),
        (MULTIPLE[:-1] + b"\0", []),
    ],
)
def test_other_messages(message, expected):
    assert hear(CallerId, sounds.caller_id(message)) == expected


def test_caller_id_as_keys():
    assert hear(Key | CallerId, key_presses("A0851234C"), dtmf=False) == [CallerId("0851234")]


def test_damaged_messages_give_only_printable_text():
    chance = random.Random(1)
    for _ in range(5000):
        message = bytes(chance.randrange(256) if chance.random() < 0.1 else byte for byte in MULTIPLE)
        if caller := caller_id.from_message(message[: chance.randrange(50)]):
            assert f"{caller.number}{caller.name}".isprintable()


@pytest.mark.parametrize("country", COUNTRIES)
@pytest.mark.parametrize("name", ["dial", "ringback", "busy", "congestion"])
@pytest.mark.parametrize("amplitude", [4000, 500])
def test_each_tone_is_reported_once(country, name, amplitude):
    hertz, milliseconds = getattr(COUNTRIES[country], name)
    tone = sounds.cadence(hertz, milliseconds or (2000,), 5, amplitude)
    assert hear(Tone, speech(), tone, country=country) == [Tone(name)]


@pytest.mark.parametrize("tone", [sounds.cadence((1100,), (500, 3000), 3), sounds.tone((2100,), 3)])
def test_fax(tone):
    assert hear(Tone, tone) == [Tone("fax")]


def test_voiced_syllables_in_the_rhythm_of_a_tone_are_not_one():
    vowel, consonant = sounds.tone((425,), 0.165), sounds.with_noise(silence(0.165), -22)
    assert hear(Tone, *[vowel, consonant] * 8, country="cz") == []


def test_an_incoming_call_on_a_tap():
    ring = np.concatenate([sounds.ringing(2), silence(1)])
    events = hear(object, silence(40), ring, sounds.caller_id(MULTIPLE), silence(2), ring, speech(), BUSY, silence(20))
    assert [type(event) for event in events] == [CallStart, Ring, CallerId, Ring, Tone, CallEnd]
    assert events[0].inferred
    assert events[-1] == CallEnd("busy tone", inferred=True)


def test_an_outgoing_call_outlasts_its_dial_tone_and_pauses_and_ends_in_silence():
    call = sounds.tone((350, 440), 2), key_presses("555"), speech(), silence(10), speech(), silence(16)
    events = hear(CallStart | CallEnd, *call, *call)
    assert [event.cause for event in events] == ["sound", "silence"] * 2


def test_hum_and_clicks_are_no_call():
    hum = sounds.tone((50, 150), 60, 300)
    hum[::16000] = 20000
    monitor = Monitor(Stream("a"), parse_source("alsa:tap"), LineSettings("a"))
    monitor.unread += hum[1:].tobytes()
    assert monitor.analyse() == []
    assert monitor.stream.level == pytest.approx(-41, abs=1)


@pytest.mark.parametrize("hertz", [17, 20, 25, 50])
def test_ringing_is_no_fault(hertz):
    rings = [part for _ in range(12) for part in (sounds.ringing(1.013, hertz), silence(4))]
    assert hear(Ring, *rings) == [Ring(count + 1) for count in range(12)]
    assert not any(faults_after_each(*(sounds.with_noise(part, -65) for part in rings)))


def faults_after_each(*parts):
    monitor = Monitor(Stream("a"), parse_source("alsa:tap"), LineSettings("a"))
    for part in parts:
        monitor.unread += part.tobytes()
        monitor.analyse()
        yield list(monitor.faults)


def test_clipping_is_a_fault_until_speech_is_clean_again():
    parts = speech() * (32000 / speech().max()), speech() * 6.0, np.tile(speech(), 4)
    assert list(faults_after_each(*(sounds.with_noise(part, -65) for part in parts))) == [[], ["clipping"], []]


def test_an_input_without_even_noise_is_dead():
    assert list(faults_after_each(silence(31) + 7, sounds.with_noise(silence(60), -85))) == [["dead_input"], []]
