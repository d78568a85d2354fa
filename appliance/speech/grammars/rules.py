"""A grammar as its file gives it, whichever form that has, and the parts of SRGS that both forms spell alike."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path
from typing import NamedTuple

from appliance.errors import UserError

MAX_DEPTH = 100
MAX_ITEMS = 200_000  # tokens, tags, groups and references, once repeats and references are written out
MAX_REPEAT = 1000
_LITERALS = "semantics/1.0-literals"
_ASSIGNMENT = re.compile(r"""(?:out|\$)\s*=\s*(?:"([^"\\]*)"|'([^'\\]*)'|(-?[0-9]+(?:\.[0-9]+)?|true|false))\s*;?""")
# What tells a script from a literal, where no format is declared.
_SCRIPT, _JSGF_SCRIPT = re.compile(r"[=;]|^(out|\$)\.\w+\("), re.compile(r"^(out|\$)\W.*=")
_KEY_NAMES = {"star": "*", "pound": "#"}
_NUMBER = re.compile(r"[0-9]+\.?[0-9]*|\.[0-9]+")


class Origin(NamedTuple):
    file: str
    line: int = 0  # 0 where the words came from no grammar file

    def error(self, cause: str) -> UserError:
        return UserError(self.note(cause))

    def note(self, cause: str) -> str:
        where = f"{self.file}, line {self.line}" if self.line else self.file
        return "".join(sign if sign.isprintable() else "?" for sign in f"{where}: {cause}")


class Special(Enum):
    NULL = "NULL"
    VOID = "VOID"
    GARBAGE = "GARBAGE"


@dataclass(frozen=True, slots=True)
class Token:
    text: str
    place: Origin


@dataclass(frozen=True, slots=True)
class Tag:
    value: str | None  # None where only its script can tell
    script: str | None = None  # None for a literal
    place: Origin | None = None


@dataclass(frozen=True, slots=True)
class Reference:
    uri: str  # "#rule", "file", "file#rule" or "builtin:name"
    place: Origin
    media_type: str | None = None


@dataclass(frozen=True, slots=True)
class Series:
    items: tuple[Expansion, ...]


@dataclass(frozen=True, slots=True)
class Choice:
    alternatives: tuple[tuple[Expansion, float], ...]  # each with its weight


@dataclass(frozen=True, slots=True)
class Repeat:
    item: Expansion
    least: int
    most: int | None
    probability: float | None = None  # of one more, once there are enough


@dataclass(frozen=True, slots=True)
class Computed:
    """Words whose value the named built-in grammar works out."""

    item: Expansion
    built_in: str


@dataclass(frozen=True, slots=True)
class CountedRun:
    """Any run of pieces whose counts add up to between the least and the most."""

    pieces: tuple[tuple[Expansion, int, float], ...]  # each with its count and its weight
    least: int
    most: int | None


Expansion = Token | Tag | Reference | Series | Choice | Repeat | Computed | CountedRun | Special


@dataclass(frozen=True, eq=False)
class Rule:
    name: str
    body: Expansion
    public: bool
    place: Origin
    keyed: bool = False


class Import(NamedTuple):
    """JSGF's."""

    grammar: str
    rule: str  # or "*"
    place: Origin


class FileScripts(NamedTuple):
    loose: bool  # a name that is not declared is a property of the rule's value, as before SISR
    header: tuple[tuple[str, int, str], ...]  # the tags outside any rule, each after its file and line


