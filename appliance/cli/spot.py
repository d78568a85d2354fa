"""tipring spot"""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from appliance.cli import options
from appliance.cli.clip_cutter import ClipCutter
from appliance.cli.recordings import Blocks, RecordingsWalk, UnheardCall, recordings_named
from appliance.cli.spotted import COLUMNS, CallWithNoHit, Spotted, SpottedAlert, SpottedHit
from appliance.cli.spreadsheet import Spreadsheet
from appliance.cli.whereabouts import Whereabouts
from appliance.errors import UserError
from appliance.lists.recorded_call import Heard, RecordedCall, sides_of
from appliance.lists.rules import ListCompiler
from appliance.lists.thresholds import Thresholds
from appliance.speech.decoder import Decoder
from firmware_iface.capture.files import CAPTURE_SUFFIXES
from firmware_iface.errors import SourceError
from firmware_iface.recording.formats import SUFFIXES

if TYPE_CHECKING:
    from firmware_iface.capture.recorded import CapturedCall

_ByRecording = Iterable[tuple[str, Iterable[Spotted | SourceError]]]


def add_arguments(parser: ArgumentParser) -> None:
    options.add_phrases(parser)
    options.add_lists(parser)
    options.add_sides(parser)
    options.add_threshold(parser)
    options.add_model(parser)
    options.add_json(parser)
    parser.add_argument("--csv", action="store_true", help="print a table, with a row even for a recording with no hit")
    parser.add_argument("--clips", type=Path, metavar="DIR", help="cut a clip of each hit into this folder")
    options.add_audio(parser)


def run(arguments: Namespace) -> int:
    if arguments.json and arguments.csv:
        raise UserError("give --json or --csv, not both")
    listener = _Listener(arguments)
    paths = recordings_named(arguments.audio, SUFFIXES | CAPTURE_SUFFIXES)
    if arguments.clips:
        arguments.clips.mkdir(0o700, parents=True, exist_ok=True)
    walk = RecordingsWalk(listener.recording, listener.captured_call)
    if arguments.csv:
        _print_table(walk.through(paths))
    else:
        _print_lines(walk.through(paths), arguments.json)
    return walk.status


class _Listener:
    """Hears each recording, and each call of a capture, as one call on a line."""

    def __init__(self, arguments: Namespace) -> None:
        self._model = model = options.given_model(arguments)
        lists, own_thresholds = options.given_lists(arguments, model)
        phrases = options.given_phrases(arguments) if lists else options.required_phrases(arguments, model)
        self._thresholds = Thresholds(arguments.threshold, own_thresholds)
        lowest = self._thresholds.lowest([*phrases, *(phrase for each in lists for phrase in each.phrases)])
        self._plan, self._rules = ListCompiler(model).compile(phrases, lists, arguments.threshold, lowest)
        self._sides, self._clips = arguments.sides, arguments.clips

    def recording(self, path: str, channels: int, blocks: Blocks) -> Iterator[Spotted]:
        return self._hear(Whereabouts(path), sides_of(channels, self._sides, self._rules), blocks)

    def captured_call(self, path: str, call: CapturedCall) -> Iterable[Spotted]:
        where = Whereabouts.of_call(path, call)
        return list(self._hear(where, call.sides, call.blocks(), call.answered_at)) or [CallWithNoHit(where)]

    def _hear(
        self, where: Whereabouts, sides: Sequence[str | None], blocks: Blocks, answered_at: float = 0.0
    ) -> Iterator[Spotted]:
        assert self._plan
        cutter = ClipCutter(self._clips, where.path, where.call.get("call", "")) if self._clips else None
        call = RecordedCall(self._rules, self._thresholds, answered_at)
        for told in call.listen(Decoder(self._model), self._plan, cutter.follow(blocks) if cutter else blocks, sides):
            if isinstance(told, Heard):
                in_channel = where.in_channel(told.channel, len(sides), told.side)
                yield SpottedHit(in_channel, told.hit, cutter.cut(told) if cutter else None)
            else:
                yield SpottedAlert(where, told)


def _print_lines(recordings: _ByRecording, as_json: bool) -> None:
    for path, results in recordings:
        for result in results:
            if isinstance(result, SpottedHit | SpottedAlert):
                print(json.dumps(result.row()) if as_json else result.for_people(), flush=path == "-")


def _print_table(recordings: _ByRecording) -> None:
    table = Spreadsheet(COLUMNS)
    for path, results in recordings:
        has_row = False
        for result in results:
            if isinstance(result, SourceError):
                where = result.where if isinstance(result, UnheardCall) else Whereabouts(path)
                table.add(where.row(problem=result))
            else:
                table.add(result.row())
            has_row = True
        if not has_row:
            table.add(Whereabouts(path).row())
