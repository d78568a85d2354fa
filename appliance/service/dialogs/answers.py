"""Compiles what a question may be answered with."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from appliance.service.dialogs.script import Question
from appliance.speech.grammars.built_in.values import kind_of
from appliance.speech.grammars.grammar import Grammar, phrase_rule, read_grammar
from appliance.speech.grammars.marks import Kind
from appliance.speech.grammars.meaning import as_text
from appliance.speech.grammars.review import warnings_of
from appliance.speech.grammars.rules import FileScripts, Origin
from appliance.speech.grammars.sentences import all_meanings, can_end_untagged, sound_alikes
from appliance.speech.grammars.typed import TypedGrammar
from appliance.speech.model import Model
from appliance.speech.phrases import without_phones
from appliance.speech.recognition import GrammarPlan, compile_grammar
from appliance.speech.stock_phrases import stock_phrases

WHICH_ONE = "which one?"  # the name of its plan
MOST_CHOICES = 9
_QUOTED = re.compile(r""""([^"\\\n]*)"|'([^'\\\n]*)'""")


class Answers(NamedTuple):
    """All that is needed of a question's grammar, which is far larger."""

    plan: GrammarPlan | None  # None where it takes only keys
    keyed: TypedGrammar | None
    scripts: Mapping[str, FileScripts]
    values: set[str] | None  # None where they are too many to list
    sayable: Mapping[str, set[str]]  # what may have to be said back, for "text" and for "value"
    kinds: set[str]  # the built-in grammars in it
    alike: Mapping[str, str]  # for each value that sounds like another, what tells it apart
    warnings: list[str]


def compile_answers(model: Model, question: Question, folder: Path) -> Answers | None:
    rules = [phrase_rule(question.phrases, Origin("phrases"))] if question.phrases else []
    if question.keywords:
        rules.append(phrase_rule(question.keywords, Origin("keywords"), among_other_words=True))
    if not (rules or question.grammars):
        return None
    grammar = read_grammar(model, question.grammars, folder, rules)
    spoken = all_meanings(grammar)
    keyed, values = spoken and all_meanings(grammar, keyed=True), None
    if spoken and keyed and not (spoken.failure or keyed.failure):
        values = {as_text(meaning.value) for meaning, _ in spoken.meanings + keyed.meanings}
    alike = {
        (value := as_text(each.value)): f"{each.text} {grammar.details.get(value, value)}"
        for group in (sound_alikes(grammar, spoken) if spoken else ())
        for each in group
        if each.value != each.text or each.text in grammar.details
    }
    edges = [*grammar.edges, *(grammar.keyed.edges if grammar.keyed else ())]
    return Answers(
        compile_grammar(model, grammar, live=True) if grammar.edges else None,
        grammar.keyed,
        grammar.scripts,
        values,
        _sayable(grammar, values),
        {kind_of(edge.text) for edge in edges if edge.kind is Kind.BUILT_IN_END},
        alike,
        warnings_of(grammar, spoken),
    )


def compile_choice(model: Model) -> GrammarPlan | None:
    """The answers to "which one?", unless the model cannot pronounce them."""
    choices = stock_phrases(model.language_code).choices
    numbers = {way: str(number) for number, ways in enumerate(choices, 1) for way in ways}
    if model.own_phrases or not all(model.pronounce(model.words_of(" ".join(numbers))).values()):
        return None
    grammar = read_grammar(model, [], rules=[phrase_rule(numbers, Origin(WHICH_ONE))])
    return compile_grammar(model, grammar, live=True, name=WHICH_ONE)


def _sayable(grammar: Grammar, values: set[str] | None) -> dict[str, set[str]]:
    texts = {without_phones(edge.text) for edge in grammar.edges if edge.kind is Kind.WORD}
    if values is not None and not grammar.scripts:
        return {"text": texts, "value": values}
    edges = [*grammar.edges, *(grammar.keyed.edges if grammar.keyed else ())]
    in_values = {edge.text for edge in edges if edge.kind is Kind.TAG} | {"true", "false"}
    scripts = {edge.text for edge in edges if edge.kind in (Kind.SCRIPT, Kind.LAST_SCRIPT)}
    scripts |= {code for file in grammar.scripts.values() for _, _, code in file.header}
    in_values |= {"".join(quoted) for script in scripts for quoted in _QUOTED.findall(script)}
    in_values |= {value for value in values or () if value[:1] not in "[{"}
    several = len({edge.scope for edge in grammar.edges if edge.kind is Kind.BUILT_IN_END}) > 1
    return {"text": texts, "value": in_values | texts if scripts or several or can_end_untagged(grammar) else in_values}
