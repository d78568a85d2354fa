"""One call on one stream: it is told what happens, and gives events and commands."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from appliance.lists.weighing import Alert, Weighing
from appliance.reporting.event_types import (
    AlertEvent,
    CallEndEvent,
    CallerIdEvent,
    CallFacts,
    CallStartEvent,
    DtmfEvent,
    EventBody,
    GapEvent,
    PhraseEvent,
    RingEvent,
    ToneEvent,
    UtteranceEvent,
)
from appliance.service.calls.outputs import HangUp, Listen, Output, Play, SetTimer, StopPlaying, Tell, TimeIsUp
from appliance.service.dialogs.manager import Manager
from appliance.service.listening import Listening
from appliance.speech.decoder import Plan, Shed
from appliance.speech.recognition import Utterance
from appliance.speech.spotting import Hit
from firmware_iface.audio import RATE, Samples
from firmware_iface.events import CallEnd, CallerId, CallStart, Gap, Key, Ring, Tone

_JOINED_LATE_SECONDS = 2.0  # of a call that was joined so late, as after a restart, nobody knows what was not said


@dataclass
class Rules:
    """What the config says of a line's calls now."""

    listening: Listening
    dtmf: bool


@dataclass(eq=False)
class Conversation:
    """What calls share that are really one: the two sides of a PBX's call, or the stretches between a tap's pauses."""

    caller: CallerId = field(default_factory=CallerId)
    weighing: Weighing = field(default_factory=Weighing)
    shift: float = 0.0  # from the seconds of its present streams to those of its first, in which it is weighed


@dataclass(eq=False)
class Call:
    id: str | None  # None for the stretch between two calls on a tap
    side: str | None
    began: float  # in seconds of the stream, like all times that it is given
    conversation: Conversation
    rules: Rules
    give: Callable[[Output], None]
    ended: float | None = None
    _dialog: Manager | None = None

    def start(self, start: CallStart) -> None:
        self.report(CallStartEvent(start.cause, start.inferred))
        if dialog := self.rules.listening.dialog:  # the call keeps this one, whatever happens to the config
            self._dialog = Manager(dialog, self, lambda seconds: self.give(SetTimer(seconds)))
            self._dialog.start()

    def take(self, event: object, seconds: float, store_clip: Callable[[], Path] | None = None) -> None:
        match event:
            case Hit():
                self._hear(event, store_clip)
            case Utterance():
                span = self._span(event.start, event.end)
                self.report(UtteranceEvent(event.text, event.value, event.confidence, event.rejected, *span))
            case Gap(samples, cause):
                self.report(GapEvent(*self._span(seconds, seconds + samples / RATE), cause))
            case Shed(start, end):
                self.report(GapEvent(*self._span(start, end), "overload"))
            case Key(key) if self.rules.dtmf:
                self.report(DtmfEvent(key))
            case Tone(name):
                self.report(ToneEvent(name))
            case Ring(count):
                self.report(RingEvent(count))
            case CallerId():
                if not event.waiting:
                    self.conversation.caller = event
                self.report(CallerIdEvent(**asdict(event)))
        if self._dialog and isinstance(event, TimeIsUp):
            self._dialog.time_is_up()
        elif self._dialog:
            self._dialog.take(event)

    def pass_time(self, seconds: float, ended: bool = False) -> None:
        if self.began > -_JOINED_LATE_SECONDS:
            weighing, shift, lists = self.conversation.weighing, self.conversation.shift, self.rules.listening.lists
            self._alert(weighing.pass_time(self.began + shift, seconds + shift, self.side, lists, ended))

    def end(self, end: CallEnd, seconds: float) -> None:
        self.pass_time(seconds, ended=True)
        if self._dialog:  # its outcome is told before the call's end
            self._dialog.take(end)
        self.ended, self._dialog = seconds, None
        self.report(CallEndEvent(end.cause, end.inferred, round(seconds - self.began, 2)))

    def report(self, event: EventBody) -> None:
        caller = self.conversation.caller if self.id else CallerId()
        self.give(Tell(event, CallFacts(self.id, self.side, caller.number or caller.name, caller.name)))

    def listen(self, plan: Plan | None) -> None:
        self.give(Listen(plan))

    def play(self, prompt: Samples) -> None:
        self.give(Play(prompt))

    def stop_playing(self) -> None:
        self.give(StopPlaying())

    def hang_up(self) -> None:
        self.give(HangUp())

    def _hear(self, hit: Hit, store_clip: Callable[[], Path] | None) -> None:
        if self.rules.listening.is_too_weak(hit):
            return
        shift = self.conversation.shift
        shifted = replace(hit, start=hit.start + shift, end=hit.end + shift)
        verdict = self.conversation.weighing.hear(shifted, self.side, self.rules.listening.lists, self.began + shift)
        if verdict.report:
            span, clip = self._span(hit.start, hit.end), str(store_clip()) if store_clip else None
            self.report(PhraseEvent(hit.phrase, hit.confidence, *span, clip, heard=hit.wording))
        self._alert(verdict.alerts)

    def _alert(self, alerts: Iterable[Alert]) -> None:
        for alert in alerts:
            span = self._span(alert.start - self.conversation.shift, alert.end - self.conversation.shift)
            self.report(AlertEvent(alert.list, alert.phrases, *span, heard=alert.wordings, reasons=alert.reasons))

    def _span(self, start: float, end: float) -> tuple[float, float]:
        return round(max(start - self.began, 0), 2), round(max(end - self.began, 0), 2)
