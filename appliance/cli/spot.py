"""tipring spot"""

from __future__ import annotations

import json
import os
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from appliance.cli import options
from appliance.cli.clip_cutter import ClipCutter
from appliance.cli.recordings import Blocks, RecordingsWalk, UnheardCall, Whereabouts, facts_of, recordings_named
from appliance.cli.spreadsheet import Spreadsheet
from appliance.errors import UserError
from appliance.lists.recorded_call import Heard, RecordedCall, sides_of
from appliance.lists.rules import ListCompiler
from appliance.lists.weighing import Alert
from appliance.speech.decoder import Decoder
from firmware_iface.capture.files import CAPTURE_SUFFIXES
from firmware_iface.errors import SourceError
from firmware_iface.recording.formats import SUFFIXES

if TYPE_CHECKING:
    from firmware_iface.capture.recorded import CapturedCall

_COLUMNS = [
    "file",
    "channel",
    "phrase",
    "start",
    "end",
    "confidence",
    "heard",
    "alert",
    "phrases",
    "reasons",
    "clip",
    "problem",
    "call",
    "caller",
    "called",
    "side",
]


class _Found(NamedTuple):
    origin: Whereabouts
    told: Heard | Alert | None  # None for a captured call in which nothing was found
    clip: Path | None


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
    model = options.given_model(arguments)
    lists = options.given_lists(arguments, model)
    phrases = options.given_phrases(arguments) if lists else options.required_phrases(arguments, model)
    plan, rules = ListCompiler(model).compile(phrases, lists, arguments.threshold)
    if arguments.json and arguments.csv:
        raise UserError("give --json or --csv, not both")
    paths = recordings_named(arguments.audio, SUFFIXES | CAPTURE_SUFFIXES)
    if arguments.clips:
        arguments.clips.mkdir(0o700, parents=True, exist_ok=True)

    def hear(origins: list[Whereabouts], sides: list[str | None], blocks: Blocks) -> Iterator[_Found]:
        """`origins` are those of each channel, and last of them all."""
        assert plan
        whole = origins[-1]
        cutter = ClipCutter(arguments.clips, whole.path, whole.call.get("call", "")) if arguments.clips else None
        told = None
        for told in RecordedCall(rules).listen(
            Decoder(model), plan, cutter.follow(blocks) if cutter else blocks, sides
        ):
            if isinstance(told, Heard):
                yield _Found(origins[told.channel], told, cutter.cut(told) if cutter else None)
            else:
                yield _Found(whole, told, None)
        if told is None and whole.call:
            yield _Found(whole, None, None)

    def spot(path: str, channels: int, blocks: Blocks) -> Iterator[_Found]:
        origins = [Whereabouts(path, channels, channel) for channel in (*range(channels), None)]
        return hear(origins, sides_of(channels, arguments.sides, rules), blocks)

    def spot_call(path: str, call: CapturedCall) -> Iterator[_Found]:
        facts, channels = facts_of(call), len(call.sides)
        origins = [Whereabouts(path, channels, at, facts | {"side": side}) for at, side in enumerate(call.sides)]
        return hear([*origins, Whereabouts(path, channels, None, facts)], [*call.sides], call.blocks())

    table, walk = Spreadsheet(_COLUMNS) if arguments.csv else None, RecordingsWalk(spot, spot_call)
    for path, results in walk.through(paths, len(os.sched_getaffinity(0))):
        row: dict[str, object] | None = None
        for result in results:
            if isinstance(result, SourceError):
                row = {"file": path, "problem": result, **(result.call if isinstance(result, UnheardCall) else {})}
            else:
                row = _fields(result)
                if result.told and not table:
                    print(
                        json.dumps(row) if arguments.json else _for_people(result.origin, result.told, result.clip),
                        flush=path == "-",
                    )
            if table:
                table.add(row)
        if table and row is None:
            table.add({"file": path})
    return walk.status


def _fields(found: _Found) -> dict[str, object]:
    more: dict[str, object]
    if (told := found.told) is None:
        return found.origin.around()
    if isinstance(told, Alert):
        more = {"heard": told.wordings, "reasons": told.reasons}
        fields = {"alert": told.list, "phrases": told.phrases, "start": told.start, "end": told.end}
    else:
        hit, more = told.hit, {"heard": told.hit.wording, "clip": found.clip and str(found.clip)}
        fields = {name: getattr(hit, name) for name in ("phrase", "start", "end", "reported", "confidence")}
    return found.origin.around(**fields, **{name: value for name, value in more.items() if value})


def _for_people(origin: Whereabouts, told: Heard | Alert, clip: Path | None) -> str:
    if isinstance(told, Alert):
        reasons = f" ({'; '.join(told.reasons)})" if told.reasons else ""
        why = f"{', '.join(told.heard) or 'none of its phrases was heard in time'}{reasons}"
        return origin.for_people(f"{told.end:.2f} s  ALERT {told.list}: {why}")
    hit = told.hit
    phrase = f'{hit.phrase}: "{hit.wording}"' if hit.wording else hit.phrase
    return origin.for_people(
        f"{hit.start:.2f}-{hit.end:.2f} s  {phrase}  ({hit.confidence:.2f}){f'  {clip}' if clip else ''}"
    )
