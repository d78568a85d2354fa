import numpy as np
import pytest
import soundfile

from firmware_iface.events import Audio, CallEnd, CallStart, Closed, Ended, Opened
from firmware_iface.settings import LineSettings
from tests.rig.boards import Bench, Fault, speech


def test_each_line_hears_its_channel_whole_and_at_the_pace_of_a_line(tmp_path):
    both = np.stack([speech(), speech()[::-1]], axis=1)[:-7]
    soundfile.write(tmp_path / "a.wav", both, 8000)
    with Bench(f"file:{tmp_path}/a.wav", LineSettings("a"), LineSettings("b", 1), step=0.01) as bench:
        bench.wait(Ended, 2)
    assert np.array_equal(bench.audio("a"), both[:, 0])
    assert np.array_equal(bench.audio("b"), both[:, 1])
    assert bench.signals("a") == [Opened(), CallStart("start of file"), CallEnd("end of file"), Closed(), Ended()]
    first, *_, last = bench.events(Audio, "a")
    assert last.ready - first.ready == pytest.approx(len(both) / 8000, abs=0.02)
    assert last.ready <= bench.now


@pytest.mark.parametrize(("name", "channel", "cause"), [("b.wav", 0, "No such file"), ("a.wav", 1, "no channel 1")])
def test_a_line_that_cannot_play_ends_with_a_fault(tmp_path, name, channel, cause):
    soundfile.write(tmp_path / "a.wav", speech(), 8000)
    with Bench(f"file:{tmp_path}/{name}", LineSettings("a", channel)) as bench:
        bench.wait(Ended)
    assert [type(event) for event in bench.events()] == [Fault, Ended]
    assert cause in bench.wait(Fault).message


@pytest.mark.parametrize(("taken", "late"), [(5.009, 0), (5.011, 1), (5.025, 2), (9.0, 3)])
def test_late_frames_are_counted_one_by_one(taken, late):
    assert Audio(bytes(480), 5.0).late_frames(taken) == late


def test_a_stated_rate_is_checked_against_the_file(tmp_path):
    soundfile.write(tmp_path / "a.wav", speech(), 8000)
    with Bench(f"file:{tmp_path}/a.wav", rate=48000) as bench:
        assert "at 8000 Hz" in bench.wait(Fault).message
