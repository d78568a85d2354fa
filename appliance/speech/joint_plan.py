"""Listens for a line's own phrases and for its lists at once, each in a search of its own.

Only phrases of one search compete. So nothing else on a line hides a list's hit, and a list's plan serves every line.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

from appliance.speech.c_objects import Pointer, owned
from appliance.speech.spotting import Hit, PhrasePlan, PhraseSearch
from native._decoder import ffi, lib


class Part(NamedTuple):
    phrases: PhrasePlan
    list_name: str | None = None
    exceptions: PhrasePlan | None = None  # their hits come before any hit of the phrases that they overlap


@dataclass(frozen=True, eq=False)
class JointPlan:
    parts: tuple[Part, ...]

    def start(self) -> JointSearch:
        return JointSearch(self)


class JointSearch:
    def __init__(self, plan: JointPlan) -> None:
        self._searches: list[tuple[PhraseSearch, str | None, bool]] = []
        for part in plan.parts:
            if exceptions := part.exceptions.start() if part.exceptions else None:
                self._searches.append((exceptions, part.list_name, True))
            self._searches.append((PhraseSearch(part.phrases, exceptions), part.list_name, False))
        parts = ffi.new("tr_search *[]", [search.pointer for search, _, _ in self._searches])
        self.pointer = owned(lib.tr_joint_new(parts, len(parts)), lib.tr_search_free, parts, self._searches)

    def read(self, result: Pointer) -> Hit:
        search, list_name, is_exception = self._searches[int(result.part)]
        return replace(search.read(result), list_name=list_name, is_exception=is_exception)
