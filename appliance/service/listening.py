"""Compiles what each line of a config listens for. Lines that listen for the same share one plan."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from appliance.callers.book import CallerBook
from appliance.errors import UserError
from appliance.held_files import held
from appliance.lists.rules import ListCompiler, Rules
from appliance.lists.thresholds import Thresholds
from appliance.service.alert_actions import AlertAction
from appliance.service.budget import Budget
from appliance.service.compiled_grammars import CompiledGrammars
from appliance.service.config import Config, LineConfig, PhraseList
from appliance.service.config.tables import about
from appliance.speech.decoder import Plan
from appliance.speech.decoys import free_index
from appliance.speech.model import Model, model_for, model_path
from appliance.speech.model_copy import LoadedModel, copy_model

if TYPE_CHECKING:
    from appliance.service.dialogs.dialog import Dialog

MAX_MODELS = 8  # each needs a worker of its own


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
    actions: tuple[AlertAction, ...] = ()
    callers: CallerBook | None = None
    thresholds: Thresholds = field(default_factory=Thresholds)

    @property
    def dialogs(self) -> list[Dialog]:
        return [dialog for dialog in (self.dialog, *(action.dialog for action in self.actions)) if dialog]

    @cached_property
    def remembers(self) -> bool:
        """Only then do remembered callers ring through on this line."""
        return any(dialog.remembers for dialog in self.dialogs)


_PhraseKey = tuple[tuple[str, ...], tuple[PhraseList, ...], float, float]


class _ModelFile(NamedTuple):
    version: tuple[object, ...]
    loaded: LoadedModel


class _ModelPlans:
    """A model in one language, and what is compiled for it. What `earlier` holds for it is used again."""

    def __init__(
        self, loaded: LoadedModel, language: str, folder: Path, earlier: _ModelPlans | None, budget: Budget
    ) -> None:
        earlier = earlier if earlier and earlier.loaded is loaded else None
        self.loaded: LoadedModel = loaded
        self.model: Model = earlier.model if earlier else loaded.model.in_language(language)
        self.grammars: CompiledGrammars = CompiledGrammars(
            self.model, folder, earlier.grammars if earlier else None, budget
        )
        self.lists: ListCompiler = ListCompiler(self.model, earlier.lists if earlier else None)
        self.by_phrases: dict[_PhraseKey, Listening] = {}


@dataclass(frozen=True)
class Compiled:
    config: Config
    lines: Mapping[str, Listening]
    files: Mapping[str, _ModelFile]  # lines in different languages share one, and so may share a worker
    by_model: Mapping[tuple[str, str], _ModelPlans]  # by name and language

    def model_of(self, line: LineConfig) -> LoadedModel:
        return self.files[line.model].loaded

    def model_for(self, *, line_name: str | None = None, list_name: str | None = None) -> Model:
        """Of that line, or of one with that list, or else of the first; in its language."""
        for line in self.config.lines:
            if line.name == line_name or any(each.name == list_name for each in line.lists):
                return self.by_model[line.model, line.language].model
        return next(iter(self.by_model.values())).model


def compile_config(config: Config, previous: Compiled | None = None) -> Compiled:
    """Raises UserError. What `previous` holds is used again, so that a line whose phrases stay is not disturbed."""
    budget, earlier, lines = Budget(), previous.by_model if previous else {}, {}
    users = {(line.model, line.language): f"line {line.name!r}" for line in config.lines}
    users = users or {(model_for(config.box.language, config.box.model), config.box.language): "language"}
    names = dict.fromkeys(name for name, _ in users)
    if len(names) > MAX_MODELS:
        raise UserError(f"the lines name {len(names)} models, which is more than the limit of {MAX_MODELS}")
    model_path(config.box.model)  # a wrong one is a mistake even while every line names its own
    files, by_model = {name: _model_file(name, previous.files.get(name) if previous else None) for name in names}, {}
    for (name, language), user in users.items():
        with about(user):
            before = earlier.get((name, language))
            by_model[name, language] = _ModelPlans(files[name].loaded, language, config.path.parent, before, budget)
    thresholds = {usual: Thresholds(usual, config.thresholds) for usual in {line.threshold for line in config.lines}}
    books = {country: config.callers.book(country) for country in {line.settings.country for line in config.lines}}
    for line in config.lines:
        plans, before = by_model[line.model, line.language], earlier.get((line.model, line.language))
        with about(f"line {line.name!r}"):
            for each in line.lists:
                each.check_language(plans.model.language_code)  # here, as its message may go to the journal
        known = before.by_phrases if before and before.loaded is plans.loaded else {}
        key = (line.own_phrases, line.lists, line.threshold, lowest := thresholds[line.threshold].lowest(line.phrases))
        if key not in plans.by_phrases:
            plans.by_phrases[key] = known.get(key) or _compile_phrases(plans.lists, line, lowest)
            budget.add_plan(plans.by_phrases[key].phrases)
        try:
            grammar, dialog = plans.grammars.plan(line), plans.grammars.dialog(line.dialog)
        except UserError as error:
            raise PhraseError(line.name, error, "its grammar or dialog") from error
        with about(f"an action of line {line.name!r}"):
            actions = tuple(plans.grammars.action(each) for each in config.actions if line.name in each.lines)
        lines[line.name] = replace(
            plans.by_phrases[key],
            grammar=grammar,
            dialog=dialog,
            thresholds=thresholds[line.threshold],
            actions=actions,
            callers=books[line.settings.country],
        )
    for plans in by_model.values():
        plans.lists.keep_only({(each, line.threshold) for line in config.lines for each in line.lists})
    free_index()
    return Compiled(config, lines, files, by_model)


def _model_file(name: str, earlier: _ModelFile | None) -> _ModelFile:
    version = _model_version(Path(name))
    return earlier if earlier and earlier.version == version else _ModelFile(version, copy_model(name))


@held
def _model_version(name: Path) -> tuple[object, ...]:
    """Tells a file from the one that it replaced, even where its time was copied with it."""
    status = model_path(name).stat()
    return name, status.st_ino, status.st_size, status.st_ctime_ns


def _compile_phrases(lists: ListCompiler, line: LineConfig, lowest: float) -> Listening:
    try:
        return Listening(*lists.compile(line.own_phrases, line.lists, line.threshold, lowest))
    except UserError as error:
        raise PhraseError(line.name, error) from error
