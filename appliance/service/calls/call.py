"""One call on one stream: it is told what happens, and gives events and commands."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass, field, replace
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING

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
    MessageEvent,
    PhraseEvent,
    RingEvent,
    ToneEvent,
    UtteranceEvent,
    script_fault,
)
from appliance.service.alert_actions import AlertAction
from appliance.service.calls.outputs import (
    GRACE_SECONDS,
    Announce,
    HangUp,
    Output,
    Play,
    Recorded,
    Remember,
    SetTimer,
    SwitchPin,
    Tell,
    TimeIsUp,
)
from appliance.service.listening import Listening
from appliance.speech.decoder import Shed
from appliance.speech.spotting import Hit
from appliance.speech.utterance import Utterance
from firmware_iface.audio import RATE
from firmware_iface.behaviour import Ability
from firmware_iface.events import Answered, CallEnd, CallerId, CallStart, Gap, Key, Played, Ring, Standing, Tone

if TYPE_CHECKING:
    from appliance.service.calls.dialog_run import DialogRun
    from appliance.service.dialogs.dialog import Dialog

CALLER_SECONDS = 15  # a caller ID is for the call that starts within this time of it, or of a later ring
_JOINED_LATE_SECONDS = 2.0  # of a call that was joined so late, as after a restart, nobody knows what was not said


@dataclass
class Rules:
    """What the config says of a line's calls now."""

    listening: Listening
    dtmf: bool
    can: Ability = Ability.NOTHING
    remembers: Callable[[str], bool] = lambda _: False

    def standing(self, caller: CallerId | None) -> Standing | None:
        if not (caller and caller.number):
            return None
        listed = self.listening.callers.standing(caller.number) if self.listening.callers else None
        return listed or (Standing.REMEMBERED if self.remembers(caller.number) else None)


@dataclass(eq=False)
class Conversation:
    """What calls share that are really one: the two sides of a PBX's call, or the stretches between a tap's pauses."""

    caller: CallerId = field(default_factory=CallerId)
    weighing: Weighing = field(default_factory=Weighing)
    shift: float = 0.0  # from the seconds of its present streams to those of its first, in which it is weighed
    standing: Standing | None = None
    called: str | None = None
    pbx_id: str | None = None
    has_spoken: bool = False
    calls: list[Call] = field(default_factory=list)  # that are under way

    @property
    def is_private(self) -> bool:
        return self.standing is Standing.KNOWN

    def facts(self, call: str | None, side: str | None) -> CallFacts:
        caller, standing = self.caller, self.standing.value if self.standing else None
        return CallFacts(call, side, caller.number or caller.name, caller.name, standing, self.called, self.pbx_id)


