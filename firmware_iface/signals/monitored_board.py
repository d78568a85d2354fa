"""Adds to any board's reports what can be heard in its audio, and takes out the echo of its prompts."""

from collections import ChainMap
from math import ceil

from firmware_iface.audio import FRAME_BYTES, Samples
from firmware_iface.behaviour import Ability, Calls
from firmware_iface.board import Board
from firmware_iface.events import (
    BOX_HUNG_UP,
    Audio,
    CallEnd,
    CallStart,
    Closed,
    Event,
    Gap,
    Key,
    Opened,
    PresentFaults,
    Report,
    Standing,
    Stream,
)
from firmware_iface.settings import LineSettings, SourceSettings
from firmware_iface.signals.echo import EchoSuppressor
from firmware_iface.signals.monitor import BLOCK_BYTES, Monitor

_PERIODS_A_BLOCK = BLOCK_BYTES // FRAME_BYTES
_LEAST_TURNS = 4


class MonitoredBoard(Board):
    def __init__(self, board: Board) -> None:
        super().__init__(board.source)
        self._board = board
        self._monitors: dict[Stream, Monitor] = {}
        self._takes_turns = board.BEHAVIOUR.bursts
        """Many calls' packets may all come in one period, so their analysis is spread over the next few."""
        self._in_turn: dict[Monitor, None] = {}
        self._boards_faults: dict[str, dict[str, str]] = {}

    @property
    def is_starting(self) -> bool:
        return self._board.is_starting

    def set_source(self, source: SourceSettings) -> None:
        super().set_source(source)
        self._board.set_source(source)

    def set_line(self, line: LineSettings) -> None:
        super().set_line(line)
        self._board.set_line(line)
        for monitor in self._monitors.values():
            if monitor.line.name == line.name:
                monitor.line = line

    def remove_line(self, name: str) -> None:
        self._board.remove_line(name)
        self._take(self._board.take_reports())
        self._boards_faults.pop(name, None)
        super().remove_line(name)

    def tell_standing(self, inquiry: int, standing: Standing | None) -> None:
        self._board.tell_standing(inquiry, standing)

    def play(self, stream: Stream, prompt: Samples) -> None:
        if Ability.PLAY in self.source.behaviour.can and (monitor := self._monitors.get(stream)):
            monitor.echo = monitor.echo or EchoSuppressor()
            monitor.echo.play(prompt)
            self._board.play(stream, prompt)

    def stop(self, stream: Stream) -> None:
        if (monitor := self._monitors.get(stream)) and monitor.echo:
            monitor.echo.stop()
        self._board.stop(stream)

    def hang_up(self, stream: Stream, end: CallEnd | None = None) -> None:
        self.stop(stream)
        self._board.hang_up(stream, end)
        if monitor := self._monitors.get(stream):
            self._end_inferred_call(monitor, BOX_HUNG_UP)

    def _advance(self, now: float) -> None:
        self._take(self._board.poll(now))
        if self._in_turn:
            turns = max(_LEAST_TURNS, ceil(len(self._monitors) / _PERIODS_A_BLOCK))
            for monitor in list(self._in_turn)[:turns]:
                self._analyse(monitor)

    def _release(self) -> None:
        self._take(self._board.close())

    def _take(self, reports: list[Report]) -> None:
        for report in reports:
            stream, event = report
            if type(event) is not Audio:
                self._take_signal(stream, event)
                continue
            monitor = self._monitors[stream]
            if monitor.echo:
                event.pcm = monitor.echo.filter(event.pcm)
                if monitor.echo.finished:
                    event.pcm += monitor.echo.flush()
                    monitor.echo = None
                if not event.pcm:
                    continue
            self._reports.append(report)
            monitor.unread += event.pcm
            if len(monitor.unread) < BLOCK_BYTES:
                continue
            if self._takes_turns:
                self._in_turn[monitor] = None
            else:
                self._analyse(monitor)

    def _analyse(self, monitor: Monitor) -> None:
        self._in_turn.pop(monitor, None)
        stream, known_faults = monitor.stream, monitor.faults.copy()
        for heard in monitor.analyse():
            if type(heard) is CallEnd and self.source.behaviour.calls is Calls.END_INFERRED:
                self._board.hang_up(stream, heard)  # Many modems never notice that the caller has gone.
            else:
                self._reports.append((stream, heard))
        if monitor.faults != known_faults:
            self._publish_faults(stream.line)

    def _present_faults(self, line: str) -> dict[str, str]:
        """What was heard in a stream, such as clipping, ends with it."""
        heard = (monitor.faults for stream, monitor in self._monitors.items() if stream.line == line)
        return dict(ChainMap(self._boards_faults.get(line, {}), *heard))

    def _take_signal(self, stream: Stream, event: Event) -> None:
        if isinstance(event, PresentFaults):
            self._boards_faults[stream.line] = event.present
            self._publish_faults(stream.line)
            return
        if isinstance(event, Opened):
            self._monitors[stream] = Monitor(stream, self.source, self.lines[stream.line])
        elif monitor := self._monitors.get(stream):
            if monitor in self._in_turn:
                self._analyse(monitor)
            if isinstance(event, CallStart) and event.pbx_id:
                monitor.hears_caller_id = False
            if isinstance(event, Key) and not monitor.admits(event):
                return
            if isinstance(event, Gap) and monitor.echo:
                monitor.echo.skip(event.samples)
            if isinstance(event, CallEnd | Closed):
                self._finish(self._monitors.pop(stream))
        self._report(stream, event)

    def _finish(self, monitor: Monitor) -> None:
        if monitor.echo and (held := monitor.echo.flush()):
            self._report(monitor.stream, Audio(held, self._polled))
        self._report(monitor.stream, *monitor.finish())
        self._end_inferred_call(monitor, "line closed")
        if monitor.faults:
            self._publish_faults(monitor.stream.line)

    def _end_inferred_call(self, monitor: Monitor, cause: str) -> None:
        if self.source.behaviour.calls is Calls.INFERRED and monitor.calls and monitor.calls.in_call:
            self._report(monitor.stream, monitor.calls.end(cause))
