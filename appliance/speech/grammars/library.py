"""Finds the rule that a name or a reference means, and reads the local files that it takes. Nothing is fetched."""

from __future__ import annotations

import codecs
import re
from pathlib import Path
from urllib.parse import unquote

from appliance.errors import UserError
from appliance.held_files import held
from appliance.speech.grammars import built_in
from appliance.speech.grammars.abnf import parse_abnf
from appliance.speech.grammars.rules import GrammarFile, Origin, Reference, Rule
from appliance.text_files import MAX_BYTES, read_text

MAX_FILES = 200
_ENCODING = re.compile(rb"""\s*(?:#ABNF\s+1\.0[ \t]+|<\?xml[^>]*encoding\s*=\s*["'])([\w.:-]+)""")
_REMOTE = re.compile(r"(?!file:)[a-z][a-z0-9+.-]*://|file://(?!/)|//", re.IGNORECASE)


class Library:
    def __init__(self, language: str) -> None:
        self._language = language
        self._documents: dict[Path, GrammarFile] = {}
        self._by_name: dict[str, GrammarFile] = {}
        self._unchecked: list[GrammarFile] = []
        self._found: dict[Reference, Rule] = {}
        self._characters = 0

    def open(self, name: str, folder: Path) -> Rule:
        """The rule that a user names: FILE, FILE#RULE or builtin:NAME. All that it can refer to is read and checked."""
        if name.startswith(built_in.PREFIX):
            return built_in.built_in_rule(name, Origin(name))
        if _REMOTE.match(name):
            raise UserError(f"{name}: a grammar must be a local file; nothing is ever fetched")
        file, rule = name.rsplit("#", 1) if "#" in name and not _is_file(folder / name) else (name, "")
        document = self._document(folder / file)
        found = _entry(document, rule, Origin(str(document.path)))
        while self._unchecked:
            for reference in self._unchecked.pop().references:
                self._found[reference] = self._resolve(reference)
        return found

    def rule(self, reference: Reference) -> Rule:
        return self._found[reference]

    def _resolve(self, reference: Reference) -> Rule:
        uri, place, home = reference.uri, reference.place, self._by_name[reference.place.file]
        if uri.startswith(built_in.PREFIX):
            return built_in.built_in_rule(uri, place)
        if _REMOTE.match(uri):
            raise place.error(f"{uri} is not a local file, and nothing is ever fetched")
        file, _, rule = uri.partition("#")
        if not file:
            return _named(home, rule, place)
        path = home.path.parent / unquote(re.sub("^file:(//)?", "", file))
        if not _is_file(path):
            raise place.error(f"{file}: no such file")
        return _entry(self._document(path), rule, place)

    def _document(self, path: Path) -> GrammarFile:
        if (key := _real_path(path)) not in self._documents:
            text = read_text(path, _declared_encoding(path))
            self._characters += len(text)
            if len(self._documents) == MAX_FILES or self._characters > MAX_BYTES:
                raise UserError(f"{path}: the grammar is past the limit of {MAX_FILES} files or {MAX_BYTES >> 20} MB")
            document = _parse(path, text)
            for language, place in document.languages.items():
                if self._language and re.split("[-_]", language.lower())[0] != self._language:
                    raise place.error(f"the language {language} is not supported by a model for {self._language}")
            self._documents[key] = self._by_name[str(path)] = document
            self._unchecked.append(document)
        return self._documents[key]


_is_file, _real_path = held(Path.is_file), held(Path.resolve)


@held
def _declared_encoding(path: Path) -> str:
    """Both forms name their encoding in their first line. A byte-order mark hides that, and means UTF-8."""
    if not path.is_file():
        return "utf-8-sig"
    with path.open("rb") as file:
        declared = _ENCODING.match(file.read(200))
    try:
        name = codecs.lookup(declared[1].decode()).name if declared else "utf-8-sig"
        "".encode(name)  # some codecs are not for text
    except LookupError as error:
        raise Origin(str(path), 1).error(f"{error}; save the grammar as UTF-8, and declare that") from error
    return "utf-8-sig" if name.startswith(("utf", "ascii")) else name


def _parse(path: Path, text: str) -> GrammarFile:
    if text.lstrip().startswith("<"):
        from appliance.speech.grammars.xml_form import parse_xml

        return parse_xml(path, text)
    if text.lstrip().startswith("#JSGF"):
        raise Origin(str(path), 1).error("JSGF is not supported; write the grammar in SRGS")
    return parse_abnf(path, text)


def _named(document: GrammarFile, name: str, place: Origin) -> Rule:
    if name not in document.rules:
        where = "" if place.file == str(document.path) else f" in {document.path}"
        raise place.error(f"there is no rule ${name}{where}")
    return document.rules[name]


def _entry(document: GrammarFile, name: str, place: Origin) -> Rule:
    """From outside, a file offers its root and its public rules."""
    root = document.root and _named(document, document.root.uri[1:], document.root.place)
    if name:
        rule = _named(document, name, place)
        if not rule.public and rule is not root:
            raise place.error(f"${name} is private to {document.path}; declare it public")
        return rule
    candidates = (
        [root] if root else [rule for rule in document.rules.values() if rule.public or len(document.rules) == 1]
    )
    if len(candidates) != 1:
        raise place.error(
            f"{document.path.name} has no root rule; declare one, or name a rule as in {document.path.name}#RULE"
        )
    return candidates[0]
