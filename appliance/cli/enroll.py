"""tipring enroll"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from appliance.cli import options
from appliance.cli.trainers import model_to_start_from, show_progress
from appliance.speech.model import model_for
from appliance.speech.model_file import write_model
from appliance.training.hmm.enrolment import enrol
from appliance.training.hmm.lessons import Lessons


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "folder", type=Path, metavar="DIR", help="DIR/PHRASE/*.wav; optionally also _other/, _background/, _sentences/"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="MODEL", help="the model file to write")
    options.add_model(parser)


def run(arguments: Namespace) -> int:
    show_progress()
    lessons = Lessons(arguments.folder)
    start = model_to_start_from(arguments.model or model_for(arguments.language))
    arguments.out.parent.mkdir(parents=True, exist_ok=True)
    write_model(arguments.out, enrol(lessons, start))
    print(f"wrote {arguments.out}; try it with: tipring spot --model {arguments.out} AUDIO")
    return 0