@dataclass(eq=False)
class Call:
    id: str | None  # None for the stretch between two calls on a tap
    side: str | None
    began: float  # in seconds of the stream, like all times that it is given
    conversation: Conversation
    rules: Rules
    give: Callable[[Output], None]
    ended: float | None = None
    _dialog: DialogRun | None = None
    _overheard: bool = False
    _answered_after: float = 0.0  # seconds of early media
    _saying_goodbye: bool = False

    def start(self, start: CallStart) -> None:
        self.conversation.calls.append(self)
        self._overheard, self._answered_after = start.overheard, inf if start.early else 0.0
        self.report(CallStartEvent(start.cause, start.inferred))
        if not self._sort_caller() and not self._overheard and (dialog := self.rules.listening.dialog):
            self._run(dialog, hangs_up=True)

    def take(self, event: object, seconds: float, store_clip: Callable[[], Path] | None = None) -> None:
        match event:
            case Hit() | Utterance() | Key() if self.conversation.is_private:
                return
            case Recorded(length) if store_clip:
                self.report(MessageEvent(str(store_clip()), round(length, 2)))
            case Played() | TimeIsUp() if self._saying_goodbye:
                self._hang_up("alert")
            case Hit():
                self._hear(event, store_clip)
            case Utterance():
                event = self._hear_utterance(event)
            case Gap(samples, cause):
                self.report(GapEvent(*self._span(seconds, seconds + samples / RATE), cause))
            case Shed(start, end):
                self.report(GapEvent(*self._span(start, end), "overload"))
            case Key(key) if self.rules.dtmf:
                self.report(DtmfEvent(key))
            case Answered():
                self._answered_after = seconds - self.began
            case Tone(name):
                self.report(ToneEvent(name))
            case Ring(count):
                self.report(RingEvent(count))
            case CallerId():
                self._identify(event, seconds)
        if self._dialog:
            self._dialog.take(event)

    def pass_time(self, seconds: float, ended: bool = False) -> None:
        if self.began > -_JOINED_LATE_SECONDS and not self.conversation.is_private:
            weighing, shift, lists = self.conversation.weighing, self.conversation.shift, self.rules.listening.lists
            answered = self.began + self._answered_after
            self._alert(weighing.pass_time(answered + shift, seconds + shift, self.side, lists, ended))

    def end(self, end: CallEnd, seconds: float) -> None:
        self.conversation.calls.remove(self)
        self.pass_time(seconds, ended=True)
        self._stop_dialog(end)  # its outcome is told before the call's end
        self.ended = seconds
        self.report(CallEndEvent(end.cause, end.inferred, round(seconds - self.began, 2)))

    def report(self, event: EventBody) -> None:
        self.give(Tell(event, self.conversation.facts(self.id, self.side) if self.id else CallFacts(side=self.side)))

    def _identify(self, caller: CallerId, seconds: float) -> None:
        """Only a call's own caller ID earns trust. A later one is call waiting's, or is played by the caller."""
        talk = self.conversation
        repeats_standing = talk.standing and caller.number == talk.caller.number
        if is_news := not (caller.waiting or talk.pbx_id or repeats_standing):
            is_first = not (talk.caller.number or talk.caller.withheld)
            is_own = is_first and not talk.has_spoken and seconds - self.began < CALLER_SECONDS
            talk.caller, talk.standing = caller, self.rules.standing(caller) if is_own else None
        self.report(CallerIdEvent(**asdict(caller)))
        if is_news and self._sort_caller():
            self._stop_dialog(CallEnd("stopped"))

    def _sort_caller(self) -> bool:
        """Says whether the caller is spared the line's dialog. One that the box was to answer goes back to the PBX."""
        standing = self.conversation.standing
        is_answered = self.rules.listening.dialog and not self._overheard
        if standing and Ability.HANG_UP in self.rules.can and (standing is Standing.BLOCKED or is_answered):
            self._hang_up(standing.value)
            return True
        return standing in (Standing.KNOWN, Standing.REMEMBERED)

    def _run(self, dialog: Dialog, *, hangs_up: bool) -> None:
        """The call keeps this dialog, whatever happens to the config."""
        from appliance.service.calls.dialog_run import DialogRun  # only a line with a dialog needs it

        self._dialog = DialogRun(dialog, self.give, self.report, self._remember, hangs_up=hangs_up)
        self._dialog.start()

    def _stop_dialog(self, end: CallEnd) -> None:
        dialog, self._dialog = self._dialog, None
        if dialog:
            dialog.take(end)

    def _remember(self) -> None:
        if number := self.conversation.caller.number:
            self.give(Remember(number))

    def _hang_up(self, outcome: str) -> None:
        self._saying_goodbye = False
        self.give(HangUp({"OUTCOME": outcome}))

    def _hear_utterance(self, unread: Utterance) -> Utterance:
        """Returns it with its value."""
        from appliance.speech.recognition import interpreted  # only a line with a grammar needs it

        heard = interpreted(unread)
        span, others = self._span(heard.start, heard.end), tuple(each.as_json() for each in heard.alternatives)
        self.report(UtteranceEvent(heard.text, heard.value, heard.confidence, heard.rejected, *span, others))
        for event in script_fault(heard.fault) if heard.fault else ():
            self.report(event)
        return heard

    def _hear(self, hit: Hit, store_clip: Callable[[], Path] | None) -> None:
        if self.rules.listening.thresholds.is_too_weak(hit):
            return
        shift, self.conversation.has_spoken = self.conversation.shift, True
        shifted = replace(hit, start=hit.start + shift, end=hit.end + shift)
        verdict = self.conversation.weighing.hear(shifted, self.side, self.rules.listening.lists, self.began + shift)
        if verdict.report:
            span, clip = self._span(hit.start, hit.end), str(store_clip()) if store_clip else None
            self.report(PhraseEvent(hit.phrase, hit.confidence, *span, clip, heard=hit.wording))
        self._alert(verdict.alerts)

    def _alert(self, alerts: Iterable[Alert]) -> None:
        for alert in alerts:
            span = self._span(alert.start - self.conversation.shift, alert.end - self.conversation.shift)
            actions = (action for action in self.rules.listening.actions if action.settings.list == alert.list)
            done = tuple(dict.fromkeys(name for action in actions for name in self._act(action)))
            self.report(
                AlertEvent(alert.list, alert.phrases, *span, heard=alert.wordings, reasons=alert.reasons, actions=done)
            )

    def _act(self, action: AlertAction) -> Iterator[str]:
        """Gives the name of each thing that it sets off."""
        settings = action.settings
        if action.in_room is not None:
            self.give(Announce(settings.speaker, action.in_room))
            yield "announce"
        if pin := settings.gpio:
            self.give(SwitchPin(pin, settings.pin_seconds))
            yield "pin"
        # Both parties hear what is played on the caller's side, and only the callee what is played on the other.
        sides = {call.side == "callee": call for call in self.conversation.calls}
        call = sides.get(True) if settings.whisper else sides.get(False) or sides.get(True)
        if call and settings.acts_in_call and not call._saying_goodbye:
            call._act_in_call(action)
            yield from (name for name in ("say", "whisper", "dialog", "hang_up") if getattr(settings, name))

    def _act_in_call(self, action: AlertAction) -> None:
        """Where the box has answered with a dialog, nobody else is there to go on with the call."""
        hangs_up = action.settings.hang_up or bool(self.rules.listening.dialog and not self._overheard)
        self._stop_dialog(CallEnd("stopped"))
        if action.dialog:
            self._run(action.dialog, hangs_up=hangs_up)
        elif action.in_call is None:
            self._hang_up("alert")
        else:
            self._saying_goodbye = hangs_up
            self.give(Play(action.in_call))
            self.give(SetTimer(len(action.in_call) / RATE + GRACE_SECONDS))

    def _span(self, start: float, end: float) -> tuple[float, float]:
        return round(max(start - self.began, 0), 2), round(max(end - self.began, 0), 2)
