"""Takes one call through a dialog. It does no I/O and reads no clock: it is told what happens, and gives orders."""

from __future__ import annotations

from collections.abc import Callable
from typing import Protocol

from appliance.errors import UserError
from appliance.reporting.event_types import DialogEvent, EventBody, script_fault
from appliance.service.calls.outputs import GRACE_SECONDS
from appliance.service.dialogs.answers import WHICH_ONE
from appliance.service.dialogs.dialog import Dialog
from appliance.service.dialogs.prompts import filled_in
from appliance.service.dialogs.script import Action, Ending, Question
from appliance.speech.decoder import Plan
from appliance.speech.grammars.meaning import Meaning, as_text, keyed_meaning
from appliance.speech.recognition import LONGEST_UTTERANCE_SECONDS
from appliance.speech.stock_phrases import stock_phrases
from appliance.speech.utterance import SpeechBegan, Utterance
from firmware_iface.audio import RATE, Samples
from firmware_iface.events import CallEnd, Key, Played

MAX_STEPS = 200  # states entered in one call, so that a radio left by the handset cannot hold the line
KEY_SECONDS = 3.0  # after a digit, for the next
_RIVAL_SHARE = 0.25  # of the best answer's confidence, from which one that sounds alike is offered too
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
        self._answers: dict[str, Meaning] = {}
        self._choices: dict[str, Meaning] = {}  # by key, while it asks "which one?"
        self._ended_by_length = False  # the last keyed answer did, so its # may be still to come
        self._steps = self._tries = 0
        self._digits = ""
        self._outcome: str | None = None  # once it is certain, though last words may still be playing
        self._after_prompt: Callable[[], None] | None = None  # while one plays
        self._question: Question | None = None  # while an answer is welcome

    def start(self) -> None:
        self._act(Action(go=self._state.name))

    def take(self, event: object) -> None:
        plan = WHICH_ONE if self._choices else self._state.name
        if self._over or (isinstance(event, SpeechBegan | Utterance) and event.plan != plan):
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
            case Utterance() as heard, Question() as question if not self._digits:
                self._take_speech(question, heard)
            case Key(key), question:
                late, self._ended_by_length = self._ended_by_length and key == "#", False
                if question and not late:
                    self._take_key(question, key)

    def time_is_up(self) -> None:
        if self._after_prompt:
            self._prompt_is_over()
        elif (question := self._question) and self._digits:
            self._end_digits(question)
        elif question:
            self._fail(question, question.on_silence)

    def _take_speech(self, question: Question, heard: Utterance) -> None:
        if self._choices:
            self._match(question, None if heard.rejected else self._choices.get(heard.value))
        elif not self._ask_which(question, heard):
            answer = None if heard.rejected else Meaning(heard.value, heard.text, heard.kind)
            self._match(question, answer, sure=heard.confidence >= question.sure)

    def _ask_which(self, question: Question, heard: Utterance) -> bool:
        """If the caller surely said one of several answers that sound alike."""
        alike = self._dialog.answers[self._state.name].alike
        near = [each for each in heard.alternatives if each.confidence >= _RIVAL_SHARE * heard.confidence]
        rivals = [each for each in near if as_text(each.value) in alike]
        together = heard.confidence + sum(each.confidence for each in rivals)
        if not (rivals and as_text(heard.value) in alike and together >= question.threshold):
            return False
        answers = [Meaning(heard.value, heard.text), *(Meaning(each.value, each.text) for each in rivals)]
        answers.sort(key=lambda each: as_text(each.value))
        self._interrupt_prompt()
        self._question, self._choices = None, {str(number): each for number, each in enumerate(answers, 1)}
        self._ask(question, question.choice_prompts(stock_phrases(self._dialog.prompts.language), len(answers)))
        return True

    def _take_key(self, question: Question, key: str) -> None:
        answers = self._dialog.answers.get(self._state.name)
        keyed = answers.keyed if answers and not question.digits else None
        if not (self._choices or keyed or question.keys or question.digits):
            return
        self._interrupt_prompt()
        followed = keyed.follow(self._digits + key) if keyed and (self._digits or key not in question.keys) else None
        if self._choices:
            self._match(question, self._choices.get(key))
        elif (question.digits and key.isdecimal()) or (followed and (followed.marks or followed.can_go_on)):
            self._digits += key
            self._set_timer(KEY_SECONDS)
            if len(self._digits) == question.digits or (followed and not followed.can_go_on):
                self._ended_by_length = len(self._digits) > 1 and key != "#"
                self._end_digits(question)
        elif key == "#" and self._digits:
            self._end_digits(question)
        else:
            value = None if keyed and self._digits and key.isdecimal() else question.keys.get(key)
            self._match(question, None if value is None else Meaning(value, value))

    def _end_digits(self, question: Question) -> None:
        """A digit on its own may be one of the state's keys, as in "or press 0"."""
        if not question.digits:
            self._match(question, self._keyed_answer())
        elif self._digits in question.keys or len(self._digits) >= question.min_digits:
            value = question.keys.get(self._digits, self._digits)
            self._match(question, Meaning(value, value))
        else:
            self._match(question, None)

    def _keyed_answer(self) -> Meaning | None:
        answers = self._dialog.answers[self._state.name]
        marks = answers.keyed and answers.keyed.follow(self._digits).marks
        try:
            return keyed_meaning(marks, answers.scripts) if marks else None
        except UserError as error:
            for event in script_fault(str(error)):
                self._telephone.report(event)
            return None

    def _match(self, question: Question, answer: Meaning | None, *, sure: bool = True) -> None:
        action = answer and question.on_value.get(as_text(answer.value).lower(), question.on_match)
        if not (answer and action):  # only a script can give a value that check_values has not seen
            self._fail(question, question.on_rejection)
            return
        self._answers[self._state.name] = answer
        self._act(action if sure else question.on_unsure or action)

    def _fail(self, question: Question, action: Action) -> None:
        self._tries += 1
        asks_again = not (action.go or action.outcome)
        self._act(question.on_give_up if asks_again and self._tries >= question.tries else action)

    def _act(self, action: Action) -> None:
        """All that is to be said before the next question goes out as one prompt, so that it has no gaps."""
        self._interrupt_prompt()
        self._question, self._digits, self._choices = None, "", {}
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
            self._telephone.listen(self._dialog.choice if self._choices else self._dialog.plans.get(self._state.name))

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
        alike = self._dialog.answers[self._state.name].alike if self._choices else {}
        choices = {key: each._replace(text=alike[as_text(each.value)]) for key, each in self._choices.items()}
        prompt = self._dialog.prompts.render(said, choices or self._answers)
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
        words = {name: answer.text for name, answer in self._answers.items()}
        name, transfer = self._dialog.script.path.stem, self.ending.transfer
        transfer = filled_in(transfer, self._answers) if transfer and not hung_up else None
        self._telephone.report(DialogEvent(name, outcome, self._state.name, answers, hung_up, transfer, words))
