"""Parses the ABNF form of SRGS by hand, so that a grammar of thousands of sentences is read in milliseconds."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import NamedTuple

from appliance.errors import UserError
from appliance.speech.grammars import rules
from appliance.speech.grammars.rules import Choice, Expansion, GrammarFile, Origin, Repeat, Rule, Special

_HEADER = re.compile(r"\s*#ABNF[ \t]+1\.0(?:[ \t]+[\w.:-]+)?[ \t]*;", re.IGNORECASE)
_LEXEME = re.compile(
    r"""(?P<skip>\s+|//[^\n]*|/\*.*?\*/)
      | (?P<meta>(?:meta|http-equiv)\s*(?:'[^']*'|"[^"]*")\s*is\s*(?:'[^']*'|"[^"]*"))
      | (?P<word>[^\s;=|*+()\[\]<>{}$!/"“”~]+)
      | (?P<sign>[;=|()\[\]])
      | \$<(?P<uri>[^<>\n]*(?:>~<[^<>\n]*)?)>
      | \$(?P<rule>\w[\w.-]*)
      | ["“](?P<quoted>[^"“”]*)["”]
      | \{!\{(?P<long_tag>.*?)\}!\} | \{(?P<tag>[^}]*)\}
      | <(?P<angled>[^<>\n]*)>(?:~<[^<>\n]*>)?
      | /(?P<weight>[^/*\n]*)/
      | !(?P<language>[A-Za-z]+(?:-[A-Za-z0-9]+)*)
      | (?P<stray>/\*|.)""",
    re.VERBOSE | re.DOTALL,
)
_STRAY = {
    "*": "* is reserved; write <0-> to repeat, or put it in quotes",
    "+": "+ is reserved; write <1-> to repeat, or put it in quotes",
    "/*": "this comment is never closed",
    "{": "this tag is never closed",
    '"': "this quote is never closed",
    "“": "this quote is never closed",
}
_DECLARATIONS = {
    "language": "word", "mode": "word", "root": "rule", "tag-format": "angled", "base": "angled", "lexicon": "angled",
}  # fmt: skip
_NAMES = {"word": "a word", "rule": "a $rule", "angled": "a <name in angle brackets>", "end": "the end of the file"}
_CLOSERS = {"(": ")", "[": "]"}


class Lexeme(NamedTuple):
    kind: str  # a sign is its own kind
    text: str
    place: Origin


def parse_abnf(path: Path, text: str) -> GrammarFile:
    if not (header := _HEADER.match(text)):
        raise Origin(str(path), 1).error("an SRGS grammar starts with `#ABNF 1.0;` or, in XML, with <grammar>")
    document = GrammarFile(path)
    if text[header.end() : header.end() + 1].strip():
        raise Origin(str(path), 1).error("the header must stand alone on its line")
    if not re.match(r"[ \t]*\n", text[header.end() :]):
        document.lapses.append("against SRGS, its header is not alone on its line")
    return AbnfParser(document, lexemes(_LEXEME, str(path), text, header.end())).document()


def lexemes(pattern: re.Pattern[str], file: str, text: str, start: int) -> Iterator[Lexeme]:
    place = Origin(file, 1 + text.count("\n", 0, start))
    for match in pattern.finditer(text, start):
        kind = match.lastgroup or ""
        if kind == "stray":
            raise place.error(_STRAY.get(match[0], f"{match[0]!r} is out of place"))
        if kind != "skip":
            yield Lexeme(match[0] if kind == "sign" else kind.removeprefix("long_"), match[kind], place)
        if lines := match[0].count("\n"):
            place = Origin(file, place.line + lines)
    yield Lexeme("end", "", Origin(file, 1 + text.rstrip().count("\n")))


class AbnfParser:
    def __init__(self, document: GrammarFile, lexemes: Iterator[Lexeme]) -> None:
        self._document, self._lexemes = document, lexemes
        self._next = next(lexemes)
        self._items = count(1)

    def document(self) -> GrammarFile:
        while self._next.kind != "end":
            if self._next.kind == "rule" or self._next[:2] in (("word", "public"), ("word", "private")):
                self._rule()
            else:
                self._declaration()
            self._expect(";")
        return self._document

    def _declaration(self) -> None:
        kind, text, place = self._next
        if kind == "word" and text in _DECLARATIONS:
            self._take()
            self._document.declare(text, self._expect(_DECLARATIONS[text]).text, place)
        elif kind == "meta":
            if base := re.fullmatch(r"meta\s*.base.\s*is\s*.(.*).", self._take().text):
                self._document.meta_base = base[1]
        elif kind == "tag":
            self._document.add_header_tag(self._take().text, place)
        else:
            raise self._unexpected("a rule such as `$name = ...;` or a declaration")

    def _take(self) -> Lexeme:
        taken, self._next = self._next, next(self._lexemes, self._next)
        return taken

    def _expect(self, kind: str) -> Lexeme:
        if self._next.kind != kind:
            raise self._unexpected(_NAMES.get(kind, f"`{kind}`"))
        return self._take()

    def _unexpected(self, wanted: str) -> UserError:
        kind, text, place = self._next
        hint = "; does the rule before lack its `;`?" if kind == "=" else ""
        return place.error(f"expected {wanted}, but found {_NAMES['end'] if kind == 'end' else repr(text[:30])}{hint}")

    def _rule(self) -> None:
        public = self._next.kind == "word" and self._take().text == "public"
        name = self._expect("rule")
        self._expect("=")
        self._document.add_rule(Rule(name.text, self._choice(0), public, name.place, self._document.keyed))

    def _choice(self, depth: int) -> Expansion:
        rules.check_depth(depth, self._next.place)
        alternatives = []
        while True:
            weight = rules.read_weight(*self._take()[1:]) if self._next.kind == "weight" else 1.0
            items = [self._item(depth)]
            while self._next.kind not in ("|", ";", ")", "]", "=", "end"):
                items.append(self._item(depth))
            alternatives.append((rules.series(items), weight))
            if self._next.kind != "|":
                return alternatives[0][0] if len(alternatives) == 1 else Choice(tuple(alternatives))
            self._take()

    def _item(self, depth: int) -> Expansion:
        rules.check_size(next(self._items), self._next.place)
        item = self._group(depth) if self._next.kind in _CLOSERS else self._leaf()
        while self._next.kind in ("angled", "language"):
            kind, text, place = self._take()
            if kind == "language":
                self._document.word_languages.setdefault(text, place)
            else:
                times, slash, probability = text.partition("/")
                item = rules.read_repeat(item, times, probability.strip().removesuffix("/") if slash else None, place)
        return item

    def _group(self, depth: int) -> Expansion:
        closer = _CLOSERS[self._take().kind]
        inside = Special.NULL if self._next.kind == closer else self._choice(depth + 1)
        self._expect(closer)
        return inside if closer == ")" else Repeat(inside, 0, 1)

    def _leaf(self) -> Expansion:
        if self._next.kind not in ("word", "quoted", "tag", "rule", "uri"):
            raise self._unexpected("a word, a $rule or a group")
        kind, text, place = self._take()
        if kind == "tag":
            return self._document.tag(text, place)
        if kind == "rule":
            return Special[text] if text in Special.__members__ else self._document.reference(f"#{text}", place)
        if kind == "uri":
            uri, _, media_type = text.partition(">~<")
            return self._document.reference(uri, place, media_type)
        return self._document.token(text, place)
