"""Finds the rule that a name or a reference means, and reads the local files that it takes. Nothing is fetched."""

from __future__ import annotations

import codecs
import re
from pathlib import Path
from urllib.parse import unquote

from appliance.errors import UserError
from appliance.held_files import held
from appliance.speech.grammars.abnf import parse_abnf
from appliance.speech.grammars.built_in.sentences import PREFIX, built_in_rules
from appliance.speech.grammars.directory import parse_directory
from appliance.speech.grammars.jsgf import parse_jsgf
from appliance.speech.grammars.rules import GrammarFile, Import, Origin, Reference, Rule
from appliance.speech.multilingual.catalogue import code_of
from appliance.text_files import MAX_BYTES, read_text

MAX_FILES = 200
_ENCODING = re.compile(rb"""\s*(?:#(?:ABNF\s+|JSGF\s+[Vv]?)1\.0[ \t]+|<\?xml[^>]*encoding\s*=\s*["'])([\w.:-]{3,})""")
_UTF_16 = {b"\xff\xfe": "utf-16", b"\xfe\xff": "utf-16", b"<\0": "utf-16-le", b"#\0": "utf-16-le"}
_UTF_16 |= {b"\0<": "utf-16-be", b"\0#": "utf-16-be"}
_FORMS = {"application/srgs": "ABNF", "application/srgs+xml": "XML", "application/x-jsgf": "JSGF"}
_REMOTE = re.compile(r"(?!file:)[a-z][a-z0-9+.-]*://|file://(?!/)|//", re.IGNORECASE)


