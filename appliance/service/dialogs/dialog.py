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
    Placeholder,
    Prompts,
    is_recording,
    parts_of,
    pieces_for,
    read_recording,
)
from appliance.service.dialogs.script import Mistakes, Question, Script, State, read_script
from appliance.service.dialogs.synthesis import MAX_SAID_MINUTES, synthesise
from appliance.speech.grammars.built_in import saying
from appliance.speech.model import Model
from appliance.speech.multilingual.catalogue import code_of, name_of
from appliance.speech.recognition import GrammarPlan
from appliance.speech.stock_phrases import stock_phrases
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
    language = model.language_code or code_of(script.language or "")
    if script.language and code_of(script.language) != language:
        raise UserError(
            f"{path}: is written in {name_of(script.language)}, but the language here is {name_of(language)}"
        )
    check_flow(script, mistakes)
    with about(str(path)):
        answers = _all_answers(model, script, mistakes, budget)
        clips = _recordings(script, mistakes, budget)
    mistakes.refuse_any()
    texts = {text for state in script.states.values() for text in _texts(script, state, answers, language)}
    choosing = {name: each for name, each in answers.items() if each.alike}
    texts |= {text for name, each in choosing.items() for text in _choice_texts(script.states[name], each, language)}
    with about(str(path)):
        if sum(map(len, texts)) > MAX_SPOKEN_CHARACTERS:
            raise UserError(f"its prompts hold more than the limit of {MAX_SPOKEN_CHARACTERS} characters")
        for text, clip in synthesise(texts, script.voice or model.voice):
            budget.add_prompts([clips.setdefault(text, clip)])
    prompts = Prompts(clips | {saying.PAUSE: PAUSE}, language)
    for state in script.states.values():
        if prompts.seconds(state.spoken()) > MAX_SAID_MINUTES * 60:
            mistakes.add(state.name, f"its prompts are longer than the limit of {MAX_SAID_MINUTES} minutes")
    mistakes.refuse_any()
    plans = {name: _plan(script.states[name], each.plan) for name, each in answers.items() if each.plan}
    return Dialog(script, plans, prompts, answers, compile_choice(model) if choosing else None)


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


def _texts(script: Script, state: State, by_state: Mapping[str, Answers], language: str) -> Iterator[str]:
    for part in (part for prompt in state.spoken() if not is_recording(prompt) for part in parts_of(prompt)):
        if not isinstance(part, Placeholder):
            yield part
            continue
        question = script.states[part.state].question
        answers = list(question.keys.values())
        if given := by_state.get(part.state):
            answers += given.sayable[part.part]
            yield from (piece for kind in given.kinds if part.part == "value" for piece in pieces_for(kind, language))
        yield from _words(answers, language)


def _choice_texts(state: State, answers: Answers, language: str) -> Iterator[str]:
    prompts = state.question.choice_prompts(stock_phrases(language), MOST_CHOICES)
    yield from (part for prompt in prompts for part in parts_of(prompt) if isinstance(part, str))
    yield from _words(answers.alike.values(), language)


def _words(answers: Iterable[str], language: str) -> Iterator[str]:
    yield from stock_phrases(language).signs.values()
    yield from (word for answer in answers for word in answer.split() if not word.isdecimal())
