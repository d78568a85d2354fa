import numpy as np
import phonenumbers
import pytest

from firmware_iface.countries import country_of
from firmware_iface.events import KEYS, CallerId, Key, Stream, Tone
from firmware_iface.national_tones import published_tones
from firmware_iface.settings import LineSettings, parse_source
from firmware_iface.signals.monitor import BLOCK_BYTES, Monitor
from firmware_iface.signals.tones import ToneDetector
from tests.rig import line_sounds as sounds
from tests.rig.boards import speech
from tests.rig.line_sounds import key_presses, key_tone, silence
from tests.rig.tap import faults_after_each, hear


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


@pytest.mark.parametrize("country", ["us", "uk", "cz", "de", "fr"])
@pytest.mark.parametrize("name", ["dial", "ringback", "busy", "congestion"])
@pytest.mark.parametrize("amplitude", [4000, 500])
def test_each_tone_is_reported_once(country, name, amplitude):
    _, hertz, _, milliseconds = next(tone for tone in country_of(country).tones if tone.name == name)
    tone = sounds.cadence(hertz, milliseconds or (2000,), 5, amplitude)
    assert hear(Tone, speech(), tone, country=country) == [Tone(name)]


def heard_in(country, name, hertz, modulation, milliseconds):
    cycles = 3 if 0 < sum(milliseconds) < 3000 else 2 if milliseconds else 1
    tone = np.pad(sounds.cadence(hertz, milliseconds or (3000,), cycles, 2000), (800, 3200))
    pcm = (tone * (1 + 0.8 * np.sin(2 * np.pi * modulation / 8000 * np.arange(len(tone))))).astype(np.int16).tobytes()
    detector = ToneDetector(country)
    return {each.name for at in range(0, len(pcm), BLOCK_BYTES) for each in detector.feed(pcm[at : at + BLOCK_BYTES])}


def test_every_countrys_tones_are_told_apart():
    """But for those that are alike, or begin alike, and all end a call: busy, congestion, and a dial tone in bursts."""
    wrong, countries = [], (*published_tones(), *map(str.lower, phonenumbers.SUPPORTED_REGIONS))
    for tones, country in {tuple(country_of(country).tones): country for country in sorted(countries)}.items():
        assert {"ringback", "busy", "dial"} <= {tone.name for tone in tones} or country == "iq"
        for tone in tones:
            heard, may_end = heard_in(country, *tone), tone.milliseconds and tone.name != "ringback"
            if not heard or heard - {tone.name, *(("busy", "congestion") if may_end else ())}:
                wrong.append((country, tone, heard))
    assert not wrong, "\n".join(map(str, wrong))


@pytest.mark.parametrize(
    ("country", "tone"),
    [
        ("tr", ("busy", (450,), 0, (500, 500))),
        ("kr", ("ringback", (440, 480), 0, (1000, 2000))),
        ("ar", ("busy", (425,), 0, (300, 200))),
        ("jo", ("busy", (420,), 40, (500, 500))),
        ("pr", ("busy", (480, 620), 0, (500, 500))),
        ("ua", ("busy", (425,), 0, (400, 400))),
    ],
)
def test_a_published_tone_is_heard(country, tone):
    assert heard_in(country, *tone) == {tone[0]}


@pytest.mark.parametrize("tone", [sounds.cadence((1100,), (500, 3000), 3), sounds.tone((2100,), 3)])
def test_fax(tone):
    assert hear(Tone, tone) == [Tone("fax")]


def test_voiced_syllables_in_the_rhythm_of_a_tone_are_not_one():
    vowel, consonant = sounds.tone((425,), 0.165), sounds.with_noise(silence(0.165), -22)
    assert hear(Tone, *[vowel, consonant] * 8, country="cz") == []


def test_clipping_is_a_fault_until_speech_is_clean_again():
    parts = speech() * (32000 / speech().max()), np.pad(speech() * 6.0, (0, 8000)), np.tile(speech(), 4)
    assert list(faults_after_each(*(sounds.with_noise(part, -65) for part in parts))) == [[], ["clipping"], []]


def test_an_input_without_even_noise_is_dead():
    assert list(faults_after_each(silence(31) + 7, sounds.with_noise(silence(60), -85))) == [["dead_input"], []]