@dataclass
class GrammarFile:
    """A parser fills it in; each method refuses what tipring does not support."""

    path: Path
    form: str = "ABNF"
    name: str = ""
    keyed: bool = False
    base: str | None = None
    meta_base: str = ""
    header: list[Tag] = field(default_factory=list)
    scripts: list[Tag] = field(default_factory=list)  # those in rules that are more than a literal
    imports: list[Import] = field(default_factory=list)
    details: dict[str, str] = field(default_factory=dict)  # what tells a directory's entries apart, by their values
    lapses: list[str] = field(default_factory=list)  # worth a warning
    rules: dict[str, Rule] = field(default_factory=dict)
    root: Reference | None = None
    tag_format: str | None = None
    references: list[Reference] = field(default_factory=list)
    language: tuple[str, Origin] | None = None
    word_languages: dict[str, Origin] = field(default_factory=dict)  # that are attached to a part of a rule

    def add_rule(self, rule: Rule) -> None:
        if rule.name in Special.__members__:
            raise rule.place.error(f"${rule.name} is a special rule, and cannot be defined")
        if rule.name in self.rules:
            raise rule.place.error(f"${rule.name} is already defined on line {self.rules[rule.name].place.line}")
        self.rules[rule.name] = rule

    def reference(self, uri: str, place: Origin, media_type: str | None = None) -> Reference:
        self.references.append(Reference(uri.strip(), place, media_type))
        return self.references[-1]

    def declare(self, name: str, value: str, place: Origin) -> None:
        if {"root": self.root, "tag-format": self.tag_format, "base": self.base}.get(name):
            raise place.error(f"the {name} is declared twice")
        if name == "root":
            self.root = self.reference(f"#{value}", place)
        elif name == "language":
            self.language = value, place
        elif name == "tag-format":
            self.tag_format = value
        elif name == "mode":
            if value not in ("voice", "dtmf"):
                raise place.error(f"the mode is voice or dtmf, not {value[:20]!r}")
            self.keyed = value == "dtmf"
        elif name == "lexicon":
            raise place.error('lexicon is not supported; give a word its phones in a token, as in "Nguyen [W IH N]"')
        elif name == "base":
            self.base = value

    def token(self, written: str, place: Origin) -> Expansion:
        if not self.keyed:
            return Token(" ".join(written.split()), place)
        keys = "".join(_KEY_NAMES.get(word.lower(), word.upper()) for word in written.split())
        if not re.fullmatch("[0-9*#A-D]*", keys):
            raise place.error(f"{written[:20]!r} is not a key, and the grammar's mode is dtmf")
        return series([Token(key, place) for key in keys])

    def tag(self, content: str, place: Origin) -> Tag:
        code, content = content, content.strip()
        if self.tag_format == _LITERALS:
            return Tag(content, None, place)
        if assigned := _ASSIGNMENT.fullmatch(content):
            return Tag(assigned[assigned.lastindex or 0], code, place)
        if self.tag_format or (_JSGF_SCRIPT if self.form == "JSGF" else _SCRIPT).search(content):
            self.scripts.append(Tag(None, code, place))
            return self.scripts[-1]
        return Tag(content, None, place)

    def add_header_tag(self, content: str, place: Origin) -> None:
        if self.tag_format != _LITERALS:
            self.header.append(Tag(None, content, place))

    @property
    def file_scripts(self) -> FileScripts:
        header = tuple((*tag.place, tag.script) for tag in self.header if tag.place and tag.script)
        return FileScripts(self.tag_format != "semantics/1.0", header)


def series(items: list[Expansion]) -> Expansion:
    return items[0] if len(items) == 1 else Series(tuple(items))


def read_weight(written: str, place: Origin) -> float:
    if not _NUMBER.fullmatch(written.strip()) or not 0 < float(written) < 1e30:
        raise place.error(f"a weight must be a number above 0, such as 2 or 0.5, not {written[:20]!r}")
    return float(written)


def read_repeat(item: Expansion, times: str, probability: str | None, place: Origin) -> Repeat:
    if not (parts := re.fullmatch(r"\s*([0-9]{1,99})\s*(?:(-)\s*([0-9]{1,99})?\s*)?", times)):
        raise place.error(f"a repeat is written like 3, 0-1 or 1-, not {times[:20]!r}")
    least = int(parts[1])
    most = int(parts[3]) if parts[3] else None if parts[2] else least
    if most is not None and most < least:
        raise place.error(f"the repeat {times.strip()} ends before it starts")
    if (most or least) > MAX_REPEAT:
        raise place.error(f"the repeat is larger than the limit of {MAX_REPEAT}")
    if probability is not None and not (_NUMBER.fullmatch(probability.strip()) and float(probability) <= 1):
        raise place.error(f"a repeat's probability must be from 0 to 1, not {probability[:20]!r}")
    return Repeat(item, least, most, None if probability is None else float(probability))


def check_size(items: int, place: Origin) -> None:
    if items > MAX_ITEMS:
        raise place.error(f"written out, the grammar is larger than the limit of {MAX_ITEMS} items")


def check_depth(depth: int, place: Origin) -> None:
    if depth > MAX_DEPTH:
        raise place.error(f"the grammar is nested deeper than the limit of {MAX_DEPTH}")
