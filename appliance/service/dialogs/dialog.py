"""Compiles a dialog file: its networks and its audio are made before any call, and shared by all."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from appliance.errors import UserError
from appliance.service.dialogs.flow import check_flow, check_values
from appliance.service.dialogs.prompts import SIGNS, Placeholder, Prompts, is_recording, parts_of, read_recording
from appliance.service.dialogs.script import Mistakes, Question, Script, State, read_script
from appliance.service.dialogs.synthesis import synthesise
from appliance.speech.grammars.grammar import Grammar, phrase_rule, read_grammar
from appliance.speech.grammars.marks import Kind, value_of
from appliance.speech.grammars.rules import Place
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


def compile_dialog(model: Model, path: Path) -> Dialog:
    """The UserError has a line for each mistake."""
    script, mistakes = read_script(path), Mistakes(path)
    check_flow(script, mistakes)
    grammars: dict[str, Grammar] = {}
    for name, state in script.states.items():
        if isinstance(question := state.then, Question):
            try:
                if grammar := _grammar(model, question, path.parent):
                    grammars[name] = grammar
            except UserError as error:
                mistakes.add(name, error)
            else:
                check_values(state, _possible_values(question, grammar), mistakes)
    recordings = _recordings(script, mistakes)
    mistakes.refuse_any()
    texts = {text for state in script.states.values() for text in _texts(script, state, grammars)}
    try:
        if sum(map(len, texts)) > MAX_SPOKEN_CHARACTERS:
            raise UserError(f"its prompts hold more than the limit of {MAX_SPOKEN_CHARACTERS} characters")
        prompts = Prompts(synthesise(texts, script.voice) | recordings)
    except UserError as error:
        raise UserError(f"{path}: {error}") from error
    plans = {name: _plan(model, script.states[name], grammar) for name, grammar in grammars.items()}
    return Dialog(script, plans, prompts)


def _grammar(model: Model, question: Question, folder: Path) -> Grammar | None:
    rules = [phrase_rule(question.phrases, Place("phrases"))] if question.phrases else []
    if question.keywords:
        rules.append(phrase_rule(question.keywords, Place("keywords"), among_other_words=True))
    return read_grammar(model, question.grammars, folder, rules) if rules or question.grammars else None


def _plan(model: Model, state: State, grammar: Grammar) -> GrammarPlan:
    question = state.question
    return compile_grammar(
        model, grammar, live=True, rejection=question.rejection, threshold=question.threshold, name=state.name
    )


def _possible_values(question: Question, grammar: Grammar | None) -> set[str] | None:
    paths = sentences(grammar) if grammar else set()
    return None if paths is None or question.digits else {*map(value_of, paths), *question.keys.values()}


def _recordings(script: Script, mistakes: Mistakes) -> dict[str, Samples]:
    recordings: dict[str, Samples] = {}
    for state in script.states.values():
        for name in filter(is_recording, state.spoken()):
            try:
                recordings[name] = recordings[name] if name in recordings else read_recording(script.path.parent / name)
            except UserError as error:
                mistakes.add(state.name, error)
    return recordings


def _texts(script: Script, state: State, grammars: Mapping[str, Grammar]) -> Iterator[str]:
    for part in (part for prompt in state.spoken() if not is_recording(prompt) for part in parts_of(prompt)):
        if not isinstance(part, Placeholder):
            yield part
            continue
        question = script.states[part.state].question
        answers = [*question.keys.values(), *SIGNS.values()]
        if grammar := grammars.get(part.state):
            kinds = {Kind.TAG} if part.part == "value" else set()
            if part.part == "text" or can_end_untagged(grammar):
                kinds.add(Kind.WORD)
            answers += [mark.text for mark in grammar.marks if mark.kind in kinds]
        yield from (
            word for answer in answers for word in answer.split() if word in SIGNS.values() or not word.isdecimal()
        )
