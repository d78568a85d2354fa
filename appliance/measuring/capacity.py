"""How many lines one core can hold, found by serving them in real time as a worker of the daemon does."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from time import monotonic

import numpy as np

from appliance.service.config import MAX_LINES
from appliance.service.workers.frame_loop import serve_period, sleep_until
from appliance.service.workers.messages import LineOrder, Serve
from appliance.service.workers.serving import Prepared, Serving
from appliance.speech.collector import collector_paused
from appliance.speech.decoder import Decoder, Plan
from appliance.speech.model import Model
from firmware_iface.audio import FRAME_SECONDS
from firmware_iface.settings import LineSettings, parse_source
from firmware_iface.sources import open_board

MOST_LATE = 0.001
PERCENTILES = (50, 90, 99, 100)
_FIRST_TRY = 4
_MOST_TRIES = 7
_AIMED_LOAD = 0.8  # of the period; beyond it, scoring falls behind


@dataclass(frozen=True)
class Trial:
    lines: int
    frames: int
    late_frames: int
    lost_frames: int
    load: float  # the share of the time in which the worker was busy
    frame_ms: dict[int, float]  # how long a period's work took, by percentile

    @property
    def holds(self) -> bool:
        return self.frames > 0 and not self.lost_frames and self.late_frames <= MOST_LATE * self.frames


def search(model: Model, plan: Plan, speech: Path, seconds: float) -> Iterator[Trial]:
    """Trials that close in on the most lines that hold the deadline, to within a tenth."""
    held, failed, lines = 0, MAX_LINES + 1, _FIRST_TRY
    for _ in range(_MOST_TRIES):
        yield (trial := try_lines(model, plan, speech, lines, seconds))
        held, failed = (lines, failed) if trial.holds else (held, lines)
        if failed - held <= max(held // 10, 1):
            return
        guess = max(int(lines * _AIMED_LOAD / trial.load), held + held // 10 + 1)
        lines = min(guess, MAX_LINES) if failed > MAX_LINES else (held + failed) // 2


def try_lines(model: Model, plan: Plan, speech: Path, lines: int, seconds: float) -> Trial:
    """All lines start together, which is the worst case for the bursts of scoring."""
    source = parse_source(f"file:{speech}")
    orders = {number: LineOrder(source, LineSettings(str(number)), (0, None)) for number in range(lines)}
    board, serving, busy = open_board(source), Serving(decoder := Decoder(model)), []
    serving.hearing.plans[0] = plan
    serving.serve(Prepared(Serve(orders, new_model=False, realtime=True, clips=False), decoder, {source: board}))
    end = monotonic() + seconds
    with collector_paused():
        while (now := monotonic()) < end:
            period_end = serve_period(serving, now)
            serving.hearing.news.clear()
            busy.append(monotonic() - now)
            sleep_until(period_end)
    frames, late, lost = np.sum([counts[:3] for counts in serving.counts().values()], axis=0).tolist()
    board.close()
    milliseconds = (1000 * np.percentile(busy, PERCENTILES)).round(2).tolist()
    load = float(np.mean(busy[len(busy) // 3 :])) / FRAME_SECONDS  # once all lines have started
    return Trial(lines, frames, late, lost, round(load, 4), dict(zip(PERCENTILES, milliseconds, strict=True)))
