"""Compiles what each line of a config listens for. Lines that listen for the same share one plan."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from appliance.errors import UserError
from appliance.held_files import held
from appliance.lists.rules import ListCompiler, Rules
from appliance.service.budget import Budget
from appliance.service.compiled_grammars import CompiledGrammars
from appliance.service.config import Config, LineConfig, PhraseList
from appliance.service.dialogs.dialog import Dialog
from appliance.speech.decoder import Plan
from appliance.speech.model import Model, model_path
from appliance.speech.model_copy import ModelCopy, copy_model


class PhraseError(UserError):
    """Its text names the phrase. `discreet` does not, and is for the journal."""

    def __init__(self, line: str, cause: UserError, what: str = "a phrase") -> None:
        super().__init__(f"line {line!r}: {cause}")
        self.discreet = f"line {line!r}: {what} cannot be used; `tipring check` says which, and why"


@dataclass(frozen=True)
class Listening:
    """One line's."""

    phrases: Plan | None
    lists: Rules
    grammar: Plan | None = None  # each of the line's streams starts with this in its GRAMMAR slot
    dialog: Dialog | None = None


_PhraseKey = tuple[tuple[str, ...], tuple[PhraseList, ...], float]


@dataclass(frozen=True)
class Compiled:
    config: Config
    model_version: tuple[object, ...]
    model_copy: ModelCopy
    model: Model
    lines: Mapping[str, Listening]
    by_phrases: Mapping[_PhraseKey, Listening]
    grammars: CompiledGrammars
    lists: ListCompiler


def compile_config(config: Config, previous: Compiled | None = None) -> Compiled:
    """Raises UserError. What `previous` holds is used again, so that a line whose phrases stay is not disturbed."""
    version = _model_version(Path(config.box.model))
    if previous and previous.model_version == version:
        copy, model, known, earlier = previous.model_copy, previous.model, previous.by_phrases, previous.grammars
    else:
        copy, model, known, earlier = *copy_model(config.box.model), {}, None
    budget = Budget()
    grammars = CompiledGrammars(model, config.path.parent, earlier, budget)
    lists = ListCompiler(model, previous.lists if previous and previous.model is model else None)
    by_phrases: dict[_PhraseKey, Listening] = {}
    lines = {}
    for line in config.lines:
        key = (line.own_phrases, line.lists, line.threshold)
        if key not in by_phrases:
            by_phrases[key] = known.get(key) or _compile_phrases(lists, line)
            budget.add_plan(by_phrases[key].phrases)
        try:
            lines[line.name] = replace(by_phrases[key], grammar=grammars.plan(line), dialog=grammars.dialog(line))
        except UserError as error:
            raise PhraseError(line.name, error, "its grammar or dialog") from error
    lists.keep_only({(each, line.threshold) for line in config.lines for each in line.lists})
    return Compiled(config, version, copy, model, lines, by_phrases, grammars, lists)


@held
def _model_version(name: Path) -> tuple[object, ...]:
    """Tells a file from the one that it replaced, even where its time was copied with it."""
    status = model_path(name).stat()
    return name, status.st_ino, status.st_size, status.st_ctime_ns


def _compile_phrases(lists: ListCompiler, line: LineConfig) -> Listening:
    try:
        return Listening(*lists.compile(line.own_phrases, line.lists, line.threshold))
    except UserError as error:
        raise PhraseError(line.name, error) from error
