"""The grammars, dialogs and warnings of a config, each made once, and taken over from the last while its files stay.

Their compilers are a tenth of the daemon's start, so each is imported only once a config uses it.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from appliance.held_files import Held, holding, reads_the_same
from appliance.service.alert_actions import AlertAction
from appliance.service.budget import Budget
from appliance.service.config import LineConfig
from appliance.service.config.actions import ActionSettings
from appliance.speech.model import Model
from firmware_iface.audio import Samples

if TYPE_CHECKING:
    from appliance.service.dialogs.dialog import Dialog
    from appliance.speech.recognition import GrammarPlan

T = TypeVar("T")


class _Entry(NamedTuple):
    compiled: Any
    made_from: Held


class CompiledGrammars:
    def __init__(self, model: Model, folder: Path, earlier: CompiledGrammars | None, budget: Budget) -> None:
        self._model, self._folder, self._budget = model, folder, budget
        self._earlier: dict[Hashable, _Entry] = earlier._entries if earlier else {}
        self._entries: dict[Hashable, _Entry] = {}

    def plan(self, line: LineConfig) -> GrammarPlan | None:
        """Lines with the same grammars share their network, whatever their thresholds."""

        def shared() -> GrammarPlan:
            from appliance.speech.grammars.grammar import read_grammar
            from appliance.speech.recognition import compile_grammar

            return compile_grammar(self._model, read_grammar(self._model, line.grammars, self._folder), live=True)

        def own() -> GrammarPlan:
            return replace(network, rejection=line.rejection, threshold=line.threshold)

        if not line.grammars:
            return None
        self._budget.add_plan(network := self._once(line.grammars, shared))
        return self._once((network, line.rejection, line.threshold), own)

    def action(self, settings: ActionSettings) -> AlertAction:
        voice = settings.voice or self._model.voice
        in_call, in_room = self._sound(settings.say or settings.whisper, voice), self._sound(settings.announce, voice)
        return AlertAction(settings, in_call, in_room, self.dialog(settings.dialog))

    def _sound(self, prompts: tuple[str, ...], voice: str) -> Samples | None:
        if not prompts:
            return None
        from appliance.service.dialogs.prompts import sound_of

        sound = self._once((prompts, voice), lambda: sound_of(prompts, voice, self._folder))
        self._budget.add_prompts([sound])
        return sound

    def dialog(self, path: Path | None) -> Dialog | None:
        if not path:
            return None
        from appliance.service.dialogs.dialog import compile_dialog

        dialog = self._once(path, lambda: compile_dialog(self._model, path, self._budget))
        self._budget.add_prompts(dialog.prompts.clips.values())  # for one that was taken over
        for plan in dialog.plans.values():
            self._budget.add_plan(plan)
        return dialog

    def _once(self, key: Hashable, make: Callable[[], T]) -> T:
        if key not in self._entries:
            entry = self._earlier.get(key)
            if not (entry and reads_the_same(entry.made_from)):
                made_from: Held = {}
                with holding(made_from):
                    entry = _Entry(make(), made_from)
            self._entries[key] = entry
        compiled: T = self._entries[key].compiled
        return compiled
