"""Parses the XML form of SRGS. expat is given no way to open anything, and entities are refused."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from xml.parsers import expat

from appliance.speech.grammars import rules
from appliance.speech.grammars.rules import Choice, Expansion, GrammarFile, Origin, Rule, Special, Token

_SRGS = "http://www.w3.org/2001/06/grammar"
_XML = "http://www.w3.org/XML/1998/namespace"
_LANGUAGE = f"{_XML} lang"
_DECLARATIONS = {
    "root": "root", "mode": "mode", "tag-format": "tag-format", _LANGUAGE: "language", f"{_XML} base": "base",
}  # fmt: skip
_ATTRIBUTES = {
    "rule": {"id", "scope"},
    "item": {"weight", "repeat", "repeat-prob"},
    "ruleref": {"uri", "special", "type"},
}
_TOKEN = re.compile(r'["“]([^"“”]*)["”]|([^\s"“”]+)|(\S)')


@dataclass
class _Element:
    name: str
    attributes: dict[str, str]
    place: Origin
    in_namespace: bool = True
    has_doctype: bool = False
    children: list[_Element | Token] = field(default_factory=list)  # a Token is a run of text, not yet split

    def text(self) -> str:
        if inner := [child for child in self.children if isinstance(child, _Element)]:
            raise inner[0].place.error(f"<{self.name}> may hold only text")
        return "".join(child.text for child in self.children if isinstance(child, Token))

    def elements(self) -> list[_Element]:
        if loose := [child for child in self.children if isinstance(child, Token) and child.text.strip()]:
            raise loose[0].place.error(f"{loose[0].text.strip()[:30]!r} cannot stand directly in <{self.name}>")
        return [child for child in self.children if isinstance(child, _Element)]


def parse_xml(path: Path, text: str) -> GrammarFile:
    grammar, document = _tree(str(path), text), GrammarFile(path, form="XML")
    if grammar.name != "grammar":
        raise grammar.place.error(f"an SRGS grammar starts with <grammar>, not <{grammar.name}>")
    _check_header(document, grammar)
    for attribute, declaration in _DECLARATIONS.items():
        if attribute in grammar.attributes:
            document.declare(declaration, grammar.attributes[attribute].strip(), grammar.place)
    for element in grammar.elements():
        if element.name == "rule":
            _check_attributes(document, element)
            if not (name := element.attributes.get("id", "").strip()):
                raise element.place.error("<rule> needs an id")
            public = element.attributes.get("scope") == "public"
            if all(isinstance(child, Token) and not child.text.strip() for child in element.children):
                raise element.place.error(f'${name} is empty; write <ruleref special="NULL"/> for nothing')
            document.add_rule(Rule(name, _content(document, element), public, element.place, document.keyed))
        elif element.name == "lexicon":
            document.declare("lexicon", "", element.place)
        elif element.name == "tag":
            document.add_header_tag(element.text(), element.place)
        elif element.name == "meta" and element.attributes.get("name") == "base":
            document.meta_base = element.attributes.get("content", "")
        elif element.name not in ("meta", "metadata"):
            raise element.place.error(f"<{element.name}> is not supported in <grammar>")
    return document


def _check_header(document: GrammarFile, grammar: _Element) -> None:
    """A grammar that is cut from a VoiceXML page had these from the page. One with a DOCTYPE stands alone."""
    needs = {
        f'xmlns="{_SRGS}"': grammar.in_namespace,
        'version="1.0"': grammar.attributes.get("version") == "1.0",
        'a language, such as xml:lang="en-US"': _LANGUAGE in grammar.attributes
        or grammar.attributes.get("mode") == "dtmf",
    }
    for need in (need for need, given in needs.items() if not given):
        if grammar.has_doctype:
            raise grammar.place.error(f"<grammar> lacks {need}")
        document.lapses.append(f"against SRGS, <grammar> lacks {need}")


def _tree(file: str, text: str) -> _Element:
    parser, body = expat.ParserCreate(namespace_separator=" "), text.lstrip()
    skipped = text.count("\n", 0, len(text) - len(body))
    open_elements = [_Element("", {}, Origin(file))]
    pieces: list[Token] = []
    elements = count(1)

    def here() -> Origin:
        return Origin(file, skipped + parser.CurrentLineNumber)

    def close_text() -> None:
        if pieces:
            open_elements[-1].children.append(Token("".join(piece.text for piece in pieces), pieces[0].place))
            pieces.clear()

    def start(name: str, attributes: dict[str, str]) -> None:
        close_text()
        rules.check_size(next(elements), here())
        rules.check_depth(len(open_elements), here())
        element = _Element(name.removeprefix(f"{_SRGS} "), attributes, here(), name.startswith(_SRGS))
        element.has_doctype = open_elements[0].has_doctype
        open_elements[-1].children.append(element)
        open_elements.append(element)

    def end(_name: str) -> None:
        close_text()
        open_elements.pop()

    def note_doctype(*_details: object) -> None:
        open_elements[0].has_doctype = True

    def refuse_entity(name: str, *_details: object) -> None:
        raise here().error(f"entities, such as &{name};, are not supported")

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.StartDoctypeDeclHandler = note_doctype
    parser.CharacterDataHandler = lambda piece: pieces.append(Token(piece, here()))
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse_entity
    try:
        parser.Parse(body, True)
    except expat.ExpatError as error:
        raise Origin(file, skipped + error.lineno).error(f"bad XML: {expat.ErrorString(error.code)}") from error
    return open_elements[0].elements()[0]


def _check_attributes(document: GrammarFile, element: _Element) -> None:
    for name, value in element.attributes.items():
        if name == _LANGUAGE:
            document.word_languages.setdefault(value, element.place)
        elif name not in _ATTRIBUTES.get(element.name, ()):
            raise element.place.error(f"the attribute {name.split()[-1]} of <{element.name}> is not supported")


def _content(document: GrammarFile, element: _Element) -> Expansion:
    items: list[Expansion] = []
    for child in element.children:
        if isinstance(child, Token):
            items += _tokens(document, child)
        elif child.name != "example":
            items.append(_expansion(document, child))
    return rules.series(items)


def _tokens(document: GrammarFile, run: Token) -> list[Expansion]:
    tokens: list[Expansion] = []
    (file, line), position = run.place, 0
    for match in _TOKEN.finditer(run.text):
        line, position = line + run.text.count("\n", position, match.start()), match.start()
        rules.check_size(len(tokens), run.place)
        if match[3]:
            raise Origin(file, line).error("this quote is never closed")
        tokens.append(document.token(match[1] or match[2] or "", Origin(file, line)))
    return tokens


def _expansion(document: GrammarFile, element: _Element) -> Expansion:
    _check_attributes(document, element)
    attributes, place = element.attributes, element.place
    if element.name == "item":
        item = _content(document, element)
        if "repeat" in attributes:
            return rules.read_repeat(item, attributes["repeat"], attributes.get("repeat-prob"), place)
        return item
    if element.name == "one-of":
        items = element.elements()
        if not items or any(item.name not in ("item", "ruleref", "token") for item in items):
            raise place.error("<one-of> must hold one <item> or more, and a <tag> belongs inside its <item>")
        if any(item.name != "item" for item in items):
            document.lapses.append("against SRGS, a <one-of> holds something that is not in an <item>")
        weights = [rules.read_weight(item.attributes.get("weight", "1"), item.place) for item in items]
        return Choice(tuple(zip([_expansion(document, item) for item in items], weights, strict=True)))
    if element.name == "ruleref":
        if "uri" in attributes and "special" not in attributes:
            return document.reference(attributes["uri"], place, attributes.get("type"))
        if "uri" in attributes or attributes.get("special") not in Special.__members__:
            raise place.error("<ruleref> needs either a uri, or a special of NULL, VOID or GARBAGE")
        return Special[attributes["special"]]
    if element.name == "token":
        return document.token(element.text(), place)
    if element.name == "tag":
        return document.tag(element.text(), place)
    raise place.error(f"<{element.name.split()[-1]}> is not supported in a rule")
