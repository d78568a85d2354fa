"""Compiles a dialog file: its networks and its audio are made before any call, and shared by all."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from appliance.errors import UserError
from appliance.service.budget import Budget
from appliance.service.config.tables import about
from appliance.service.dialogs.answers import MOST_CHOICES, Answers, compile_answers, compile_choice
from appliance.service.dialogs.flow import check_flow, check_values
from appliance.service.dialogs.prompts import (
    PAUSE,
    SIGNS,
    Placeholder,
    Prompts,
    choice_prompt,
    is_recording,
    parts_of,
    read_recording,
)
from appliance.service.dialogs.script import Mistakes, Question, Script, State, read_script
from appliance.service.dialogs.synthesis import MAX_SAID_MINUTES, synthesise
from appliance.speech.grammars.built_in import saying
from appliance.speech.model import Model
from appliance.speech.recognition import GrammarPlan
from firmware_iface.audio import Samples

MAX_SPOKEN_CHARACTERS = 200_000


@dataclass(frozen=True, eq=False)
class Dialog:
    script: Script
    plans: Mapping[str, GrammarPlan]  # by state; none for one that takes only keys
    prompts: Prompts
    answers: Mapping[str, Answers]  # by state
    choice: GrammarPlan | None  # where it may have to ask "which one?"

    @property
    def warnings(self) -> list[str]:
        by_warning = {warning: name for name, each in reversed([*self.answers.items()]) for warning in each.warnings}
        return [f"{self.script.path}: state {name!r}: {warning}" for warning, name in by_warning.items()]

    @property
    def takes_keys(self) -> bool:
        questions = (state.then for state in self.script.states.values() if isinstance(state.then, Question))
        keyed = any(each.keyed or each.alike for each in self.answers.values())
        return keyed or any(question.keys or question.digits for question in questions)

    @property
    def remembers(self) -> bool:
        return any(
            action.remember for state in self.script.states.values() for action in state.matches + state.unanswered
        )


def compile_dialog(model: Model, path: Path, budget: Budget | None = None) -> Dialog:
    """The UserError has a line for each mistake."""
    script, mistakes, budget = read_script(path), Mistakes(path), budget or Budget()
    check_flow(script, mistakes)
    with about(str(path)):
        answers = _all_answers(model, script, mistakes, budget)
        clips = _recordings(script, mistakes, budget)
    mistakes.refuse_any()
    texts = {text for state in script.states.values() for text in _texts(script, state, answers)}
    texts |= {text for name, each in answers.items() if each.alike for text in _choice_texts(script.states[name], each)}
    with about(str(path)):
        if sum(map(len, texts)) > MAX_SPOKEN_CHARACTERS:
            raise UserError(f"its prompts hold more than the limit of {MAX_SPOKEN_CHARACTERS} characters")
        for text, clip in synthesise(texts, script.voice):
            budget.add_prompts([clips.setdefault(text, clip)])
    prompts = Prompts(clips | {saying.PAUSE: PAUSE})
    for state in script.states.values():
        if prompts.seconds(state.spoken()) > MAX_SAID_MINUTES * 60:
            mistakes.add(state.name, f"its prompts are longer than the limit of {MAX_SAID_MINUTES} minutes")
    mistakes.refuse_any()
    plans = {name: _plan(script.states[name], each.plan) for name, each in answers.items() if each.plan}
    can_choose = model.language_code == "en" and not model.own_phrases and any(each.alike for each in answers.values())
    return Dialog(script, plans, prompts, answers, compile_choice(model) if can_choose else None)


def _all_answers(model: Model, script: Script, mistakes: Mistakes, budget: Budget) -> dict[str, Answers]:
    """By state. Questions that take the same answers share one network."""
    shared: dict[object, Answers | None] = {}
    by_state = {}
    for name, state in script.states.items():
        if not isinstance(question := state.then, Question):
            continue
        key = (question.grammars, tuple(question.phrases.items()), tuple(question.keywords.items()))
        try:
            answers = shared[key] = (
                shared[key] if key in shared else compile_answers(model, question, script.path.parent)
            )
        except UserError as error:
            mistakes.add(name, error)
            continue
        spoken = answers.values if answers else set()
        check_values(state, None if spoken is None or question.digits else {*spoken, *question.keys.values()}, mistakes)
        if answers:
            budget.add_plan(answers.plan)
            by_state[name] = answers
    return by_state


def _plan(state: State, shared: GrammarPlan) -> GrammarPlan:
    return replace(shared, rejection=state.question.rejection, threshold=state.question.threshold, name=state.name)


def _recordings(script: Script, mistakes: Mistakes, budget: Budget) -> dict[str, Samples]:
    recordings: dict[str, Samples] = {}
    for state in script.states.values():
        for name in filter(is_recording, state.spoken()):
            try:
                recordings[name] = recordings[name] if name in recordings else read_recording(script.path.parent / name)
            except UserError as error:
                mistakes.add(state.name, error)
            else:
                budget.add_prompts([recordings[name]])
    return recordings


def _texts(script: Script, state: State, by_state: Mapping[str, Answers]) -> Iterator[str]:
    for part in (part for prompt in state.spoken() if not is_recording(prompt) for part in parts_of(prompt)):
        if not isinstance(part, Placeholder):
            yield part
            continue
        question = script.states[part.state].question
        answers = [*question.keys.values(), *SIGNS.values()]
        if given := by_state.get(part.state):
            answers += given.sayable[part.part]
            yield from (piece for kind in given.kinds if part.part == "value" for piece in saying.PIECES.get(kind, ()))
        yield from _words(answers)


def _choice_texts(state: State, answers: Answers) -> Iterator[str]:
    prompts = [state.question.which_one, *map(choice_prompt, range(1, MOST_CHOICES + 1))]
    yield from (part for prompt in prompts for part in parts_of(prompt) if isinstance(part, str))
    yield from _words([*answers.alike.values(), *SIGNS.values()])


def _words(answers: Iterable[str]) -> Iterator[str]:
    return (word for answer in answers for word in answer.split() if word in SIGNS.values() or not word.isdecimal())
