"""tipring recognize"""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from appliance.cli import options
from appliance.cli.recordings import Blocks, RecordingsWalk, recordings_named
from appliance.cli.whereabouts import Whereabouts
from appliance.speech.decoder import Decoder
from appliance.speech.grammars.grammar import read_grammar
from appliance.speech.grammars.meaning import as_text
from appliance.speech.recognition import compile_grammar, interpreted
from appliance.speech.rejection import Rejection
from appliance.speech.utterance import Alternative, Utterance

_NOTHING = Utterance("", "", 0.0, True, 0.0, 0.0)
_WORTH_SHOWING = 0.2


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--grammar",
        action="append",
        required=True,
        metavar="FILE",
        help="an SRGS or JSGF grammar, FILE#RULE, a CSV file of names, or one such as builtin:date; several are joined",
    )
    parser.add_argument(
        "--rejection",
        choices=[method.value for method in Rejection],
        default=Rejection.CONFIDENCE,
        help="by a whole-utterance confidence (the default), or by the test with three lags",
    )
    options.add_threshold(parser)
    options.add_model(parser)
    options.add_json(parser)
    options.add_audio(parser)


def run(arguments: Namespace) -> int:
    model = options.given_model(arguments)
    grammar = read_grammar(model, arguments.grammar)
    plan = compile_grammar(model, grammar, rejection=Rejection(arguments.rejection), threshold=arguments.threshold)
    show = _as_json if arguments.json else _for_people

    def recognize(path: str, channels: int, blocks: Blocks) -> Iterator[tuple[Whereabouts, Utterance]]:
        results = dict(Decoder(model).decode(plan, blocks))
        for channel in range(channels):
            utterance = results.get(channel, _NOTHING)  # a recording may hold no samples
            assert isinstance(utterance, Utterance)
            yield Whereabouts(path).in_channel(channel, channels), utterance

    walk = RecordingsWalk(recognize)
    for where, utterance in walk.results(recordings_named(arguments.audio)):
        print(show(where, interpreted(utterance)))
    return walk.status


def _as_json(where: Whereabouts, heard: Utterance) -> str:
    fields = {"text": heard.text, "confidence": heard.confidence, "rejected": heard.rejected, "value": heard.value}
    fields["alternatives"] = [each.as_json() for each in heard.alternatives]
    return json.dumps(where.row(**fields, **({"fault": heard.fault} if heard.fault else {})))


def _for_people(where: Whereabouts, heard: Utterance) -> str:
    def shown(each: Utterance | Alternative) -> str:
        sentence = each.text if each.value in (each.text, "") else f"{each.text} = {as_text(each.value)}"
        return f"{sentence or 'no sentence fits'}  ({each.confidence:.2f})"

    verdict = "" if not heard.rejected else "rejected; nearest: " if heard.text else "rejected; "
    near = [each for each in heard.alternatives if each.confidence >= _WORTH_SHOWING]
    line = verdict + "; or ".join([shown(heard), *map(shown, near)])
    return where.for_people(f"{line}  {heard.fault}".rstrip())
