"""A line, as the control process sees it: its totals and its faults, and the I/O of its calls."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from time import monotonic
from typing import NamedTuple

from appliance.callers.remembered import Remembered
from appliance.reporting.event_types import StatusEvent
from appliance.reporting.events import BOX
from appliance.reporting.reporter import Reporter
from appliance.service.calls.call import Rules
from appliance.service.calls.outputs import Announce, Listen, Remember, SetTimer, SwitchPin, Tell, TimeIsUp
from appliance.service.calls.switchboard import Switchboard
from appliance.service.clips import Clips
from appliance.service.config import LineConfig
from appliance.service.listening import Listening
from appliance.service.room import Room
from appliance.service.workers.messages import Counts, ForStream, News, SwapGrammar, TellStanding
from appliance.service.workers.process import WorkerProcess
from appliance.speech.decoder import Shed
from firmware_iface.audio import FRAME_SAMPLES, FRAME_SECONDS
from firmware_iface.background import on_disk_thread
from firmware_iface.behaviour import Address
from firmware_iface.events import CallEnd, CallerId, Closed, Ended, Gap, Inquiry, Opened, PresentFaults, Ring, Unheard
from firmware_iface.settings import LineSettings

OVERLOAD_SECONDS = 10  # without shedding, after which an overload is over
NETWORK_LINE_LOAD = 8  # in lines, as it takes many calls at once

_OVERLOAD = "audio is dropped, as the box cannot keep up; see `tipring bench`"


@dataclass(frozen=True)
class LineContext:
    reporter: Reporter
    clips: Clips
    room: Room
    remembered: Remembered

    def save_remembered(self) -> None:
        try:
            self.remembered.save()
        except OSError as error:
            self.reporter.faults.begin(BOX, "callers", f"cannot write {self.remembered.path}: {error.strerror}")
        else:
            self.reporter.faults.end(BOX, "callers")


class LineStatus(NamedTuple):
    name: str
    source: str
    state: str  # "starting", "listening", "waiting" (for a call), "fault" or "ended"
    calls: int  # now
    frames: int
    late_frames: int
    lost_frames: int
    level: float | None  # dBFS, at most a quarter of a second old; None where there is no audio
    faults: tuple[str, ...]  # their messages


def load_of(line: LineConfig) -> int:
    return NETWORK_LINE_LOAD if line.source.behaviour.many_calls else 1


class Line:
    def __init__(self, number: int, config: LineConfig, listening: Listening, context: LineContext) -> None:
        self.number = number
        self.config = config
        self.process: WorkerProcess | None = None
        self.removed: str | None = None  # why
        self._had_keyed_dialog = False  # a call keeps its dialog through a reload, and must keep its keys
        self.ended = False  # its recording has been played, or has failed
        self._context = context
        self._switchboard = Switchboard(
            Rules(listening, config.settings.dtmf, config.source.behaviour.can, self._remembers)
        )
        self._timers: dict[int, asyncio.TimerHandle] = {}  # by stream
        self._counts: Counts | None = None  # from the present worker
        self._counted_at = 0.0
        self._earlier = Counts()  # from workers before it, and from the time between them
        self._deaf_since: float | None = None
        self._shed_at: float | None = None
        self._boards_faults: Mapping[str, str] = {}
        self._worker_fault: str | None = None

    @property
    def listening(self) -> Listening:
        return self._switchboard.rules.listening

    @property
    def device(self) -> object:
        """Lines with the same must be in the same worker."""
        return self.number if self.config.source.behaviour.address is Address.FILE else self.config.source.device

    @property
    def load(self) -> int:
        return load_of(self.config)

    @property
    def board_settings(self) -> LineSettings:
        """A dialog hears its keys even on a line that does not report them."""
        settings = self.config.settings
        screens = bool(self.listening.callers) or self.listening.remembers
        return replace(settings, dtmf=settings.dtmf or self._had_keyed_dialog, screens=screens)

    def can_become(self, new: LineConfig) -> bool:
        old = self.config
        return (new.source.fixed, new.settings.channel) == (old.source.fixed, old.settings.channel)

    def become(self, config: LineConfig, listening: Listening) -> None:
        self.config, rules = config, self._switchboard.rules
        rules.listening, rules.dtmf = listening, config.settings.dtmf
        self._had_keyed_dialog |= any(dialog.takes_keys for dialog in listening.dialogs)

    def status(self) -> LineStatus:
        """Safe from any thread."""
        hears, name = self._switchboard.has_streams, self.config.name
        faults = tuple(fault.message for fault in self._context.reporter.faults.active(name))
        state = "listening" if hears else "waiting" if self._counts and not self._counts.is_starting else "starting"
        state = "fault" if faults else "ended" if self.ended and not hears else state
        return LineStatus(name, str(self.config.source), state, self._switchboard.calls, *self._totals()[:4], faults)

    def report_status(self) -> None:
        now = self.status()
        level = None if now.level is None else round(now.level, 1)
        event = StatusEvent(now.state, now.calls, now.frames, now.late_frames, now.lost_frames, level)
        self._context.reporter.emit(now.name, event)

    def take_counts(self, counts: Counts, stream_seconds: Mapping[int, float]) -> None:
        self._counts, self._counted_at = counts, monotonic()
        if self._worker_fault or (self._shed_at and self._counted_at - self._shed_at > OVERLOAD_SECONDS):
            self._worker_fault = self._shed_at = None
            self._publish_faults()
        for stream, seconds in stream_seconds.items():
            self._switchboard.pass_time(stream, seconds)
        self._carry_out()

    def take(self, news: News) -> None:
        stream, switchboard = news.stream, self._switchboard
        match event := news.event:
            case PresentFaults(present):
                self._boards_faults = present
                self._publish_faults()
            case Ended():
                self.ended = True
            case Ring() | CallerId() if stream is None:
                switchboard.take_for_line(event, monotonic())
            case Unheard(start, cause):
                switchboard.tell_unheard(start, cause)
            case Inquiry(number, start) if self.process:
                self.process.send(TellStanding(self.config.name, number, switchboard.look_up(start)))
            case _ if stream is None:
                pass
            case Opened():
                self._open(stream, news.side)
            case Closed():
                switchboard.close(stream)
                self._cancel_timer(stream)
            case _:
                if isinstance(event, CallEnd) and event.cause == "line removed":
                    event = replace(event, cause=self.removed or "worker failed")
                store_clip = partial(self._context.clips.store, news.clip) if news.clip else None
                switchboard.take(stream, event, news.seconds, monotonic(), store_clip)
        self._carry_out()
        if isinstance(event, Shed) or (isinstance(event, Gap) and event.cause == "overload"):
            self._shed_at = monotonic()
            self._publish_faults()

    def lose_worker(self, cause: str) -> None:
        """The calls are over; a line that was hearing audio gets a gap when it hears again."""
        self.process = None
        if self._totals().frames and self._deaf_since is None and self.config.source.behaviour.many_lines:
            self._deaf_since = self._counted_at
        self._earlier, self._counts = self._totals()._replace(level=None), None
        self._switchboard.close_all(CallEnd("worker failed"))
        self._carry_out()
        for stream in list(self._timers):
            self._cancel_timer(stream)
        if not self.ended:
            self._boards_faults, self._shed_at = {}, None  # the next worker will say what it finds
            self._worker_fault = f"its worker {cause}, and is being restarted"
            self._publish_faults()

    def remove(self, why: str) -> None:
        self.removed = why
        if why != "stopped":
            self._make_faults({})

    def _remembers(self, number: str) -> bool:
        return self.listening.remembers and self._context.remembered.has(number, self.config.settings.country)

    def _totals(self) -> Counts:
        earlier, counts = self._earlier, self._counts or Counts()
        late, lost = earlier.late_frames + counts.late_frames, earlier.lost_frames + counts.lost_frames
        return Counts(earlier.frames + counts.frames, late, lost, counts.level)

    def _open(self, stream: int, side: str | None) -> None:
        if self._deaf_since is None:
            self._switchboard.open(stream, side)
            return
        frames, late, lost = self._earlier[:3]
        missed = round((monotonic() - self._deaf_since) / FRAME_SECONDS)
        self._earlier, self._deaf_since = Counts(frames + missed, late, lost + missed), None
        self._switchboard.open(stream, side, (frames + missed) * FRAME_SECONDS)
        gap = Gap(missed * FRAME_SAMPLES, "worker failed")
        self._switchboard.take(stream, gap, -missed * FRAME_SECONDS, monotonic())

    def _carry_out(self) -> None:
        outputs, self._switchboard.outputs = self._switchboard.outputs, []
        for stream, output in outputs:
            if isinstance(output, Tell):
                self._context.reporter.emit(self.config.name, output.event, output.facts)
            elif isinstance(output, Announce):
                self._context.room.announce(output.speaker, output.sound)
            elif isinstance(output, SwitchPin):
                self._context.room.switch(output.pin, output.seconds)
            elif isinstance(output, Remember):
                self._context.remembered.add(output.number, self.config.settings.country)
                on_disk_thread(self._context.save_remembered)
            elif stream is None or not self.process:
                continue
            elif isinstance(output, SetTimer):
                self._cancel_timer(stream)
                time_is_up = News(self.number, stream, None, 0.0, TimeIsUp())
                self._timers[stream] = asyncio.get_running_loop().call_later(output.seconds, self.take, time_is_up)
            elif isinstance(output, Listen):
                self.process.send(ForStream(stream, SwapGrammar(self.process.number_of(output.plan))))
            else:
                self.process.send(ForStream(stream, output))

    def _cancel_timer(self, stream: int) -> None:
        if timer := self._timers.pop(stream, None):
            timer.cancel()

    def _publish_faults(self) -> None:
        """A status follows each change, so that whoever watches only those is not a minute behind."""
        if self.removed:  # its name may be another line's by now
            return
        own = {"worker": self._worker_fault, "overload": _OVERLOAD if self._shed_at else None}
        if self._make_faults({**self._boards_faults, **{kind: text for kind, text in own.items() if text}}):
            self.report_status()

    def _make_faults(self, present: Mapping[str, str]) -> bool:
        """Says whether any began or ended."""
        faults, name = self._context.reporter.faults, self.config.name
        known = [fault.kind for fault in faults.active(name)]
        for kind in known:
            if kind not in present:
                faults.end(name, kind)
        for kind, message in present.items():
            faults.begin(name, kind, message)
        return set(known) != present.keys()
