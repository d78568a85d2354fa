"""Finds the call that each piece of a line's news belongs to, and which calls are one conversation."""

from __future__ import annotations

import uuid
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple

from appliance.reporting.event_types import NO_CALL, CallerIdEvent, EventBody, RingEvent, UnheardEvent
from appliance.service.calls.call import CALLER_SECONDS, Call, Conversation, Rules
from appliance.service.calls.outputs import KeepPrivate, Output, Tell
from appliance.speech.spotting import Hit
from appliance.speech.utterance import Utterance
from firmware_iface.audio import RATE
from firmware_iface.events import CallEnd, CallerId, CallStart, Ring, Standing

PAUSE_SECONDS = 180  # of quiet, after which nothing that was said before counts
_MOST_PAUSED = 1000


@dataclass
class _StreamCalls:
    outside: Call  # its conversation is that of the latest call, for as long as that may go on
    call: Call | None = None
    last_call: Call | None = None
    seconds: float = 0.0
    talked_until: float = 0.0
    sender: str | None = None
    is_private: bool = False

    def follow_privacy(self) -> None:
        if self.is_private != self.outside.conversation.is_private:
            self.is_private = not self.is_private
            self.outside.give(KeepPrivate(self.is_private))


class _Paused(NamedTuple):
    conversation: Conversation
    seconds: float  # of its stream, which has closed
    at: float


class Switchboard:
    """One line's calls. Streams go by number. Whoever gives it news then empties `outputs`."""

    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self.outputs: list[tuple[int | None, Output]] = []  # each with its stream
        self._streams: dict[int, _StreamCalls] = {}
        self._paused: dict[str, _Paused] = {}  # by sender, oldest first
        self._caller = CallerId()  # of a call that has no stream yet
        self._caller_at = 0.0

    @property
    def has_streams(self) -> bool:
        return bool(self._streams)

    @property
    def calls(self) -> int:
        """How many are under way. Safe from any thread."""
        return len({call.id for stream in list(self._streams.values()) if (call := stream.call)})

    def open(self, number: int, side: str | None, earlier_seconds: float = 0.0) -> None:
        """The line had been running for `earlier_seconds` when this stream began."""

        def give(output: Output) -> None:
            self.outputs.append((number, output))

        self._streams[number] = _StreamCalls(Call(None, side, -earlier_seconds, Conversation(), self.rules, give))

    def close(self, number: int) -> None:
        del self._streams[number]

    def close_all(self, end: CallEnd) -> None:
        while self._streams:
            self._end_call(self._streams.pop(next(iter(self._streams))), end)

    def take_for_line(self, event: Ring | CallerId, now: float) -> None:
        """From a source that gives no audio until it answers. `now` is on any one clock."""
        if isinstance(event, Ring) and event.of:
            if event.count == 1 and event.of.caller:
                self._tell_of(event.of, CallerIdEvent(**asdict(event.of.caller)))
            self._tell_of(event.of, RingEvent(event.count))
        elif isinstance(event, Ring):
            self._caller, self._caller_at = self._claim_caller(now), now
            self.outputs.append((None, Tell(RingEvent(event.count), NO_CALL)))
        else:
            self._caller, self._caller_at = event, now
            self.outputs.append((None, Tell(CallerIdEvent(**asdict(event)), NO_CALL)))

    def look_up(self, start: CallStart) -> Standing | None:
        """For a call that is not yet answered. A PBX may never connect one that has a standing, so it is told here."""
        talk = self._new_conversation(start, start.caller or CallerId())
        if talk.standing and start.call:
            self.outputs.append((None, Tell(CallerIdEvent(**asdict(talk.caller)), talk.facts(start.call, None))))
        return talk.standing

    def tell_unheard(self, start: CallStart, cause: str) -> None:
        self._tell_of(start, UnheardEvent(cause))

    def take(
        self, number: int, event: object, seconds: float, now: float, store_clip: Callable[[], Path] | None = None
    ) -> None:
        stream = self._streams[number]
        stream.seconds = max(stream.seconds, seconds)
        match event:
            case CallStart():
                self._start_call(stream, event, seconds, now)
            case CallEnd():
                stream.seconds = seconds
                self._end_call(stream, event)
                if stream.sender and event.inferred:
                    self._paused[stream.sender] = _Paused(stream.outside.conversation, seconds, now)
                    if len(self._paused) > _MOST_PAUSED:
                        del self._paused[next(iter(self._paused))]
            case Hit() | Utterance():
                self._call_at(stream, event.start).take(event, seconds, store_clip)
            case Ring() | CallerId() if not stream.call:
                stream.outside.conversation = Conversation()
                self.take_for_line(event, now)
            case _:
                (stream.call or stream.outside).take(event, seconds, store_clip)
        stream.follow_privacy()

    def pass_time(self, number: int, seconds: float) -> None:
        if stream := self._streams.get(number):
            stream.seconds = seconds
            if stream.call:
                stream.call.pass_time(seconds)

    def _tell_of(self, start: CallStart, event: EventBody) -> None:
        """For a call that has no stream."""
        talk = self._new_conversation(start, start.caller or CallerId())
        self.outputs.append((None, Tell(event, talk.facts(start.call, None))))

    def _start_call(self, stream: _StreamCalls, start: CallStart, seconds: float, now: float) -> None:
        outside, began = stream.outside, seconds - start.samples_ago / RATE
        call_id = start.call or str(uuid.uuid4())
        if not start.certain and began - stream.talked_until < PAUSE_SECONDS:
            outside.conversation.weighing.resume(began)
        else:
            outside.conversation, stream.sender = self._conversation_of(start, outside.side, now), start.sender
        stream.call = Call(call_id, outside.side, began, outside.conversation, self.rules, outside.give)
        stream.follow_privacy()  # before a dialog asks to listen
        stream.call.start(start)

    def _conversation_of(self, start: CallStart, side: str | None, now: float) -> Conversation:
        """Some dialplans give every call the same id, so that alone does not make two calls one."""
        for stream in self._streams.values():
            if (call := stream.call) and call.id == start.call and call.side != side:
                return call.conversation
        if (paused := self._paused.pop(start.sender or "", None)) and now - paused.at < PAUSE_SECONDS:
            paused.conversation.shift += paused.seconds + now - paused.at
            return paused.conversation
        heard = self._claim_caller(now)
        return self._new_conversation(start, start.caller or heard)

    def _new_conversation(self, start: CallStart, caller: CallerId) -> Conversation:
        standing = None if caller.waiting else self.rules.standing(caller)
        return Conversation(caller, standing=standing, called=start.called, pbx_id=start.pbx_id)

    def _end_call(self, stream: _StreamCalls, end: CallEnd) -> None:
        if call := stream.call:
            stream.call, stream.last_call, stream.talked_until = None, call, stream.seconds
            call.end(end, stream.seconds)

    def _call_at(self, stream: _StreamCalls, seconds: float) -> Call:
        """A tap's decoder may report the last phrase of a call just after the call was found to be over."""
        last = stream.last_call
        if last and last.ended is not None and seconds < last.ended:
            return last
        if stream.call:
            return stream.call
        if seconds - stream.talked_until >= PAUSE_SECONDS:
            stream.outside.conversation = Conversation()
        stream.talked_until = seconds
        return stream.outside

    def _claim_caller(self, now: float) -> CallerId:
        caller, self._caller = self._caller, CallerId()
        return caller if now - self._caller_at < CALLER_SECONDS else CallerId()
