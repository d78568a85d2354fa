"""A worker's 10 ms period."""

from __future__ import annotations

import gc
from dataclasses import replace
from time import monotonic, sleep

from appliance.service.workers.link import ControlLink
from appliance.service.workers.messages import News, Plans, Pulse, Retired, TellStanding
from appliance.service.workers.serving import Prepared, Serving
from firmware_iface.audio import FRAME_SECONDS

PULSE_SECONDS = 0.25
_OPENING_SECONDS = 0.1  # the first pulse says that the lines are listening, so their devices get this long to open
_STARTING_SECONDS = 1.5  # or this long, where a board knows that it is still starting
_LEFT_FREE_SECONDS = 0.0015  # of each period, for the step that is under way and for all else on this core
_LEAST_BUDGET_SECONDS = 0.002  # so that a worker that is always woken late still gets on
_LEAST_SLEEP_SECONDS = 0.001  # or an overloaded real-time worker would starve its other threads, and the whole core
_COLLECT_SECONDS = 10
_LONGEST_UNCOLLECTED_SECONDS = 120


def serve_period(serving: Serving, now: float) -> float:
    """Hears and decodes for the period that `now` lies in, and returns its end."""
    period_end = (int(now / FRAME_SECONDS + 0.001) + 1) * FRAME_SECONDS
    serving.poll(now)
    serving.hearing.decode(max(period_end - _LEFT_FREE_SECONDS, monotonic() + _LEAST_BUDGET_SECONDS))
    return period_end


def sleep_until(period_end: float) -> None:
    sleep(max(period_end - monotonic(), _LEAST_SLEEP_SECONDS))


class FrameLoop:
    def __init__(self, link: ControlLink, first: Prepared, refused: tuple[str, ...]) -> None:
        self.stop_asked = False
        self._link = link
        self._serving = Serving(first.decoder)
        self._prepared = first
        self._refused = refused
        self._pulse_at = monotonic() + _OPENING_SECONDS
        self._starting_until = monotonic() + _STARTING_SECONDS
        self._collected_at = monotonic()

    def run(self) -> None:
        """Until the worker has no lines, and has told all that they heard."""
        gc.freeze()
        serving, link = self._serving, self._link
        while True:
            now = monotonic()
            if link.commands or self.stop_asked or link.reading.done():
                self._take_commands()
            period_end = serve_period(serving, now)
            self._hand_over(now)
            if not self._prepared.order.lines and serving.is_empty and not link.unsent:
                return
            if now - self._collected_at > _COLLECT_SECONDS:
                self._collect_garbage(period_end)
            sleep_until(period_end)

    def _take_commands(self) -> None:
        hearing, link = self._serving.hearing, self._link
        if link.reading.done():
            link.reading.result()
        if self.stop_asked or link.reading.done():
            link.commands.clear()
            self._serve(replace(self._prepared, order=replace(self._prepared.order, lines={}), boards={}))
        while link.commands:
            match command := link.commands.popleft():
                case Plans(new, keep):
                    # A line may need its plans for a new stream until the order that follows has been prepared.
                    in_use = {plan for line in self._prepared.order.lines.values() for plan in line.plans} | keep
                    hearing.plans = {number: plan for number, plan in hearing.plans.items() if number in in_use} | new
                case Prepared():
                    self._serve(command)
                case TellStanding():
                    self._serving.tell_standing(command)
                case _:
                    self._serving.obey(command)

    def _serve(self, prepared: Prepared) -> None:
        self._prepared = prepared
        self._serving.serve(prepared)

    def _hand_over(self, now: float) -> None:
        serving, link = self._serving, self._link
        if news := serving.hearing.news:
            link.send(news)
            news.clear()
        if retired := serving.retire():
            link.send(Pulse(retired, {}, self._refused))
            link.send([News(line, None, None, 0.0, Retired()) for line in retired])
        if link.unsent:
            link.flush()
        if now >= self._pulse_at and not link.unsent and not (now < self._starting_until and serving.is_starting):
            self._pulse_at, self._starting_until = now + PULSE_SECONDS, 0.0
            link.send(Pulse(serving.counts(), serving.stream_seconds(), self._refused))
            link.flush()

    def _collect_garbage(self, period_end: float) -> None:
        """Frames make no cycles, but errors do. They are collected in a period that has time to spare."""
        now = monotonic()
        if period_end - now > FRAME_SECONDS / 2 or now - self._collected_at > _LONGEST_UNCOLLECTED_SECONDS:
            self._collected_at = now
            gc.collect()
