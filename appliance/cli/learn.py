"""tipring learn"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from appliance.cli import options
from appliance.cli.all_hits import walk_for_hits
from appliance.cli.recordings import recordings_named
from appliance.errors import UserError
from appliance.lists.learning.examples import CallKind, examples_of
from appliance.lists.learning.hearing import SpeechHeard
from appliance.lists.learning.learner import Learned, Wishes, learn
from appliance.lists.list_file import list_text
from appliance.lists.phrase_list import PhraseList
from appliance.measuring.labelled_calls import LabelledCall, read_calls
from appliance.reporting.events import printable
from appliance.service.config.lists import named_lists
from appliance.speech.model import Model
from appliance.speech.spotting import PhrasePlan
from appliance.writing import write_atomically

MOST_PHRASES = 5000
_NAMES = {CallKind.WANTED: "wanted", CallKind.UNWANTED: "unwanted", CallKind.ORDINARY: "ordinary"}


def add_arguments(parser: ArgumentParser) -> None:
    def add_paths(name: str, help: str, metavar: str = "PATH") -> None:
        parser.add_argument(name, type=Path, action="extend", nargs="+", default=[], metavar=metavar, help=help)

    parser.add_argument("calls", type=Path, nargs="*", metavar="CALLS", help="CSV or JSON lines, with text and wanted")
    options.add_label(parser)
    add_paths("--wanted", "calls that should alert: a table, a text file of one a line, or a folder of text files")
    add_paths("--unwanted", "calls that should not, though they may sound alike")
    add_paths("--ordinary", "everyday calls, which should hardly ever alert")
    add_paths("--speech", "recordings of any talk, to measure false hits on", "FOLDER")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="the list file to write")
    parser.add_argument("--suggest", metavar="LIST", help="a list to start from; its phrases are weighed anew")
    parser.add_argument("--most", type=int, default=300, metavar="N", help="phrases to find (default: 300)")
    parser.add_argument(
        "--false-alerts", type=float, default=3, metavar="PERCENT", help="of unwanted calls, at most (default: 3)"
    )
    options.add_model(parser)


def run(arguments: Namespace) -> int:
    if not (0 <= arguments.most <= MOST_PHRASES and 0 <= arguments.false_alerts < 100):
        raise UserError(f"--most must be from 0 to {MOST_PHRASES}, and --false-alerts from 0 to below 100")
    _check_out(arguments)
    model, start, calls = options.given_model(arguments), _start(arguments.suggest), _calls(arguments)
    start.check_language(model.language_code)
    recordings = recordings_named(list(map(str, arguments.speech)))
    wishes = Wishes(start, arguments.most, arguments.false_alerts / 100)
    hear_speech = partial(_hear_speech, model, recordings) if recordings else None
    learned = learn(model, examples_of(model, calls, start), wishes, hear_speech)
    kinds = Counter(kind for kind, _ in calls)
    counted = ", ".join(f"{kinds[kind]} {_NAMES[kind]}" for kind in CallKind if kinds[kind])
    about = [f"Made by `tipring learn` from {counted} calls.", _estimate(learned)]
    write_atomically(
        arguments.out, list_text(replace(learned.list, language=model.language_code or None), about).encode(), 0o644
    )
    print(printable(f"{arguments.out}: {len(learned.list.entries)} phrases, and an alert at {learned.list.alert:g}"))
    print(about[1])
    return 0


def _check_out(arguments: Namespace) -> None:
    out, given = arguments.out, [*arguments.calls, *arguments.wanted, *arguments.unwanted, *arguments.ordinary]
    if not out.parent.is_dir() or (out.exists() and not out.is_file()):
        raise UserError(f"{out}: --out must name a file in a folder that exists")
    if out.resolve() in {path.resolve() for path in given}:
        raise UserError(f"{out}: holds calls to learn from, and would be written over")


def _start(name: str | None) -> PhraseList:
    lists = named_lists(name).lists if name else [PhraseList("")]
    if len(lists) != 1:
        raise UserError(f"{name}: has {len(lists)} lists, but --suggest takes one; name it as in {name}#NAME")
    return replace(lists[0], name="learned")


def _calls(arguments: Namespace) -> list[tuple[CallKind, LabelledCall]]:
    labelled = (call for path in arguments.calls for call in read_calls(path, arguments.label))
    calls = [(CallKind.WANTED if call.wanted else CallKind.UNWANTED, call) for call in labelled]
    for kind, name in _NAMES.items():
        paths = getattr(arguments, name)
        calls += [(kind, call) for path in paths for call in read_calls(path, wanted=kind is CallKind.WANTED)]
    if unwritten := next((call for _, call in calls if call.recording and not call.turns), None):
        raise UserError(f"{unwritten.name!r} has no transcript; learn needs a text or turns for each call")
    return calls


def _hear_speech(model: Model, recordings: Sequence[str], plan: PhrasePlan) -> SpeechHeard:
    walk = walk_for_hits(model, plan)
    speech = list(walk.results(recordings))
    if walk.status:
        raise UserError("some of the speech could not be read")
    hits = [each.hit for recording in speech for each in recording.heard]
    return SpeechHeard(hits, sum(recording.seconds for recording in speech) / 3600)


def _estimate(learned: Learned) -> str:
    shares = (f"{share:.1%} of {calls} {_NAMES[kind]}" for kind, (calls, share) in learned.held_out.items())
    return f"Of held-out calls, heard with simulated misses and false hits, it alerted on {', '.join(shares)}."
