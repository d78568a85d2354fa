"""tipring evaluate"""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace
from collections import Counter
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from appliance.cli import options
from appliance.cli.all_hits import walk_for_hits
from appliance.cli.recordings import RecordingsWalk
from appliance.errors import UserError
from appliance.lists.phrase_list import PhraseList
from appliance.lists.thresholds import Thresholds
from appliance.measuring import catches
from appliance.measuring.accuracy import Tally
from appliance.measuring.labelled_calls import by_recording, read_calls
from appliance.measuring.labels import PhraseCounter, read_labels
from appliance.reporting.events import printable
from appliance.speech.model import Model
from appliance.speech.patterns import distinct, pronounce_patterns
from appliance.speech.spotting import check_threshold, compile_patterns


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "labels",
        type=Path,
        metavar="LABELS",
        help="a CSV file or JSON lines, with file and text; for a list, with file or text, and wanted",
    )
    options.add_phrases(parser)
    options.add_lists(parser)
    options.add_label(parser)
    options.add_sides(parser)
    options.add_threshold(parser)
    parser.add_argument("--plot", type=Path, metavar="PNG", help="draw the DET curve; needs the plot extra")
    options.add_model(parser)
    options.add_json(parser)


def run(arguments: Namespace) -> int:
    check_threshold(arguments.threshold)
    model = options.given_model(arguments)
    lists, own_thresholds = options.given_lists(arguments, model)
    if not lists:
        return _evaluate_phrases(arguments, model)
    if len(lists) > 1:
        raise UserError(f"evaluate takes one list; for one of a config's, write as in --list CONFIG#{lists[0].name}")
    return _evaluate_list(arguments, model, lists[0], Thresholds(arguments.threshold, own_thresholds))


def _evaluate_list(arguments: Namespace, model: Model, written: PhraseList, thresholds: Thresholds) -> int:
    if arguments.phrase or arguments.phrases or arguments.plot:
        raise UserError("--list takes one list, with no other phrases and no plot")
    if not (written.alert or written.expect_within):
        raise UserError(f"list {written.name!r} has no alert level; give one with --alert")
    calls = read_calls(arguments.labels, arguments.label)
    outcomes: list[catches.Outcome] = []
    status = 0
    if transcribed := [call for call in calls if not call.recording]:
        outcomes += map(catches.TranscriptJudge(model, written, thresholds).outcome, transcribed)
    if recorded := by_recording(calls):
        judge = catches.RecordingJudge(model, written, thresholds, arguments.sides)
        walk = RecordingsWalk(lambda path, channels, blocks: [judge.outcome(recorded[path], channels, blocks)])
        outcomes += walk.results(list(recorded))
        status = walk.status
    report = catches.report(written.name, outcomes)
    print(json.dumps(report) if arguments.json else "\n".join(map(printable, catches.report_lines(report))))
    return status


def _evaluate_phrases(arguments: Namespace, model: Model) -> int:
    if arguments.plot and not find_spec("matplotlib"):
        raise UserError("--plot needs matplotlib: run pip install '.[plot]' in the checkout")
    if arguments.plot and arguments.plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise UserError(f"{arguments.plot}: a plot's name must end in .png, .svg or .pdf")
    patterns = distinct(pronounce_patterns(model, options.required_phrases(arguments, model)))
    plan, labels = compile_patterns(model, patterns, threshold=0), read_labels(arguments.labels)
    walk, counter, tally = walk_for_hits(model, plan), PhraseCounter(model, patterns), Tally()
    for path, channels, seconds, heard in walk.results(list(map(str, labels))):
        for channel, label in labels[Path(path)].items():
            if channel is not None and channel >= channels:
                raise label.row.error(f"there is no channel {channel}: it has {channels}, counted from 0")
            unsure = counter.count(label.unsure)
            hits = [each.hit for each in heard if channel in (None, each.channel) and each.hit.phrase not in unsure]
            spoken = Counter({phrase: n for phrase, n in counter.count(label.said).items() if phrase not in unsure})
            tally.add(spoken, hits, seconds)
    if not tally.seconds:
        raise UserError(f"{arguments.labels}: none of its recordings holds any audio")
    report = _report(tally, plan.phrases, arguments.threshold)
    print(json.dumps(report) if arguments.json else _for_people(report))
    if arguments.plot:
        from appliance.measuring.det_plot import save_det_plot

        marks = {"given": arguments.threshold, "suggested": report["suggested_threshold"]}
        save_det_plot(arguments.plot, tally.curve(), len(plan.phrases) * tally.seconds / 3600, marks)
    return walk.status


def _report(tally: Tally, phrases: tuple[str, ...], threshold: float) -> dict[str, Any]:
    rows: list[dict[str, Any]] = [{"phrase": phrase, **asdict(tally.errors(phrase, threshold))} for phrase in phrases]
    rows.sort(key=lambda row: -(row["misses"] + row["false_alarms"]) / max(row["spoken"], 1))
    totals = {name: sum(row[name] for row in rows) for name in ("spoken", "misses", "false_alarms")}
    curve, hours = tally.curve(), tally.seconds / 3600
    return totals | {
        "hours": round(hours, 3),
        "threshold": threshold,
        "false_alarms_per_phrase_hour": round(totals["false_alarms"] / len(phrases) / hours, 3),
        "equal_error_percent": round(100 * curve.equal_errors() / totals["spoken"], 1) if totals["spoken"] else None,
        "suggested_threshold": curve.suggested_threshold(),
        "phrases": rows,
    }


def _for_people(report: dict[str, Any]) -> str:
    lines = ["spoken  missed  false  phrase (worst first)"]
    for row in [*report["phrases"], report | {"phrase": "(all)"}]:
        lines.append(printable("{spoken:6}  {misses:6}  {false_alarms:5}  {phrase}".format_map(row)))
    lines.append(f"\nAt threshold {report['threshold']:g}, over {report['hours']:g} h:")
    if report["spoken"]:
        missed = 100 * report["misses"] / report["spoken"]
        lines.append(f"  {missed:.1f}% missed; equal error {report['equal_error_percent']}%")
    lines.append(f"  {report['false_alarms_per_phrase_hour']:g} false alarms per phrase-hour")
    return "\n".join([*lines, f"Suggested threshold, for the fewest errors in all: {report['suggested_threshold']:g}"])
