"""Compiles a dialog file: its networks and its audio are made before any call, and shared by all."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from appliance.errors import UserError
from appliance.service.budget import Budget
from appliance.service.config.tables import about
from appliance.service.dialogs.flow import check_flow, check_values
from appliance.service.dialogs.prompts import SIGNS, Placeholder, Prompts, is_recording, parts_of, read_recording
from appliance.service.dialogs.script import Mistakes, Question, Script, State, read_script
from appliance.service.dialogs.synthesis import MAX_SAID_MINUTES, synthesise
from appliance.speech.grammars.grammar import phrase_rule, read_grammar
from appliance.speech.grammars.marks import Kind, value_of
from appliance.speech.grammars.rules import Origin
from appliance.speech.grammars.sentences import can_end_untagged, sentences
from appliance.speech.model import Model
from appliance.speech.recognition import GrammarPlan, compile_grammar
from firmware_iface.audio import Samples

MAX_SPOKEN_CHARACTERS = 200_000


@dataclass(frozen=True, eq=False)
class Dialog:
    script: Script
    plans: Mapping[str, GrammarPlan]  # by state; none for one that takes only keys
    prompts: Prompts

    @property
    def takes_keys(self) -> bool:
        questions = (state.then for state in self.script.states.values() if isinstance(state.then, Question))
        return any(question.keys or question.digits for question in questions)

    @property
    def remembers(self) -> bool:
        return any(
            action.remember for state in self.script.states.values() for action in state.matches + state.unanswered
        )


class _Answers(NamedTuple):
    """All that is needed of a question's grammar, which is far larger."""

    plan: GrammarPlan
    values: set[str] | None  # None where they are too many to list
    can_end_untagged: bool


def compile_dialog(model: Model, path: Path, budget: Budget | None = None) -> Dialog:
    """The UserError has a line for each mistake."""
    script, mistakes, budget = read_script(path), Mistakes(path), budget or Budget()
    check_flow(script, mistakes)
    with about(str(path)):
        answers = _all_answers(model, script, mistakes, budget)
        clips = _recordings(script, mistakes, budget)
    mistakes.refuse_any()
    texts = {text for state in script.states.values() for text in _texts(script, state, answers)}
    with about(str(path)):
        if sum(map(len, texts)) > MAX_SPOKEN_CHARACTERS:
            raise UserError(f"its prompts hold more than the limit of {MAX_SPOKEN_CHARACTERS} characters")
        for text, clip in synthesise(texts, script.voice):
            budget.add_prompts([clips.setdefault(text, clip)])
    prompts = Prompts(clips)
    for state in script.states.values():
        if prompts.seconds(state.spoken()) > MAX_SAID_MINUTES * 60:
            mistakes.add(state.name, f"its prompts are longer than the limit of {MAX_SAID_MINUTES} minutes")
    mistakes.refuse_any()
    return Dialog(script, {name: _plan(script.states[name], each.plan) for name, each in answers.items()}, prompts)


def _all_answers(model: Model, script: Script, mistakes: Mistakes, budget: Budget) -> dict[str, _Answers]:
    """By state. Questions that take the same answers share one network."""
    shared: dict[object, _Answers | None] = {}
    by_state = {}
    for name, state in script.states.items():
        if not isinstance(question := state.then, Question):
            continue
        key = (question.grammars, tuple(question.phrases.items()), tuple(question.keywords.items()))
        try:
            answers = shared[key] = shared[key] if key in shared else _answers(model, question, script.path.parent)
        except UserError as error:
            mistakes.add(name, error)
            continue
        spoken = answers.values if answers else set()
        check_values(state, None if spoken is None or question.digits else {*spoken, *question.keys.values()}, mistakes)
        if answers:
            budget.add_plan(answers.plan)
            by_state[name] = answers
    return by_state


def _answers(model: Model, question: Question, folder: Path) -> _Answers | None:
    rules = [phrase_rule(question.phrases, Origin("phrases"))] if question.phrases else []
    if question.keywords:
        rules.append(phrase_rule(question.keywords, Origin("keywords"), among_other_words=True))
    if not (rules or question.grammars):
        return None
    grammar = read_grammar(model, question.grammars, folder, rules)
    values = None if (paths := sentences(grammar)) is None else set(map(value_of, paths))
    return _Answers(compile_grammar(model, grammar, live=True), values, can_end_untagged(grammar))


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


def _texts(script: Script, state: State, by_state: Mapping[str, _Answers]) -> Iterator[str]:
    for part in (part for prompt in state.spoken() if not is_recording(prompt) for part in parts_of(prompt)):
        if not isinstance(part, Placeholder):
            yield part
            continue
        question = script.states[part.state].question
        answers = [*question.keys.values(), *SIGNS.values()]
        if spoken := by_state.get(part.state):
            kinds = {Kind.TAG} if part.part == "value" else set()
            if part.part == "text" or spoken.can_end_untagged:
                kinds.add(Kind.WORD)
            answers += [mark.text for mark in spoken.plan.marks if mark.kind in kinds]
        yield from (
            word for answer in answers for word in answer.split() if word in SIGNS.values() or not word.isdecimal()
        )
