"""Parses JSGF 1.0, which SRGS's ABNF form was made from, with that form's parser."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from appliance.speech.grammars.abnf import AbnfParser, Lexeme, lexemes
from appliance.speech.grammars.rules import Choice, GrammarFile, Import, Origin, Rule

_HEADER = re.compile(r"\s*#JSGF[ \t]+V?1\.0(?:[ \t]+[\w.:-]+(?:[ \t]+([\w-]+))?)?[ \t]*;", re.IGNORECASE)
_LEXEME = re.compile(
    r"""(?P<skip>\s+|//[^\n]*|/\*.*?\*/)
      | (?P<word>[^\s;=|*+()\[\]<>{}/"]+)
      | (?P<sign>[;=|()\[\]])
      | (?P<angled>[*+])
      | <(?P<rule>[^<>\s]+)>
      | "(?P<quoted>(?:[^"\\]|\\.)*)"
      | \{(?P<tag>(?:[^}\\]|\\.)*)\}
      | /(?P<weight>[^/*\n]*)/
      | (?P<stray>/\*|.)""",
    re.VERBOSE | re.DOTALL,
)
_ALL_PUBLIC = "*"


def parse_jsgf(path: Path, text: str) -> GrammarFile:
    """All of its public rules together are its root."""
    place, document = Origin(str(path), 1), GrammarFile(path, form="JSGF")
    if not (header := _HEADER.match(text)):
        raise place.error("a JSGF grammar starts with `#JSGF V1.0;`")
    if header[1]:
        document.declare("language", header[1], place)
    _JsgfParser(document, _as_abnf(lexemes(_LEXEME, str(path), text, header.end()))).document()
    public = [(document.reference(f"#{name}", rule.place), 1.0) for name, rule in document.rules.items() if rule.public]
    if public:
        document.add_rule(Rule(_ALL_PUBLIC, Choice(tuple(public)), False, public[0][0].place))
        document.declare("root", _ALL_PUBLIC, place)
    return document


def _as_abnf(found: Iterator[Lexeme]) -> Iterator[Lexeme]:
    for kind, text, place in found:
        if kind == "angled":
            text = "0-" if text == "*" else "1-"
        yield Lexeme(kind, re.sub(r"\\(.)", r"\1", text) if kind in ("quoted", "tag") else text, place)


class _JsgfParser(AbnfParser):
    def _declaration(self) -> None:
        if self._next[:2] not in (("word", "grammar"), ("word", "import")):
            raise self._unexpected("a rule such as `<name> = ...;`, `grammar` or `import`")
        if self._take().text == "grammar":
            self._document.name = self._expect("word").text
            return
        _, name, place = self._expect("rule")
        grammar, _, rule = name.rpartition(".")
        if not all(grammar.split(".")):
            raise place.error(f"an import is written like <grammar.rule> or <grammar.*>, not <{name}>")
        self._document.imports.append(Import(grammar, rule, place))
