"""tipring enroll"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from appliance.cli import options
from appliance.cli.training_log import show_progress
from appliance.speech.model import load_model, model_for, model_path
from appliance.speech.model_file import read_model, write_model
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
    name = arguments.model or model_for(arguments.language)
    load_model(name)  # says what is wrong with a damaged one
    arguments.out.parent.mkdir(parents=True, exist_ok=True)
    write_model(arguments.out, enrol(lessons, read_model(model_path(name))))
    print(f"wrote {arguments.out}; try it with: tipring spot --model {arguments.out} AUDIO")
    return 0
