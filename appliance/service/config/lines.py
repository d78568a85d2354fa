"""The [[line]] tables."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from appliance.errors import UserError
from appliance.lists.phrase_list import PhraseList
from appliance.reporting.events import BOX
from appliance.service.config.lists import find_list
from appliance.service.config.sections import BoxSettings
from appliance.service.config.tables import (
    MAX_NAME_CHARACTERS,
    about,
    read_table,
    repeated_tables,
    resolve_model,
    resolve_path,
)
from appliance.speech.model import MULTILINGUAL_MODEL, model_for
from appliance.speech.rejection import Rejection
from appliance.speech.spotting import DEFAULT_THRESHOLD
from firmware_iface.behaviour import Ability, Address
from firmware_iface.setting import listed, setting, settings_of
from firmware_iface.settings import LineSettings, SourceSettings, check_line, parse_source

MAX_LINES = 1000


@dataclass(frozen=True)
class LineTable:
    """The keys of a [[line]] besides those of its board."""

    name: str = setting("Unique; stands in events and topics.", longest=MAX_NAME_CHARACTERS)
    source: str = setting(
        "`alsa:DEVICE`, `modem:PORT`, `sip:`, `siprec:`, `audiosocket:` or `rtp:HOST:PORT`, `capture:INTERFACE` or "
        "`file:PATH`."
    )
    phrases: tuple[str, ...] = setting("What to listen for.", ())
    lists: tuple[str, ...] = setting("Lists to listen for as well: `scam`, `cancellation`, or your own.", ())
    threshold: float = setting("The least confidence of a reported phrase.", DEFAULT_THRESHOLD, range=(0, 1))
    language: str | None = setting(
        "Such as `cs` or `pt-BR`; see [Languages](languages.md).", None, longest=MAX_NAME_CHARACTERS, unset="the box's"
    )
    model: str | None = setting(
        "Such as `en-large`. Lines on one device share it.", None, unset="the box's, or `multi` for other languages"
    )
    grammar: tuple[str, ...] = setting("A grammar, or a list of them, for `utterance` events.", (), tidy=listed)
    rejection: Rejection = setting("How an utterance outside the grammar is rejected.", Rejection.CONFIDENCE)
    dialog: Path | None = setting("A dialog file to run on each call.", None)


LINE_KEYS, SOURCE_KEYS = settings_of(LineSettings), settings_of(SourceSettings)
KEYS = {**settings_of(LineTable), **LINE_KEYS, **SOURCE_KEYS}


@dataclass(frozen=True)
class LineConfig:
    source: SourceSettings
    settings: LineSettings
    own_phrases: tuple[str, ...]
    lists: tuple[PhraseList, ...]
    threshold: float
    model: str
    grammars: tuple[str, ...] = ()  # named from the config's folder
    rejection: Rejection = Rejection.CONFIDENCE
    dialog: Path | None = None
    language: str = ""  # empty for the model's own

    @property
    def name(self) -> str:
        return self.settings.name

    @property
    def phrases(self) -> tuple[str, ...]:
        """Its own, then those of its lists."""
        return sum((shared.phrases for shared in self.lists), self.own_phrases)


def read_lines(
    tables: object, lists: Mapping[str, PhraseList], folder: Path, box: BoxSettings
) -> tuple[LineConfig, ...]:
    lines = []
    for number, values in enumerate(repeated_tables(tables, "line", MAX_LINES), 1):
        name = values.get("name")
        with about(f"line {name[:MAX_NAME_CHARACTERS]!r}" if isinstance(name, str) else f"[[line]] number {number}"):
            lines.append(_read_line(values, lists, folder, box))
    for name, count in Counter(line.name for line in lines).items():
        if count > 1:
            raise UserError(f"{count} lines are named {name!r}; give each its own name")
    return _share_devices(lines)


def _read_line(values: dict[str, Any], lists: Mapping[str, PhraseList], folder: Path, box: BoxSettings) -> LineConfig:
    if misplaced := values.keys() & settings_of(BoxSettings).keys() - KEYS.keys():
        raise UserError(f"{min(misplaced)} is for the whole box, so it goes at the top of the file")
    table = read_table(LineTable, values, folder, others=[*SOURCE_KEYS, *LINE_KEYS])
    if (name := table.name.strip()) in (BOX, "*"):
        raise UserError("this name is reserved; choose another")
    source = parse_source(table.source, **{key: values[key] for key in SOURCE_KEYS if key in values})
    if source.path:
        source = replace(source, address=str(resolve_path(source.path, folder)))
    files: dict[str, Any] = {key: resolve_path(str(path), folder) for key, path in source.files.items()}
    source = replace(source, **files) if files else source
    settings = LineSettings(name, **{key: values[key] for key in LINE_KEYS if key in values})
    check_line(source, settings, listens=bool(table.phrases or table.lists or table.grammar or table.dialog))
    if table.dialog and table.grammar:
        raise UserError("a dialog brings its own grammars, so a line cannot have both")
    if table.dialog and Ability.PLAY not in source.behaviour.can:
        raise UserError(f"a dialog plays prompts, which {source.kind}: sources cannot")
    language = (table.language or box.language).strip().lower()
    model = resolve_model(table.model, folder) if table.model else model_for(language, box.model)
    shared = tuple(find_list(wanted, lists) for wanted in dict.fromkeys(table.lists))
    return LineConfig(
        source,
        settings,
        table.phrases,
        shared,
        table.threshold,
        model,
        table.grammar,
        table.rejection,
        table.dialog,
        language,
    )


def _share_devices(lines: list[LineConfig]) -> tuple[LineConfig, ...]:
    """Lines on one device get one SourceSettings: what any of them says about it holds for all."""
    devices: dict[str, LineConfig] = {}
    for line in lines:
        first = devices.setdefault(line.source.device, line)
        if first is line:
            continue
        with about(f"lines {first.name!r} and {line.name!r} are both on {line.source}"):
            if not line.source.behaviour.many_lines:
                raise UserError("it can serve only one")
            if first.model != line.model and line.source.behaviour.address is not Address.FILE:
                either_is_multilingual = MULTILINGUAL_MODEL in (first.model, line.model)
                hint = f", and {MULTILINGUAL_MODEL} takes English too" if either_is_multilingual else ""
                raise UserError(f"their model must be the same{hint}")
            given = {key: value for key in SOURCE_KEYS if (value := getattr(line.source, key))}
            for key, value in given.items():
                if (getattr(first.source, key) or value) != value:
                    raise UserError(f"their {key} must be the same")
        devices[line.source.device] = replace(first, source=replace(first.source, **given))
    shared = tuple(replace(line, source=devices[line.source.device].source) for line in lines)
    for line in shared:
        with about(f"line {line.name!r}"):
            check_line(line.source, line.settings, listens=False)
    return shared
