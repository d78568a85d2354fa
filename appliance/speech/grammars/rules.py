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
_NUMBER = re.compile(r"[0-9]+\.?[0-9]*|\.[0-9]+")


class Origin(NamedTuple):
    file: str
    line: int = 0  # 0 where the words came from no grammar file

    def error(self, cause: str) -> UserError:
        where = f"{self.file}, line {self.line}" if self.line else self.file
        return UserError("".join(sign if sign.isprintable() else "?" for sign in f"{where}: {cause}"))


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
    value: str


@dataclass(frozen=True, slots=True)
class Reference:
    uri: str  # "#rule", "file", "file#rule" or "builtin:name"
    place: Origin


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


Expansion = Token | Tag | Reference | Series | Choice | Repeat | Computed | Special


@dataclass(frozen=True, eq=False)
class Rule:
    name: str
    body: Expansion
    public: bool
    place: Origin


@dataclass
class GrammarFile:
    """A parser fills it in; each method refuses what tipring does not support."""

    path: Path
    rules: dict[str, Rule] = field(default_factory=dict)
    root: Reference | None = None
    tag_format: str | None = None
    references: list[Reference] = field(default_factory=list)
    languages: dict[str, Origin] = field(default_factory=dict)

    def add_rule(self, rule: Rule) -> None:
        if rule.name in Special.__members__:
            raise rule.place.error(f"${rule.name} is a special rule, and cannot be defined")
        if rule.name in self.rules:
            raise rule.place.error(f"${rule.name} is already defined on line {self.rules[rule.name].place.line}")
        self.rules[rule.name] = rule

    def reference(self, uri: str, place: Origin) -> Reference:
        self.references.append(Reference(uri.strip(), place))
        return self.references[-1]

    def declare(self, name: str, value: str, place: Origin) -> None:
        if name == "root":
            self.root = self.reference(f"#{value}", place)
        elif name == "language":
            self.languages.setdefault(value, place)
        elif name == "tag-format":
            self.tag_format = value
        elif name == "mode" and value != "voice":
            raise place.error(f"mode {value} is not supported; a dialog takes keys with `keys` and `digits`")
        elif name == "lexicon":
            raise place.error('lexicon is not supported; give a word its phones in a token, as in "Nguyen [W IH N]"')
        elif name == "base":
            raise place.error("base is not supported; references count from the grammar's own folder")

    def tag(self, content: str, place: Origin) -> Tag:
        content = content.strip()
        if self.tag_format != _LITERALS:
            if assigned := _ASSIGNMENT.fullmatch(content):
                return Tag(assigned[assigned.lastindex or 0])
            if self.tag_format or re.search("[=;]", content):
                raise place.error(
                    f'script tags are not supported, but for out = "literal": {" ".join(content.split())[:40]!r}'
                )
        return Tag(content)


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
