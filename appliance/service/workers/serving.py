"""Keeps a worker's boards and lines as the control process has ordered them."""

from __future__ import annotations

from concurrent.futures import Future
from dataclasses import dataclass
from time import monotonic

from appliance.service.calls.outputs import HangUp, KeepPrivate, Play, Record, StopPlaying
from appliance.service.workers.hearing import Hearing
from appliance.service.workers.messages import Counts, ForStream, LineOrder, Serve, SwapGrammar, TellStanding
from appliance.service.workers.tracks import ServedLine
from appliance.speech.decoder import GRAMMAR, Decoder
from firmware_iface.background import on_own_thread
from firmware_iface.board import Board
from firmware_iface.events import BOX_HUNG_UP, CallEnd, Ended
from firmware_iface.settings import SourceSettings

_STARTS_PER_PERIOD = 8  # a new stream clears half a megabyte, so many at once would make running lines late


@dataclass(frozen=True)
class Prepared:
    """An order, with what would have been too slow to make on the frame thread."""

    order: Serve
    decoder: Decoder
    boards: dict[SourceSettings, Board]  # by their fixed settings


class Serving:
    def __init__(self, first_decoder: Decoder) -> None:
        self.hearing = Hearing(first_decoder)
        self._boards: dict[SourceSettings, Board] = {}
        self._waiting: list[ServedLine] = []  # for their turn, or for an old board to let go of their device
        self._closing: list[tuple[str, Future[object]]] = []
        self._removed: list[ServedLine] = []

    @property
    def is_empty(self) -> bool:
        return not (self.hearing.lines or self._waiting or self._closing or self._removed)

    @property
    def is_starting(self) -> bool:
        return any(board.is_starting for board in self._boards.values())

    def poll(self, now: float) -> None:
        if self._closing or self._waiting:
            self._start_waiting()
        reports = []
        for board in self._boards.values():
            reports += board.poll(now)
        self.hearing.take(reports)

    def serve(self, prepared: Prepared) -> None:
        orders, hearing = prepared.order.lines, self.hearing
        self._remove([line for line in hearing.lines.values() if line.number not in orders])
        self._removed += [line for line in self._waiting if line.number not in orders]
        same_model = prepared.decoder is hearing.decoder
        for line in hearing.lines.values():
            self._change(line, orders[line.number], swap_plans=same_model)
        if not same_model:
            hearing.change_decoder(prepared.decoder)
        hearing.keep_clips(prepared.order.clips)
        served = {line.number for line in hearing.lines.values()}
        self._waiting = [
            ServedLine(number, order, prepared.boards[order.source.fixed])
            for number, order in orders.items()
            if number not in served
        ]
        for source in self._boards.keys() - prepared.boards.keys():
            self._closing.append((source.device, on_own_thread(self._boards.pop(source).close)))

    def obey(self, order: ForStream) -> None:
        track = self.hearing.tracks.get(order.stream)
        if track is None or track.line in self._removed:
            return
        match order.command:
            case SwapGrammar(plan):
                self.hearing.listen(track, GRAMMAR, plan, fresh=True)
            case Play(prompt):
                track.line.board.play(track.stream, prompt)
            case StopPlaying():
                track.line.board.stop(track.stream)
            case HangUp(result):
                track.line.board.hang_up(track.stream, CallEnd(BOX_HUNG_UP, result=result))
            case KeepPrivate(private):
                self.hearing.keep_private(track, private)
            case Record(seconds):
                self.hearing.record(track, seconds)

    def tell_standing(self, order: TellStanding) -> None:
        if line := self.hearing.lines.get(order.line):
            line.board.tell_standing(order.inquiry, order.standing)

    def counts(self) -> dict[int, Counts]:
        return {line.number: line.counts() for line in (*self.hearing.lines.values(), *self._removed)}

    def stream_seconds(self) -> dict[int, dict[int, float]]:
        lines = self.hearing.lines.values()
        return {line.number: {track.number: track.seconds for track in line.tracks} for line in lines}

    def retire(self) -> dict[int, Counts]:
        """Forgets the removed lines that have no more to report, and gives their last counts."""
        retired = {line.number: line.counts() for line in self._removed if not line.tracks}
        self._removed = [line for line in self._removed if line.tracks]
        return retired

    def _remove(self, lines: list[ServedLine]) -> None:
        for line in lines:
            line.board.remove_line(line.order.settings.name)
        names = {line.order.settings.name for line in lines}
        for board in {line.board for line in lines}:
            reports = board.poll(monotonic())
            # A recording that is taken away has not been played to its end.
            self.hearing.take([each for each in reports if each[0].line not in names or each[1] != Ended()])
        self._removed += [self.hearing.lines.pop(line.order.settings.name) for line in lines]

    def _change(self, line: ServedLine, order: LineOrder, *, swap_plans: bool) -> None:
        old, line.order = line.order, order
        line.board.set_source(order.source)
        if order.settings != old.settings:
            line.board.set_line(order.settings)
        for slot, plan in enumerate(order.plans):
            if swap_plans and plan != old.plans[slot]:
                for track in line.tracks:
                    self.hearing.listen(track, slot, plan)

    def _start_waiting(self) -> None:
        self._closing = [(device, closed) for device, closed in self._closing if not closed.done()]
        held = {device for device, _ in self._closing}
        for line in [line for line in self._waiting if line.order.source.device not in held][:_STARTS_PER_PERIOD]:
            self._waiting.remove(line)
            self.hearing.lines[line.order.settings.name] = line
            self._boards[line.order.source.fixed] = line.board
            line.board.set_source(line.order.source)
            line.board.set_line(line.order.settings)
