"""The pacer, on packets whose times of arrival are given."""

import random

import numpy as np
import pytest

from firmware_iface.events import Key, Rewind, Stream
from firmware_iface.network.pacer import Pacer
from tests.rig.boards import audio_of


def paced(arrivals, until, timestamps=False):
    """`arrivals` has, for each packet, its place in the call in steps of 20 ms and its time. Its samples say which."""
    pacer, events, waiting, last = Pacer(Stream("a"), 0), [], list(arrivals), -1
    for now in np.arange(0, until, 0.01):
        while waiting and waiting[0][1] <= now:
            place = waiting.pop(0)[0]
            pacer.add(
                np.full(160, place + 1, np.int16).tobytes(), now, (place - last - 1) * 160 if timestamps else None
            )
            last = place
        events += pacer.take(now, now)
    pacer.finish(until, ends_now=True)
    return events + pacer.take(until, until)


def errors(events):
    """How many seconds each packet lies from its place."""
    places, starts = np.unique(audio_of(events), return_index=True)
    return (starts / 8000 - (places - 1) * 0.02)[places > 0]


@pytest.mark.parametrize("timestamps", [False, True])
@pytest.mark.parametrize("seed", range(12))
def test_audio_keeps_its_place_through_jitter_stalls_and_silence(seed, timestamps):
    chance, arrivals, place = random.Random(seed), [], 0
    for _ in range(6):
        length = chance.randrange(130, 200)
        stall = 0.02 * (place + chance.randrange(30, 50))
        over = stall + chance.choice([0, 0.2, 0.5, 1, 1.5])
        for each in range(place, place + length):
            at = 0.02 * (each + 1) + chance.uniform(0, 0.03)
            arrivals.append((each, max(over if stall < at < over else at, arrivals[-1][1] if arrivals else 0)))
        place += length + chance.choice([10, 40, 200])
    events = paced(arrivals, 0.02 * place + 1, timestamps)
    assert len(errors(events)) == len(arrivals)
    assert np.abs(errors(events)).max() < (1e-6 if timestamps else 0.1)
    assert len(audio_of(events)) / 8000 == pytest.approx(0.02 * place + 1, abs=0.1)


@pytest.mark.parametrize("speed", [0.995, 1.005, 20])
def test_a_steady_sender_gets_nothing_added_whatever_its_clock(speed):
    events = paced([(place, 0.02 * (place + 1) / speed) for place in range(6000)], 120 / speed + 0.05)
    assert len(audio_of(events)) == 6000 * 160
    assert Rewind not in map(type, events)


def test_a_network_that_keeps_stalling_is_waited_for():
    events = paced([(place, 0.8 * (place // 40 + 1)) for place in range(1000)], 20.1)
    assert np.abs(errors(events)).max() < 1e-6
    assert sum(isinstance(event, Rewind) for event in events) <= 3


def test_a_key_keeps_its_place_among_audio_that_is_held():
    pacer = Pacer(Stream("a"), 0)
    pacer.add(b"ab" * 160, 5)
    pacer.signal(Key("1"))
    assert pacer.take(5, 5) == []
    assert [getattr(event, "pcm", event) for event in pacer.take(5.2, 5.2)][1:] == [b"ab" * 160, Key("1")]


@pytest.mark.parametrize(("starts_now", "first", "silence"), [(True, 0.42, 0.4), (False, 0.42, 0), (False, 3.02, 3)])
def test_the_time_before_the_first_audio_counts_unless_it_may_be_mere_setting_up(starts_now, first, silence):
    pacer = Pacer(Stream("a"), 0, starts_now=starts_now)
    events = pacer.take(first - 0.01, 0)
    pacer.add(b"ab" * 160, first)
    events += pacer.take(first + 0.2, 0)
    assert len(audio_of(events)) == round(8000 * silence) + 160


def test_a_pause_keeps_its_length_when_the_reader_is_too_busy_to_take_its_end():
    pacer, events, sent = Pacer(Stream("a"), 0), [], 0
    for now in np.arange(1, 400) / 100:
        if 2.02 <= now < 2.6:
            pacer.wait(now)
        while now >= 2.6 and 2.02 + sent * 0.02 <= now:
            pacer.add(np.full(160, 101 + sent, np.int16).tobytes(), now)
            sent += 1
        events += pacer.take(now, now)
    assert np.abs(errors(events)).max() < 0.03
