"""tipring check"""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from appliance.cli import options
from appliance.control.own_phrases import review_own_part
from appliance.errors import UserError
from appliance.lists.list_review import ListReview, review_list
from appliance.reporting.events import printable
from appliance.service.config import load_config
from appliance.service.dialogs.dialog import compile_dialog
from appliance.service.listening import compile_config
from appliance.speech.grammars.grammar import read_grammar
from appliance.speech.grammars.review import warnings_of
from appliance.speech.grammars.sentences import all_meanings
from appliance.speech.model import Model
from appliance.speech.patterns import pronounce_patterns
from appliance.speech.phrase_review import review


def add_arguments(parser: ArgumentParser) -> None:
    options.add_phrases(parser)
    options.add_lists(parser)
    parser.add_argument("--config", type=Path, metavar="FILE", help="a config, with all that its lines listen for")
    parser.add_argument("--grammar", action="append", default=[], metavar="FILE", help="a grammar or a directory")
    parser.add_argument("--dialog", type=Path, action="append", default=[], metavar="FILE", help="a dialog")
    parser.add_argument("--strict", action="store_true", help="take a grammar's or a dialog's warnings for mistakes")
    options.add_model(parser)
    options.add_json(parser)


def run(arguments: Namespace) -> int:
    model = options.given_model(arguments)
    _show_cautions(model, arguments.json)
    if arguments.config:
        _show_config(arguments.config, arguments.json)
    for each in options.given_lists(arguments, model).lists:
        _show_review(review_list(model, each), arguments.json)
    other = arguments.config or arguments.list or arguments.grammar or arguments.dialog
    if arguments.phrase or arguments.phrases or not other:
        _show_phrases(model, options.required_phrases(arguments, model), arguments.json)
    sound = [_show_mistakes(name, partial(_review_grammar, model, name), arguments) for name in arguments.grammar]
    sound += [_show_mistakes(path, partial(_review_dialog, model, path), arguments) for path in arguments.dialog]
    return 0 if all(sound) else 1


def _show_config(path: Path, as_json: bool) -> None:
    compiled = compile_config(load_config(path))
    lines_by_phrases: dict[tuple[Model, tuple[str, ...]], list[str]] = {}
    for line in compiled.config.lines:
        shared = (phrase for each in line.lists if each.only_shares_phrases for phrase in each.phrases)
        phrases = tuple(dict.fromkeys([*line.own_phrases, *shared]))
        lines_by_phrases.setdefault((compiled.model_for(line_name=line.name), phrases), []).append(line.name)
    for (model, phrases), names in lines_by_phrases.items():
        heading = f"On {', '.join(names)}:{'' if phrases else ' no phrases of its own'}"
        print(json.dumps({"lines": names}) if as_json else printable(heading))
        _show_cautions(model, as_json)
        _show_phrases(model, phrases, as_json)
    used = {each.name: each for line in compiled.config.lines for each in line.lists}
    for name, each in ({each.name: each for each in compiled.config.lists.values()} | used).items():
        if name not in used or not each.only_shares_phrases:
            found = review_own_part(compiled.model_for(list_name=name), each)
            found.warnings.extend([] if name in used else ["no line uses it"])
            _show_review(found, as_json)
    print(json.dumps({"file": str(path), "mistakes": []}) if as_json else printable(f"{path}: no mistakes"))


def _show_cautions(model: Model, as_json: bool) -> None:
    if cautions := model.cautions():
        lines = "\n".join(f"warning: {caution}" for caution in cautions)
        print(json.dumps({"language": model.language_code, "warnings": cautions}) if as_json else lines)


def _show_review(found: ListReview, as_json: bool) -> None:
    if not as_json:
        print("\n".join(map(printable, found.lines())))
        return
    print(json.dumps({"list": found.name, "summary": found.summary, "warnings": found.warnings}))
    for reviews, marks in ((found.phrases, {}), (found.exceptions, {"exception": True})):
        for each in reviews:
            print(json.dumps(each._asdict() | marks))


def _review_grammar(model: Model, name: str) -> list[str]:
    grammar = read_grammar(model, [name], needs_language=True)
    return warnings_of(grammar, all_meanings(grammar))


def _review_dialog(model: Model, path: Path) -> list[str]:
    return compile_dialog(model, path).warnings


def _show_mistakes(file: str | Path, review_file: Callable[[], list[str]], arguments: Namespace) -> bool:
    """Returns whether the file has none."""
    mistakes, warnings = [], []
    try:
        warnings = review_file()
    except UserError as error:
        mistakes = str(error).split("\n")
    if arguments.strict:
        mistakes, warnings = mistakes + warnings, []
    if arguments.json:
        print(json.dumps({"file": str(file), "mistakes": mistakes, "warnings": warnings}))
    else:
        lines = [*(f"warning: {warning}" for warning in warnings), *(mistakes or [f"{file}: no mistakes"])]
        print("\n".join(map(printable, lines)))
    return not mistakes


def _show_phrases(model: Model, texts: Sequence[str], as_json: bool) -> None:
    for each in review(pronounce_patterns(model, texts)):
        print(json.dumps(each._asdict()) if as_json else "\n".join(map(printable, each.lines())))
