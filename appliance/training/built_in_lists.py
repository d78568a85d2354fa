"""Makes the built-in lists: `python -m appliance.training.built_in_lists --help`. docs/lists.md has the method."""

from __future__ import annotations

import json
import subprocess
import sys
from argparse import ArgumentParser
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from appliance.lists.phrase_list import BUILT_IN
from appliance.training.channel import RATE, Audio, over_the_line
from appliance.training.corpora import read_corpus
from appliance.training.noises import Noises
from firmware_iface.recording import read_mono

CALLS = Path(__file__).parents[2] / "examples" / "calls"
LABELS = {"scam": "scam", "cancellation": "cancelling"}
TRIAL_LIST = "scam-trial.toml"  # `scam` without the held-out campaigns, to be measured on them
_ORDINARY = "ordinary.jsonl"
# Percent of the calls that were written to sound alike, heard very clearly. Through a line, about half as many alert.
_FALSE_ALERTS = {"scam": 9, "cancellation": 15}
_FOUND_PHRASES = {"scam": 3500, "cancellation": 2500}
_SPEECH_HOURS = 12
_CLIPS_A_FILE = 100
_MOST_DIALOGUES = 1500
_TURNS_A_STRETCH = 100  # of a meeting: about four minutes


def is_held_out(campaign: int) -> bool:
    return campaign % 3 == 2


def json_lines(paths: Iterable[Path]) -> list[dict[str, Any]]:
    return [json.loads(line) for path in sorted(paths) for line in path.read_text().splitlines()]


def write_json_lines(path: Path, rows: Iterable[dict[str, Any]]) -> Path:
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def _over_a_line(rng: np.random.Generator, noises: Noises, sound: Audio) -> Audio:
    return over_the_line(rng, sound, noises.behind_speech(rng, len(sound)) if rng.random() < 0.5 else None).clip(-1, 1)


def _keep_speech(folder: Path, corpora: Sequence[Path]) -> None:
    """An equal share of each corpus, through the simulated line."""
    rng, partial = np.random.default_rng(0), folder.with_suffix(".partial")
    partial.mkdir(exist_ok=True)
    noises = Noises([], rng)
    for number, corpus in enumerate(corpora):
        utterances, seconds = read_corpus(corpus), 0.0
        order = rng.permutation(len(utterances))
        for first in range(0, len(order), _CLIPS_A_FILE):
            if seconds < _SPEECH_HOURS * 3600 / len(corpora):
                clips = ((read_mono(utterances[at].path) / 32768).astype("f4") for at in order[first:][:_CLIPS_A_FILE])
                sound = np.concatenate([_over_a_line(rng, noises, clip) for clip in clips if len(clip)])
                soundfile.write(partial / f"{number}-{first}.wav", sound, RATE)
                seconds += len(sound) / RATE
    partial.rename(folder)


def _dialogues(folder: Path) -> Iterator[dict[str, Any]]:
    files = sorted(folder.glob("*.json"))
    for path in files[:: len(files) // _MOST_DIALOGUES + 1]:
        events = json.loads(path.read_text())["Events"]
        said = [event for event in events if event["Action"] in ("utter", "pick_suggestion")]
        yield {"turns": [[event["Agent"], event["Text"]] for event in said], "group": path.stem}


def conversations(folder: Path) -> Iterator[list[list[str]]]:
    """The turns of each file in its subfolders, whose lines are speaker|text|tags."""
    for path in sorted(set(folder.glob("*/*.txt")) - set(folder.glob("metadata/*"))):
        if turns := [line.split("|")[:2] for line in path.read_text().splitlines() if line.count("|") >= 2]:
            yield turns


def _stretches(meetings: Path) -> Iterator[dict[str, Any]]:
    """Typed dialogues lack the small words of real talk, which would then pass for signs of a scam."""
    for turns in conversations(meetings):
        for first in range(0, len(turns), _TURNS_A_STRETCH):
            yield {"turns": turns[first : first + _TURNS_A_STRETCH]}


def _learn(name: str, work: Path, out: Path, robocalls: Sequence[dict[str, Any]] = ()) -> None:
    options = {
        "--suggest": CALLS / "suggestions" / f"{name}.toml",
        "--label": LABELS[name],
        "--ordinary": work / _ORDINARY,
        "--speech": work / "speech",
        "--most": _FOUND_PHRASES[name],
        "--false-alerts": _FALSE_ALERTS[name],
        "--out": out,
    } | ({"--wanted": write_json_lines(work / "robocalls.jsonl", robocalls)} if robocalls else {})
    words = [*sorted(CALLS.glob(f"{name}-*.jsonl")), *(word for pair in options.items() for word in pair)]
    subprocess.run([Path(sys.executable).with_name("tipring"), "learn", *map(str, words)], check=True)


def main() -> None:
    parser = ArgumentParser(description="Learns the built-in lists, and writes them into the package.")
    parser.add_argument("--robocalls", type=Path, required=True, help="JSON lines with campaign and text")
    parser.add_argument("--star", type=Path, required=True, help="the dialogues folder of the STAR corpus")
    parser.add_argument("--meetings", type=Path, required=True, help="the ICSI meetings, as speaker|text|tags")
    parser.add_argument("--corpus", type=Path, nargs="+", default=[], help="speech, needed until it is in --work")
    parser.add_argument("--work", type=Path, required=True, help="where the speech is kept, as a line gives it")
    arguments = parser.parse_args()
    work = arguments.work
    work.mkdir(parents=True, exist_ok=True)
    if not (work / "speech").exists():
        _keep_speech(work / "speech", arguments.corpus or parser.error("the first run needs --corpus"))
    write_json_lines(work / _ORDINARY, [*_dialogues(arguments.star), *_stretches(arguments.meetings)])
    robocalls = json_lines([arguments.robocalls])
    _learn("cancellation", work, BUILT_IN / "cancellation.toml")
    _learn("scam", work, BUILT_IN / "scam.toml", robocalls)
    _learn("scam", work, work / TRIAL_LIST, [row for row in robocalls if not is_held_out(row["campaign"])])


if __name__ == "__main__":
    main()
