"""Whole calls on a sound card, through the daemon. Each story has a channel of its own, and all play at once."""

import numpy as np
import pytest

from tests.rig import line_sounds as sounds
from tests.rig.daemon import Daemon
from tests.rig.sound_card import SoundCard
from tests.rig.speech import at_level, silence, synthetic
from tests.rig.tap import identity

PHRASES = ["gift card", "wire transfer", "arrest warrant", "social security"]
SECONDS = 54


def said(*phrases):
    return np.concatenate([at_level(synthetic(f"{phrase}, he said"), -24) for phrase in phrases])


def ringing_from(number):
    return np.concatenate([sounds.ringing(2, 20, "pulses"), sounds.caller_id(identity(number)), silence(2)])


def stories():
    scam, (first, second, third, fourth) = said(*PHRASES[:3]), map(said, PHRASES)
    waiting = sounds.caller_id(identity("5550177"), seizure=0, marks=80)
    return {
        "pause": ([ringing_from("5550100"), first, second, silence(35), third, fourth], 0),
        "two scams": ([scam, silence(40), scam], sounds.clicks(SECONDS, 10, -40)),
        "innocent": ([first, silence(20), second, silence(20), third], sounds.clicks(SECONDS, 10, -34)),
        "innocent in hum": ([first, silence(20), second, silence(20), third], sounds.hum(SECONDS, 50, -40)),
        "next caller": ([ringing_from("5550100"), first, second, silence(8), ringing_from("5550199"), third], 0),
        "call waiting": ([ringing_from("5550100"), first, second, silence(0.3), waiting, third], 0),
    }


@pytest.fixture(scope="module")
def heard(tmp_path_factory):
    folder, told = tmp_path_factory.mktemp("tap"), stories()
    channels = [sounds.placed(np.concatenate(parts), 1, SECONDS * 8000) + noise for parts, noise in told.values()]
    config = {
        "list": {"scam": {"phrases": PHRASES, "alert": 3}},
        "line": [
            {"name": name.replace(" ", "-"), "source": "alsa:line", "rate": 8000, "channels": 6, "channel": number}
            | {"lists": ["scam"]}
            for number, name in enumerate(told)
        ],
    }
    with SoundCard(folder, channels=6) as card, Daemon(folder, config, card.environment) as daemon:
        daemon.ready()
        card.play(np.stack([sounds.with_noise(channel, -65) for channel in channels], axis=1)).wait()
        assert daemon.stop() == 0
    assert daemon.events("fault") == []
    return lambda name, kind: daemon.events(kind, line=name.replace(" ", "-"))


def test_a_pause_loses_neither_the_alert_nor_the_caller(heard):
    assert [alert["caller"] for alert in heard("pause", "alert")] == ["5550100"]


def test_clicks_do_not_join_two_scams(heard):
    assert [alert["call"] for alert in heard("two scams", "alert")] == [
        start["call"] for start in heard("two scams", "call_start")
    ]
    assert len(heard("two scams", "alert")) == 2


@pytest.mark.parametrize("name", ["innocent", "innocent in hum"])
def test_innocent_calls_do_not_add_up(heard, name):
    assert len({phrase["call"] for phrase in heard(name, "phrase")}) == 3
    assert heard(name, "alert") == []


def test_a_ring_and_a_caller_id_begin_a_new_call(heard):
    assert [phrase["caller"] for phrase in heard("next caller", "phrase")] == ["5550100", "5550100", "5550199"]
    assert [end["cause"] for end in heard("next caller", "call_end")] == ["ring", "silence"]
    assert heard("next caller", "alert") == []


def test_call_waiting_changes_neither_the_call_nor_its_caller(heard):
    assert [each.get("waiting", False) for each in heard("call waiting", "caller_id")] == [False, True]
    assert [alert["caller"] for alert in heard("call waiting", "alert")] == ["5550100"]
