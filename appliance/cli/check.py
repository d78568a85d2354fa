"""tipring check"""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from appliance.cli import options
from appliance.errors import UserError
from appliance.reporting.events import printable
from appliance.service.config import load_config
from appliance.service.dialogs.dialog import compile_dialog
from appliance.service.listening import compile_config
from appliance.speech.grammars.grammar import read_grammar
from appliance.speech.model import Model, load_model
from appliance.speech.patterns import pronounce_patterns
from appliance.speech.phrase_review import review


def add_arguments(parser: ArgumentParser) -> None:
    options.add_phrases(parser)
    parser.add_argument("--config", type=Path, metavar="FILE", help="a config, with all that its lines listen for")
    parser.add_argument("--grammar", action="append", default=[], metavar="FILE", help="an SRGS grammar")
    parser.add_argument("--dialog", type=Path, action="append", default=[], metavar="FILE", help="a dialog")
    options.add_model(parser)
    options.add_json(parser)


def run(arguments: Namespace) -> int:
    model = load_model(arguments.model)
    if arguments.config:
        _show_config(arguments.config, arguments.json)
    if arguments.phrase or arguments.phrases or not (arguments.config or arguments.grammar or arguments.dialog):
        _show_phrases(model, options.required_phrases(arguments, model), arguments.json)
    sound = [_show_mistakes(name, partial(read_grammar, model, [name]), arguments.json) for name in arguments.grammar]
    sound += [_show_mistakes(path, partial(compile_dialog, model, path), arguments.json) for path in arguments.dialog]
    return 0 if all(sound) else 1


def _show_config(path: Path, as_json: bool) -> None:
    compiled = compile_config(load_config(path))
    lines_by_phrases: dict[tuple[Model, tuple[str, ...]], list[str]] = {}
    for line in compiled.config.lines:
        lines_by_phrases.setdefault((compiled.model_of(line).model, tuple(dict.fromkeys(line.phrases))), []).append(
            line.name
        )
    for (model, phrases), names in lines_by_phrases.items():
        heading = f"On {', '.join(names)}:{'' if phrases else ' no phrases'}"
        print(json.dumps({"lines": names}) if as_json else printable(heading))
        _show_phrases(model, phrases, as_json)
    print(json.dumps({"file": str(path), "mistakes": []}) if as_json else printable(f"{path}: no mistakes"))


def _show_mistakes(file: str | Path, compile_file: Callable[[], object], as_json: bool) -> bool:
    """Returns whether the file has none."""
    mistakes = []
    try:
        compile_file()
    except UserError as error:
        mistakes = str(error).split("\n")
    if as_json:
        print(json.dumps({"file": str(file), "mistakes": mistakes}))
    else:
        print("\n".join(map(printable, mistakes or [f"{file}: no mistakes"])))
    return not mistakes


def _show_phrases(model: Model, texts: Sequence[str], as_json: bool) -> None:
    for each in review(pronounce_patterns(model, texts)):
        print(json.dumps(each._asdict()) if as_json else "\n".join(map(printable, each.lines())))
