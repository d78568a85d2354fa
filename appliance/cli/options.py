"""Options that several commands share."""

from __future__ import annotations

import math
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import NamedTuple

from appliance.errors import UserError
from appliance.lists.phrase_list import PhraseList
from appliance.speech.model import Model, load_in_language
from appliance.speech.phrases import read_phrase_file
from appliance.speech.spotting import DEFAULT_THRESHOLD


class GivenLists(NamedTuple):
    lists: list[PhraseList]
    thresholds: dict[str, float]  # phrases' own, from any config among them


def add_model(parser: ArgumentParser) -> None:
    parser.add_argument("--language", default="", metavar="L", help="such as cs or pt-BR (default: the model's, or en)")
    parser.add_argument("--model", metavar="M", help="a model file or a built-in name (default: en, or else multi)")


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object a line")


def add_threshold(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--threshold", type=float, default=DEFAULT_THRESHOLD, metavar="X", help="the least confidence (default: 0.5)"
    )


def add_audio(parser: ArgumentParser) -> None:
    parser.add_argument(
        "audio",
        nargs="+",
        metavar="AUDIO",
        help="a recording, a folder of them, or - for a WAV stream on standard input",
    )


def add_phrases(parser: ArgumentParser) -> None:
    parser.add_argument("--phrases", type=Path, action="append", default=[], metavar="FILE", help="one phrase a line")
    parser.add_argument("-p", "--phrase", action="append", default=[], help="a phrase; may be given many times")


def add_lists(parser: ArgumentParser) -> None:
    kinds = "scam, cancellation, a list file, a config, or CONFIG#NAME for one of its lists"
    parser.add_argument("--list", action="append", default=[], metavar="LIST", help=kinds)
    parser.add_argument("--alert", type=float, metavar="N", help="the alert level, in place of the list's own")


def add_sides(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--sides",
        type=lambda names: [name.strip() for name in names.split(",")],
        default=[],
        metavar="A,B",
        help="whose speech each channel holds, for a list with a side",
    )


def add_label(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--label", default="wanted", metavar="COLUMN", help="says whether a call should alert (default: wanted)"
    )


def given_model(arguments: Namespace) -> Model:
    return load_in_language(arguments.model, arguments.language)


def given_lists(arguments: Namespace, model: Model) -> GivenLists:
    if arguments.alert is not None and not (arguments.list and 0 < arguments.alert < math.inf):
        raise UserError("--alert must be above 0, and goes with --list")
    if not arguments.list:
        return GivenLists([], {})
    from appliance.service.config.lists import named_lists

    lists: dict[str, PhraseList] = {}
    thresholds: dict[str, float] = {}
    for name in dict.fromkeys(arguments.list):
        named = named_lists(name)
        thresholds |= named.thresholds
        if not (filled := [each for each in named.lists if each.entries]):
            raise UserError(f"{name}: holds no {'phrases' if named.lists else 'lists'}")
        for each in filled:
            each.check_language(model.language_code)
            if each.name in lists:
                raise UserError(f"two of the lists are named {each.name!r}")
            lists[each.name] = each.with_alert(arguments.alert) if arguments.alert and not each.expect_within else each
    return GivenLists(list(lists.values()), thresholds)


def given_phrases(arguments: Namespace) -> list[str]:
    return [*(phrase for path in arguments.phrases for phrase in read_phrase_file(path)), *arguments.phrase]


def required_phrases(arguments: Namespace, model: Model) -> list[str]:
    if phrases := given_phrases(arguments) or list(model.own_phrases):
        return phrases
    raise UserError(
        f"{arguments.phrases[0]}: holds no phrases" if arguments.phrases else "give phrases with -p or --phrases"
    )
