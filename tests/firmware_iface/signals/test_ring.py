import numpy as np
import pytest

from firmware_iface.events import Ring, Stream
from firmware_iface.national_tones import published_tones
from firmware_iface.settings import LineSettings, parse_source
from firmware_iface.signals.monitor import Monitor
from tests.rig import line_sounds as sounds
from tests.rig.boards import speech
from tests.rig.speech import silence
from tests.rig.tap import faults_after_each, hear, identity

THREE = [Ring(1), Ring(2), Ring(3)]


@pytest.mark.parametrize("shape", sounds.RING_SHAPES)
@pytest.mark.parametrize("hertz", [16.7, 20, 25, 30])
def test_each_shape_of_ring_is_found_and_is_no_fault(shape, hertz):
    rings = [sounds.ringing(1.513, hertz, shape), silence(3.5)] * 3
    assert hear(Ring, *rings) == THREE
    assert not any(faults_after_each(*(sounds.with_noise(part * 4.0, -65) for part in rings)))


@pytest.mark.parametrize("shape", sounds.RING_SHAPES)
def test_a_faint_ring(shape):
    assert hear(Ring, *[sounds.ringing(2, 20, shape) * 0.1, silence(3.5)] * 3, noise=-70) == THREE


def test_a_ring_at_the_frequency_of_the_mains():
    rings = [sounds.ringing(1.5, 50), silence(3)] * 3
    assert hear(Ring, *rings) == THREE
    assert not any(faults_after_each(*(sounds.with_noise(part * 4.0, -65) for part in rings)))


@pytest.mark.parametrize("shape", sounds.RING_SHAPES)
def test_a_double_ring_is_one(shape):
    short = sounds.ringing(0.4, 25, shape)
    assert hear(Ring, *[short[:4800], short, silence(1.5)] * 3, country="uk") == THREE


def test_a_caller_id_that_clips_is_no_fault():
    burst = sounds.with_noise(np.pad(sounds.caller_id(identity("5550123")) * 8.0, 16000))
    assert not any(faults_after_each(burst, burst))


@pytest.mark.parametrize("hertz", [50, 60])
@pytest.mark.parametrize("harmonics", [1, 5, 30])
def test_hum_is_no_ring(hertz, harmonics):
    assert hear(Ring, *[sounds.hum(1, hertz, -35, harmonics), silence(3)] * 2) == []
    assert hear(Ring, sounds.hum(8, hertz, -15, harmonics), silence(3)) == []


def test_a_bass_line_is_no_ring():
    notes = [np.pad(sounds.tone((hertz, 2 * hertz), 0.45, 3000), (0, 800)) for hertz in (41, 55, 65, 44) * 4]
    assert hear(Ring, sounds.tone((330,), 1), *notes) == []


def test_a_ring_that_follows_closely_on_a_louder_caller_id():
    assert hear(Ring, sounds.caller_id(identity("5550123")), silence(0.25), sounds.ringing(1, 20, "sawtooth")) == [
        Ring(1)
    ]


def test_tones_keys_and_deep_voices_are_no_ring():
    tones = [
        sounds.tone(hertz, 1) for hertz in sorted({tone.hertz for each in published_tones().values() for tone in each})
    ]
    pairs = sounds.key_presses("123456789*0#", 0.5, 0.2)
    assert hear(Ring, *(np.pad(tone, 4000) for tone in tones), pairs, np.repeat(speech(), 2)) == []


@pytest.mark.parametrize(("start", "rings"), [(sounds.tone((40,), 1, 500), []), (sounds.ringing(1), [Ring(1)])])
def test_a_recording_that_opens_on_rumble_or_on_a_ring(start, rings):
    monitor = Monitor(Stream("a"), parse_source("file:a"), LineSettings("a"))
    monitor.unread += start.tobytes()
    assert monitor.analyse() == rings
