"""Takes one call through a dialog. It does no I/O and reads no clock: it is told what happens, and gives orders."""

from __future__ import annotations

from collections.abc import Callable
from typing import Protocol

from appliance.reporting.event_types import DialogEvent, EventBody
from appliance.service.dialogs.dialog import Dialog
from appliance.service.dialogs.prompts import GivenAnswer, filled_in
from appliance.service.dialogs.script import Action, Ending, Question
from appliance.speech.decoder import Plan
from appliance.speech.recognition import LONGEST_UTTERANCE_SECONDS, SpeechBegan, Utterance
from firmware_iface.audio import RATE, Samples
from firmware_iface.events import CallEnd, Key, Played

MAX_STEPS = 200  # states entered in one call, so that a radio left by the handset cannot hold the line
KEY_SECONDS = 3.0  # after a digit, for the next
GRACE_SECONDS = 3.0  # for news that is due, but may never come from a faulty board or a peer that stops sending
# The causes of a call's end that are none of the caller's doing.
_INTERRUPTIONS = ("stopped", "line removed", "worker failed", "fault", "connection lost", "PBX error", "timeout")


class Telephone(Protocol):
    def listen(self, plan: Plan | None) -> None: ...
    def play(self, prompt: Samples) -> None: ...
    def stop_playing(self) -> None: ...
    def hang_up(self) -> None: ...
    def report(self, event: EventBody) -> None: ...


class Manager:
    """`set_timer(seconds)` asks for one call of `time_is_up`, in place of any that was asked for before."""

    def __init__(self, dialog: Dialog, telephone: Telephone, set_timer: Callable[[float], None]) -> None:
        self.ending = Ending()  # once the outcome is certain
        self._over = False
        self._dialog, self._telephone, self._set_timer = dialog, telephone, set_timer
        self._state = dialog.script.states[dialog.script.start]
        self._answers: dict[str, GivenAnswer] = {}
        self._steps = self._tries = 0
        self._digits = ""
        self._outcome: str | None = None  # once it is certain, though last words may still be playing
        self._after_prompt: Callable[[], None] | None = None  # while one plays
        self._question: Question | None = None  # while an answer is welcome

    def start(self) -> None:
        self._act(Action(go=self._state.name))

    def take(self, event: object) -> None:
        if self._over or (isinstance(event, SpeechBegan | Utterance) and event.plan != self._state.name):
            return
        match event, self._question:
            case CallEnd(cause), _:
                self._interrupt_prompt()
                self._telephone.listen(None)  # on a tap, the stream goes on
                hung_up = cause not in _INTERRUPTIONS
                outcome = self._state.hang_up_outcome if hung_up else "interrupted"
                self._finish(self._outcome or outcome, hung_up=hung_up)
            case Played(), _ if self._after_prompt:
                self._prompt_is_over()
            case SpeechBegan(), Question() if not self._digits:
                self._interrupt_prompt()
                self._set_timer(LONGEST_UTTERANCE_SECONDS + GRACE_SECONDS)
            case Utterance(rejected=False) as heard, Question() as question if not self._digits:
                self._match(question, GivenAnswer(heard.value, heard.text))
            case Utterance(), Question() as question if not self._digits:
                self._fail(question, question.on_rejection)
            case Key(key), Question() as question if question.keys or question.digits:
                self._take_key(question, key)

    def time_is_up(self) -> None:
        if self._after_prompt:
            self._prompt_is_over()
        elif (question := self._question) and self._digits:
            self._end_digits(question)
        elif question:
            self._fail(question, question.on_silence)

    def _take_key(self, question: Question, key: str) -> None:
        self._interrupt_prompt()
        if question.digits and key.isdecimal():
            self._digits += key
            self._set_timer(KEY_SECONDS)
            if len(self._digits) == question.digits:
                self._end_digits(question)
        elif key == "#" and self._digits:
            self._end_digits(question)
        elif key in question.keys:
            self._match(question, GivenAnswer(question.keys[key], question.keys[key]))
        else:
            self._fail(question, question.on_rejection)

    def _end_digits(self, question: Question) -> None:
        """A digit on its own may be one of the state's keys, as in "or press 0"."""
        value = question.keys.get(self._digits, self._digits)
        self._match(question, GivenAnswer(value, value))

    def _match(self, question: Question, answer: GivenAnswer) -> None:
        self._answers[self._state.name] = answer
        action = question.on_value.get(answer.value.lower(), question.on_match)
        assert action, "check_values has seen to that"
        self._act(action)

    def _fail(self, question: Question, action: Action) -> None:
        self._tries += 1
        asks_again = not (action.go or action.outcome)
        self._act(question.on_give_up if asks_again and self._tries >= question.tries else action)

    def _act(self, action: Action) -> None:
        """All that is to be said before the next question goes out as one prompt, so that it has no gaps."""
        self._interrupt_prompt()
        self._question, self._digits = None, ""
        said = list(action.say)
        while not action.outcome:
            if action.go:
                self._state, self._tries, self._steps = self._dialog.script.states[action.go], 0, self._steps + 1
            if self._steps > MAX_STEPS:
                self._end(said, "too_long")
                return
            said += self._state.prompt
            if isinstance(self._state.then, Question):
                self._ask(self._state.then, said)
                return
            action = self._state.then
        self.ending = action
        self._end(said, action.outcome)

    def _ask(self, question: Question, said: list[str]) -> None:
        def listen() -> None:
            self._question = question
            self._telephone.listen(self._dialog.plans.get(self._state.name))

        def wait() -> None:
            if not question.barge_in:
                listen()
            self._set_timer(question.silence_seconds)

        if question.barge_in:
            listen()
        else:
            self._telephone.listen(None)
        self._play(said, wait)

    def _end(self, said: list[str], outcome: str) -> None:
        def hang_up() -> None:
            self._finish(outcome, hung_up=False)
            self._telephone.hang_up()

        self._outcome = outcome
        self._telephone.listen(None)
        self._play(said, hang_up)

    def _play(self, said: list[str], then: Callable[[], None]) -> None:
        prompt = self._dialog.prompts.render(said, self._answers)
        if not len(prompt):
            then()
            return
        self._after_prompt = then
        self._telephone.play(prompt)
        self._set_timer(len(prompt) / RATE + GRACE_SECONDS)

    def _prompt_is_over(self) -> None:
        then, self._after_prompt = self._after_prompt, None
        assert then
        then()

    def _interrupt_prompt(self) -> None:
        if self._after_prompt:
            self._after_prompt = None
            self._telephone.stop_playing()

    def _finish(self, outcome: str, *, hung_up: bool) -> None:
        self._over, self._question, self._after_prompt = True, None, None
        answers = {name: answer.value for name, answer in self._answers.items()}
        name, transfer = self._dialog.script.path.stem, self.ending.transfer
        transfer = filled_in(transfer, self._answers) if transfer and not hung_up else None
        self._telephone.report(DialogEvent(name, outcome, self._state.name, answers, hung_up, transfer))
