"""tipring bench"""

from __future__ import annotations

import json
import os
import sys
import tempfile
from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from pathlib import Path

import numpy as np
import soundfile

from appliance.cli import options
from appliance.errors import UserError
from appliance.measuring.capacity import PERCENTILES, Trial, search, try_lines
from appliance.service.config import MAX_LINES
from appliance.service.dialogs.synthesis import synthesise
from appliance.service.workers.realtime import ask_for_realtime
from appliance.speech.c_objects import chosen_kernels
from appliance.speech.model import RATE
from appliance.speech.spotting import compile_phrases
from firmware_iface.recording import read_mono

_PHRASES = ["collect", "person to person", "operator", "third number", "calling card"]
_SPEECH = "Hello, I would like to charge this to my calling card, or else could I speak to an operator, please?"
_LONGEST_SECONDS = 600


def add_arguments(parser: ArgumentParser) -> None:
    options.add_phrases(parser)
    parser.add_argument("--lines", type=int, metavar="N", help="try only this many lines on a core")
    parser.add_argument("--seconds", type=float, default=5, help="of each trial (default: 5)")
    parser.add_argument("--audio", metavar="FILE", help="what the lines hear (default: synthetic speech)")
    options.add_model(parser)
    options.add_json(parser)


def run(arguments: Namespace) -> int:
    lines, seconds = arguments.lines, arguments.seconds
    if not (1 <= seconds <= _LONGEST_SECONDS and (lines is None or 1 <= lines <= MAX_LINES)):
        raise UserError(f"--seconds must be from 1 to {_LONGEST_SECONDS}, and --lines from 1 to {MAX_LINES}")
    model = options.given_model(arguments)
    plan = compile_phrases(model, options.given_phrases(arguments) or model.own_phrases or _PHRASES)
    speech = read_mono(arguments.audio) if arguments.audio else next(synthesise([_SPEECH], "en-us"))[1]
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    if refused := ask_for_realtime(wanted=True):
        print(f"tipring: without {' and '.join(refused)}, other programs can make frames late", file=sys.stderr)
    if not arguments.json:
        print(f"One core of {len(cores)}, {chosen_kernels()} kernels, {len(plan.phrases)} phrases; times in ms")
        print("lines  busy    late   lost  " + "".join(f"{f'{each}%':>7}" for each in PERCENTILES))
    most = 0
    with tempfile.NamedTemporaryFile(suffix=".wav") as file:
        path = Path(file.name)
        soundfile.write(path, np.resize(speech, round((seconds + 1) * RATE)), RATE)
        for trial in [try_lines(model, plan, path, lines, seconds)] if lines else search(model, plan, path, seconds):
            print(json.dumps(asdict(trial) | {"holds": trial.holds}) if arguments.json else _row(trial), flush=True)
            most = max(most, trial.lines * trial.holds)
    if not lines:
        in_all = min(most * len(cores), MAX_LINES)
        summary = f"A core holds {most} lines, so this box should hold about {in_all}."
        print(json.dumps({"lines_a_core": most, "estimated_lines": in_all}) if arguments.json else summary)
    return 0


def _row(trial: Trial) -> str:
    late, times = trial.late_frames / max(trial.frames, 1), "".join(f"{ms:7.2f}" for ms in trial.frame_ms.values())
    verdict = "holds" if trial.holds else "too many"
    return f"{trial.lines:5}  {trial.load:4.0%} {late:7.2%} {trial.lost_frames:6}  {times}  {verdict}"
