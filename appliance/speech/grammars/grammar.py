"""Grammars and lists of phrases as one graph of pronounced words, ready for any model to expand."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from appliance.errors import UserError
from appliance.speech.collector import collector_paused
from appliance.speech.grammars.automaton import FINAL, START, Automaton, Edge, leading_to, unfold
from appliance.speech.grammars.library import Library
from appliance.speech.grammars.marks import Kind, Mark
from appliance.speech.grammars.rules import Choice, Expansion, FileScripts, Origin, Rule, Series, Special, Tag, Token
from appliance.speech.grammars.typed import TypedGrammar
from appliance.speech.model import Model
from appliance.speech.phrases import MAX_PHRASES, Phrase, pronounce_phrases
from appliance.speech.recognition_settings import RecognitionSettings
from appliance.speech.stock_phrases import stock_phrases
from appliance.speech.word_graph import GARBAGE, NO_LABEL, WordArc, WordGraph

MAX_PHONES = 1_000_000  # in all pronunciations of all arcs
GARBAGE_PHONES = 500  # what one $GARBAGE counts as: each is a copy of the mumble model
_FILLER_WEIGHT = -4.0  # so that "uh" does not take the place of a first "oh"


@dataclass(frozen=True)
class Grammar:
    """Sentences run from node START to node FINAL, and a label is an index into the marks."""

    graph: WordGraph  # it has no arcs where the grammar takes only keys
    marks: tuple[Mark, ...]
    edges: Sequence[Edge] = ()  # what the graph was made from
    said: Mapping[str, Phrase] = field(default_factory=dict)  # by token
    keyed: TypedGrammar | None = None
    scripts: Mapping[str, FileScripts] = field(default_factory=dict)  # by file
    details: Mapping[str, str] = field(default_factory=dict)  # of a directory's entries, by their values
    lapses: Sequence[str] = ()


@collector_paused()
def read_grammar(
    model: Model,
    names: Sequence[str],
    folder: Path = Path(),
    rules: Sequence[Rule] = (),
    *,
    needs_language: bool = False,
) -> Grammar:
    """Joins the named grammars (FILE, FILE#RULE or builtin:NAME, from the folder) and any ready-made rules."""
    library = Library(model.language_code, needs_language=needs_language)
    named = [rule for name in names for rule in library.open(name, folder)]
    spoken, keyed = ([rule for rule in (*named, *rules) if rule.keyed == mode] for mode in (False, True))
    grammar, files = Grammar(WordGraph(node_count=2), ()), library.documents
    if spoken:
        polite = bool(model.language_code) and not all(rule.keyed for rule in named)
        grammar = _pronounced(model, unfold(library, spoken), spoken[0].place, polite=polite)
    return replace(
        grammar,
        keyed=TypedGrammar(unfold(library, keyed).edges) if keyed else None,
        scripts={str(file.path): file.file_scripts for file in files if file.scripts},
        details={value: detail for file in files for value, detail in file.details.items()},
        lapses=[Origin(str(file.path)).note(lapse) for file in files for lapse in file.lapses],
    )


def phrase_rule(values: Mapping[str, str], place: Origin, *, among_other_words: bool = False) -> Rule:
    """Any one of the phrases, each with its value."""
    body: Expansion = Choice(tuple((Series((Token(text, place), Tag(value))), 1.0) for text, value in values.items()))
    return Rule("phrases", Series((Special.GARBAGE, body, Special.GARBAGE)) if among_other_words else body, True, place)


def _pronounced(model: Model, automaton: Automaton, place: Origin, *, polite: bool) -> Grammar:
    # Punctuation that stands alone is not spoken.
    texts = [text for text in automaton.places if any(map(str.isalnum, text)) or model.readings(text)]
    said = dict(zip(texts, _pronounce(model, texts, automaton.places), strict=True))
    sizes = {text: phrase.sound_count for text, phrase in said.items()}
    edges = [
        edge._replace(kind=Kind.WEIGHT) if edge.kind is Kind.WORD and edge.text not in said else edge
        for edge in automaton.edges
    ]
    garbage = GARBAGE_PHONES * sum(edge.kind is Kind.GARBAGE for edge in edges)
    if garbage + sum(sizes[edge.text] for edge in edges if edge.kind is Kind.WORD) > MAX_PHONES:
        raise place.error(f"written out, the grammar is larger than the limit of {MAX_PHONES} phones")
    writer = _Writer(edges, said, model.recognition)
    if polite:
        _add_fillers(model, writer)
    return writer.grammar()


def _add_fillers(model: Model, writer: _Writer) -> None:
    stock = stock_phrases(model.language_code)
    known = model.pronounce(" ".join(stock.before + stock.after).split())
    texts = [text for text in stock.before + stock.after if all(known[word] for word in text.split())]
    for phrase in pronounce_phrases(model, texts):
        writer.add_filler(phrase, START if phrase.text in stock.before else FINAL)


def _pronounce(model: Model, texts: Sequence[str], places: Mapping[str, Origin]) -> list[Phrase]:
    """Many at once, for speed; a batch that fails is halved until the token to blame is alone."""
    try:
        if len(texts) <= MAX_PHRASES:
            return pronounce_phrases(model, texts)
    except UserError as error:
        if len(texts) == 1:
            raise places[texts[0]].error(str(error).removeprefix("phrase ")) from error
    half = len(texts) // 2
    return _pronounce(model, texts[:half], places) + _pronounce(model, texts[half:], places)


class _Writer:
    def __init__(self, edges: list[Edge], said: dict[str, Phrase], settings: RecognitionSettings) -> None:
        self._edges, self._said, self._settings = edges, said, settings
        self._graph = WordGraph(node_count=2)
        self._nodes = {START: START, FINAL: FINAL}
        self._labels: dict[Mark, int] = {}
        # A word that begins several alternatives is one choice.
        ways = {(edge.source, edge.text if edge.kind is Kind.WORD else index) for index, edge in enumerate(edges)}
        self._ways_on = Counter(source for source, _ in ways)
        self._open = leading_to({edge.source for edge in edges if edge.kind in (Kind.WORD, Kind.GARBAGE)}, edges)

    def grammar(self) -> Grammar:
        for edge in self._edges:
            source, target = self._node(edge.source), self._node(edge.target)
            choice = math.log(self._ways_on[edge.source])
            is_open = edge.target in self._open
            mark = Mark(edge.kind, edge.text, edge.scope, edge.weight, 0, choice, is_open, edge.place)
            if edge.kind is Kind.WORD:
                self._add_token(mark, self._said[mark.text], source, target)
                continue
            silent = edge.kind is Kind.WEIGHT and not edge.weight
            label = NO_LABEL if silent else self._label(mark)
            word = GARBAGE if edge.kind is Kind.GARBAGE else None
            self._graph.arcs.append(WordArc(source, target, word, edge.weight, label))
        return Grammar(self._graph, tuple(self._labels), self._edges, self._said)

    def add_filler(self, phrase: Phrase, node: int) -> None:
        self._add_token(Mark(Kind.FILLER, weight=_FILLER_WEIGHT), phrase, node, node)

    def _node(self, node: int) -> int:
        if node not in self._nodes:
            self._nodes[node] = self._graph.add_node()
        return self._nodes[node]

    def _label(self, mark: Mark) -> int:
        return self._labels.setdefault(mark, len(self._labels))

    def _add_token(self, mark: Mark, phrase: Phrase, source: int, target: int) -> None:
        """A token such as "21st Street" is several items, each said in several ways. The last has its text."""
        graph, settings = self._graph, self._settings
        leading = Mark(mark.kind, open_ended=True)
        for index, item in enumerate(phrase.items, 1):
            last = index == len(phrase.items)
            after, text, base = (target, phrase.text, mark) if last else (graph.add_node(), "", leading)
            weight = base.weight - settings.word_penalty
            for reading in item:
                phones = sum(len(word.pronunciations[0]) for word in reading)
                label = self._label(
                    base._replace(text=text, weight=weight + phones * settings.phone_bonus, phones=phones)
                )
                nodes = [source, *(graph.add_node() for _ in reading[1:])]
                graph.arcs += map(WordArc, nodes, nodes[1:], reading)
                graph.arcs.append(WordArc(nodes[-1], after, reading[-1], weight, label))
            source = after
