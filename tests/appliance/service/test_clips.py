"""Clips, while the clock is set. Their other limits are tested on the daemon."""

import os
import time

import pytest

from appliance.reporting.faults import Faults
from appliance.service.clips import Clips
from appliance.service.config import ClipSettings
from tests.rig.waiting import wait_until

DAY = 86400


def store(clips, size=2000):
    """As a file system would, it takes its time from the clock."""
    path = clips.store(bytes(size))
    wait_until(lambda: path.exists() and path.stat().st_size > size)
    os.utime(path, (time.time(), time.time()))
    return path


@pytest.mark.parametrize("days_slow", [30, 20000])
@pytest.mark.parametrize("then", [Clips.expire, store, id])
def test_clips_that_were_made_by_a_slow_clock_stay_when_it_is_set(tmp_path, monkeypatch, days_slow, then):
    true_time, faults = time.time, Faults(lambda *_: None)
    with monkeypatch.context() as slow:
        slow.setattr(time, "time", lambda: true_time() - days_slow * DAY)
        clips = Clips(tmp_path, ClipSettings(), faults)
        path = store(clips)
    then(clips)
    clips.close()
    next_run = Clips(tmp_path, ClipSettings(), faults)
    next_run.expire()
    next_run.close()
    assert path.stat().st_mtime == pytest.approx(time.time(), abs=120)


def test_the_newest_clip_is_the_last_to_go_after_the_clock_is_set_back(tmp_path, monkeypatch):
    (tmp_path / "earlier.clip.wav").write_bytes(bytes(600_000))
    clips, true_time = Clips(tmp_path, ClipSettings(max_megabytes=1), Faults(lambda *_: None)), time.time
    monkeypatch.setattr(time, "time", lambda: true_time() - 30 * DAY)
    path = store(clips, 600_000)
    clips.expire()
    clips.close()
    assert list(tmp_path.iterdir()) == [path]