class Library:
    def __init__(self, language: str, *, needs_language: bool = False) -> None:
        """An ABNF file without a language is illegal, but runs in the model's unless `needs_language`."""
        self._language, self._needs_language = language, needs_language
        self._documents: dict[Path, GrammarFile] = {}
        self._by_name: dict[str, GrammarFile] = {}
        self._unchecked: list[GrammarFile] = []
        self._found: dict[Reference, Rule] = {}
        self._characters = 0

    @property
    def documents(self) -> list[GrammarFile]:
        return list(self._documents.values())

    def open(self, name: str, folder: Path) -> list[Rule]:
        """What a user names: FILE, FILE#RULE or builtin:NAME. All that it can refer to is read and checked."""
        if name.startswith(PREFIX):
            return built_in_rules(name, Origin(name), self._language)
        if _REMOTE.match(name):
            raise UserError(f"{name}: a grammar must be a local file; nothing is ever fetched")
        file, rule = name.rsplit("#", 1) if "#" in name and not _is_file(folder / name) else (name, "")
        document = self._document(folder / file)
        public = [] if rule or document.root else [each for each in document.rules.values() if each.public]
        found = public or [_entry(document, rule, Origin(str(document.path)))]
        while self._unchecked:
            unchecked = self._unchecked.pop()
            for each in unchecked.imports:
                self._imported(unchecked, each)
            for reference in unchecked.references:
                rule_found = self._found[reference] = self._resolve(reference)
                if rule_found.keyed != unchecked.keyed:
                    raise reference.place.error(f"{reference.uri} has another mode; voice and dtmf cannot be mixed")
        return found

    def is_scripted(self, rule: Rule) -> bool:
        """Whether its file, or any that that refers to, has a tag that is more than a literal."""
        seen, waiting = set(), [rule.place.file]
        while waiting:
            if (file := waiting.pop()) not in seen and (document := self._by_name.get(file)):
                if document.scripts:
                    return True
                seen.add(file)
                waiting += {self._found[reference].place.file for reference in document.references}
        return False

    def rule(self, reference: Reference) -> Rule:
        return self._found[reference]

    def _resolve(self, reference: Reference) -> Rule:
        uri, place, home = reference.uri, reference.place, self._by_name[reference.place.file]
        if uri.startswith(PREFIX):
            return built_in_rules(uri, place, "")[-1] if home.keyed else built_in_rules(uri, place, self._language)[0]
        file, _, rule = uri.partition("#")
        if not file:
            return self._in_jsgf(home, rule, place) if home.form == "JSGF" else _named(home, rule, place)
        base = home.meta_base if home.base is None else home.base
        if _REMOTE.match(file) or _REMOTE.match(base):
            whole = uri if _REMOTE.match(file) else f"{uri}, from the base {base},"
            raise place.error(f"{whole} is not a local file, and nothing is ever fetched")
        folder, file = (unquote(re.sub("^file:(//)?", "", part)) for part in (base[: base.rfind("/") + 1], file))
        if not _is_file(path := home.path.parent / folder / file):
            raise place.error(f"{folder}{file}: no such file")
        document = self._document(path)
        if _FORMS.get(reference.media_type or "", document.form) != document.form:
            raise place.error(f"{file} is in {document.form}, not {reference.media_type}")
        if not (rule or document.root):
            raise place.error(f"{file} has no root rule; declare one, or name a rule as in {file}#RULE")
        return _entry(document, rule, place)

    def _in_jsgf(self, home: GrammarFile, name: str, place: Origin) -> Rule:
        grammar, _, rule = name.rpartition(".")
        if name in home.rules or (grammar and f".{home.name}".endswith(f".{grammar}")):
            return _named(home, name if name in home.rules else rule, place)
        imports = [each for each in home.imports if not grammar or f".{each.grammar}".endswith(f".{grammar}")]
        if grammar and not imports:
            imports = [Import(grammar, rule, place)]
        found = {each for one in imports for each in self._imported(home, one) if each.name == rule}
        if len(found) != 1:
            raise place.error(f"{'several imports give a' if found else 'there is no'} rule <{name}>")
        return found.pop()

    def _imported(self, home: GrammarFile, wanted: Import) -> list[Rule]:
        """com.acme.names is com/acme/names.gram or names.gram, from the importing file's folder or its packages'."""
        parts, folder = wanted.grammar.split("."), home.path.parent
        stems = (folder.joinpath(*[".."] * home.name.count("."), *parts), folder.joinpath(*parts), folder / parts[-1])
        paths = (Path(f"{stem}{suffix}") for stem in stems for suffix in (".gram", ".jsgf", ".jsg"))
        if not (path := next(filter(_is_file, paths), None)):
            raise wanted.place.error(f"{parts[-1]}.gram: no such file")
        document = self._document(path)
        if wanted.rule == "*":
            return [rule for rule in document.rules.values() if rule.public]
        return [_entry(document, wanted.rule, wanted.place)]

    def _document(self, path: Path) -> GrammarFile:
        if (key := _real_path(path)) not in self._documents:
            text = read_text(path, _declared_encoding(path))
            self._characters += len(text)
            if len(self._documents) == MAX_FILES or self._characters > MAX_BYTES:
                raise UserError(f"{path}: the grammar is past the limit of {MAX_FILES} files or {MAX_BYTES >> 20} MB")
            document = _parse(path, text)
            if document.scripts or document.header:
                from appliance.speech.grammars.scripts import check_syntax

                check_syntax(document.header + document.scripts)
            if not document.keyed:
                self._check_languages(document)
            self._documents[key] = self._by_name[str(path)] = document
            self._unchecked.append(document)
        return self._documents[key]

    def _check_languages(self, document: GrammarFile) -> None:
        def is_foreign(language: str) -> bool:
            return bool(self._language) and code_of(language) != self._language

        if document.language and is_foreign(language := document.language[0]):
            raise document.language[1].error(
                f"the language {language} is not supported by a model for {self._language}"
            )
        for language in filter(is_foreign, document.word_languages):
            document.lapses.append(
                f"its words in {language} are pronounced as {self._language}; give them their phones"
            )
        if document.form == "ABNF" and not document.language:
            cause = "it declares no language; add one after the header, as in `language en-US;`"
            if self._needs_language:
                raise Origin(str(document.path), 1).error(cause)
            document.lapses.append(f"against SRGS, {cause}")


_is_file, _real_path = held(Path.is_file), held(Path.resolve)


@held
def _declared_encoding(path: Path) -> str:
    """Each form names its encoding in its first line. A byte-order mark comes before that, and outranks it."""
    if not path.is_file():
        return "utf-8-sig"
    with path.open("rb") as file:
        declared = _ENCODING.match(start := file.read(200))
    if start[:2] in _UTF_16:
        return _UTF_16[start[:2]]
    try:
        name = codecs.lookup(declared[1].decode()).name if declared else "utf-8-sig"
        "".encode(name)  # some codecs are not for text
    except LookupError as error:
        raise Origin(str(path), 1).error(f"{error}; save the grammar as UTF-8, and declare that") from error
    return "utf-8-sig" if name.startswith(("utf", "ascii")) else name


def _parse(path: Path, text: str) -> GrammarFile:
    if path.suffix.lower() in (".csv", ".tsv"):
        return parse_directory(path, text)
    if text.lstrip().startswith("<"):
        from appliance.speech.grammars.xml_form import parse_xml

        return parse_xml(path, text)
    if text.lstrip().startswith("#JSGF"):
        return parse_jsgf(path, text)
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
