"""The frame path: boards' reports go in, the decoder is stepped, and news for the control process comes out."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import count
from time import monotonic

from appliance.service.calls.outputs import Recorded
from appliance.service.workers.backlog import (
    BYTES_PER_SECOND,
    Again,
    Backlog,
    GrammarAgain,
    Held,
    StartAgain,
    seconds_ahead,
)
from appliance.service.workers.message_recorder import MessageRecorder
from appliance.service.workers.messages import News
from appliance.service.workers.tracks import RecentAudio, ServedLine, Track
from appliance.speech.decoder import GRAMMAR, PHRASES, Decoder, Decoding, Finished, Plan, Shed
from appliance.speech.spotting import Hit
from appliance.speech.utterance import Utterance
from firmware_iface.audio import FRAME_BYTES, FRAME_SECONDS, RATE
from firmware_iface.behaviour import Calls
from firmware_iface.events import Audio, CallEnd, Closed, Event, Gap, Opened, Report, Rewind, Stream

# After a Rewind, a new decoder hears the audio before it again. It starts where a model's chunks did the first time.
_AGAIN_BYTES, _AGAIN_STEP_BYTES = 5 * BYTES_PER_SECOND, 96 * FRAME_BYTES
_SURELY_TOLD_SECONDS = 3.0


class Hearing:
    def __init__(self, first_decoder: Decoder) -> None:
        self.decoder = first_decoder
        self.lines: dict[str, ServedLine] = {}
        self.plans: dict[int, Plan] = {}
        self.tracks: dict[int, Track] = {}
        self.news: list[News] = []
        self._clips = False
        self._by_stream: dict[Stream, Track] = {}
        self._by_decoding: dict[Decoding, Track] = {}
        self._direct: dict[Stream, Track] = {}  # those whose audio needs nothing but feeding
        self._holding: dict[Track, Backlog] = {}
        self._feeds: list[tuple[Decoding, bytes]] = []
        self._arrived: list[Report] = []
        self._oldest = float("inf")
        self._numbers = count()

    def take(self, reports: list[Report]) -> None:
        """This loop runs for every frame of every line."""
        direct, feed, oldest = self._direct, self._feeds.append, self._oldest
        self._arrived += reports
        for stream, event in reports:
            if type(event) is not Audio:
                self._take_slowly(stream, event)
                continue
            if event.ready < oldest:
                oldest = event.ready
            if track := direct.get(stream):
                track.position += len(event.pcm)
                feed((track.decoding, event.pcm))
            else:
                self._take_slowly(stream, event)
        self._oldest = oldest

    def decode(self, deadline: float | None) -> None:
        """Gives the decoder all that was taken, and lets it score until the deadline on the monotonic clock."""
        if self._holding:
            self._release_held()
        now = monotonic()
        if now - self._oldest > FRAME_SECONDS:
            self._count_late(now)
        self._arrived.clear()
        self._oldest = float("inf")
        self._step(None if deadline is None else deadline - now)

    def listen(self, track: Track, slot: int, plan: int | None, *, fresh: bool = False) -> None:
        if not track.finished:
            track.plans[slot] = None if plan is None or track.is_private else self.plans[plan]
            track.decoding.listen(slot, track.plans[slot], fresh=fresh)
            if slot == GRAMMAR:
                track.grammar_from = track.position

    def keep_private(self, track: Track, private: bool) -> None:
        track.is_private, track.recent = private, None
        self._route(track)
        for slot, plan in enumerate(track.line.order.plans):
            self.listen(track, slot, plan, fresh=True)

    def record(self, track: Track, seconds: float) -> None:
        if not track.finished:
            track.recorder = MessageRecorder(seconds)
            self._route(track)

    def keep_clips(self, wanted: bool) -> None:
        if wanted != self._clips:
            self._clips = wanted
            for track in self.tracks.values():
                self._route(track)

    def change_decoder(self, new: Decoder) -> None:
        """The old model reports what it has heard; the new one goes on from there, with the lines' present plans."""
        carried = [track for track in self.tracks.values() if not track.finished]
        self._step(0)
        for track in carried:
            track.decoding.finish()
        self._step(None)
        self.decoder = new
        for track in carried:
            if track.backlog:
                track.backlog.cancel_repeat()
            track.decoding = new.open()
            track.decoding.skip(track.position // 2)
            self._start_listening(track)

    def _take_slowly(self, stream: Stream, event: Event) -> None:
        track = self._by_stream.get(stream)
        if track is None:
            self._take_for_line(stream, event)
        elif track.backlog and not (type(event) is Audio and track.backlog.lets_pass(event, monotonic())):
            track.backlog.add(event)
            self._holding[track] = track.backlog
        else:
            self._take_for_track(track, event)

    def _take_for_line(self, stream: Stream, event: Event) -> None:
        if (line := self.lines.get(stream.line)) is None:
            return
        if not isinstance(event, Opened):
            self.news.append(News(line.number, None, stream.side, 0.0, event))
            return
        backlog = Backlog(stream) if line.order.source.behaviour.bursts else None
        track = Track(next(self._numbers), line, stream, self.decoder.open(), backlog)
        stream.in_use = True
        self.tracks[track.number] = self._by_stream[stream] = track
        line.tracks.append(track)
        self._start_listening(track)
        self._route(track)
        self._tell(track, event)

    def _start_listening(self, track: Track) -> None:
        self._by_decoding[track.decoding] = track
        for slot, plan in enumerate(track.line.order.plans):
            self.listen(track, slot, plan)

    def _route(self, track: Track) -> None:
        track.recent = (track.recent or RecentAudio()) if self._clips or track.backlog else None
        if track.recent or track.recorder or track.finished:
            self._direct.pop(track.stream, None)
        else:
            self._direct[track.stream] = track

    def _take_for_track(self, track: Track, event: Held) -> None:
        if track.recorder:
            self._take_for_message(track, track.recorder, event)
        match event:
            case Audio(pcm):
                track.position += len(pcm)
                self._feeds.append((track.decoding, pcm))
                if track.recent:
                    track.recent.add(pcm)
            case Gap(samples):
                self._catch_up(track)
                self._tell(track, event)
                track.decoding.skip(samples)
                track.position += 2 * samples
                track.line.lost_bytes += 2 * samples
                if track.recent:
                    track.recent.skip(samples)
            case Rewind(samples) if track.recent:
                track.position -= 2 * samples
                track.recent.take_back(samples)
            case StartAgain():
                self._start_again(track)
            case Again(pcm):
                self._feeds.append((track.decoding, pcm))
            case GrammarAgain():
                self._catch_up(track)
                track.decoding.listen(GRAMMAR, track.plans[GRAMMAR], fresh=True)
            case CallEnd() if track.line.order.source.behaviour.calls is not Calls.INFERRED:
                track.call_end = event
            case Closed():
                self._catch_up(track)
                track.decoding.finish()
                track.finished = True
                self._route(track)
            case _:
                self._tell(track, event)

    def _take_for_message(self, track: Track, recorder: MessageRecorder, event: Held) -> None:
        if isinstance(event, Audio):
            recorder.add(event.pcm)
        if recorder.is_over or isinstance(event, CallEnd | Closed):
            track.recorder, message = None, recorder.message()
            self._route(track)
            self._tell(track, Recorded(len(message) / BYTES_PER_SECOND), message)

    def _catch_up(self, track: Track) -> None:
        """The decoder must have the audio that came before a gap or an end."""
        if any(decoding is track.decoding for decoding, _ in self._feeds):
            self._step(0)

    def _release_held(self) -> None:
        now, busy = monotonic(), self.decoder.busy
        ahead = seconds_ahead(len(self._holding), busy=busy)
        for track, backlog in tuple(self._holding.items()):
            for event in backlog.release(now, ahead, busy=busy):
                self._take_for_track(track, event)
            if not backlog.held:
                del self._holding[track]

    def _start_again(self, track: Track) -> None:
        """A phrase may run across the silence that was taken back, and a decoder cannot forget what it has heard."""
        assert track.recent
        assert track.backlog
        self._catch_up(track)
        track.decoding.close()
        track.line.late_frames += track.decoding.late_frames
        del self._by_decoding[track.decoding]
        start = max(track.position - _AGAIN_BYTES, 0) // _AGAIN_STEP_BYTES * _AGAIN_STEP_BYTES
        track.decoding = self.decoder.open(track.plans[PHRASES])
        track.decoding.skip(start // 2)
        self._by_decoding[track.decoding] = track
        track.told_until = track.seconds - _SURELY_TOLD_SECONDS
        track.backlog.repeat(track.recent.last(track.position - start), max(track.grammar_from - start, 0))

    def _count_late(self, now: float) -> None:
        for stream, event in self._arrived:
            if isinstance(event, Audio) and (track := self._by_stream.get(stream)):
                track.line.late_frames += event.late_frames(now)

    def _step(self, budget: float | None) -> None:
        results = self.decoder.step(self._feeds, budget)
        self._feeds.clear()
        self._take_results(results)

    def _take_results(self, results: Iterable[tuple[Decoding, object]]) -> None:
        for decoding, result in results:
            track = self._by_decoding[decoding]
            match result:
                case Finished():
                    self._end(track)
                case Shed(start, end):
                    track.line.lost_bytes += round((end - start) * BYTES_PER_SECOND)
                    self._tell(track, result)
                case Hit() if not track.is_new(result):
                    pass
                case Utterance(end=end):
                    track.grammar_from = max(track.grammar_from, 2 * round(end * RATE))
                    self._tell(track, result)
                case Hit(_, start, end) if self._clips and track.recent:
                    self._tell(track, result, track.recent.clip(track.seconds - start, track.seconds - end))
                case _:
                    self._tell(track, result)

    def _end(self, track: Track) -> None:
        line = track.line
        line.late_frames += track.decoding.late_frames
        del self._by_decoding[track.decoding]
        if not track.finished:  # only its decoder is being changed
            return
        del self.tracks[track.number], self._by_stream[track.stream]
        track.stream.in_use = False
        line.tracks.remove(track)
        line.closed_bytes += track.position
        if track.call_end:
            self._tell(track, track.call_end)
        self._tell(track, Closed())

    def _tell(self, track: Track, event: object, clip: bytes | None = None) -> None:
        self.news.append(News(track.line.number, track.number, track.stream.side, track.seconds, event, clip))
