"""tipring recognize"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from appliance.cli import options
from appliance.cli.recordings import Blocks, Whereabouts, for_each_recording, recordings_named
from appliance.speech.decoder import Decoder
from appliance.speech.grammars.grammar import read_grammar
from appliance.speech.model import load_model
from appliance.speech.recognition import Utterance, compile_grammar
from appliance.speech.rejection import Rejection

_NOTHING = Utterance("", "", 0.0, True, 0.0, 0.0)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--grammar",
        action="append",
        required=True,
        metavar="FILE",
        help="an SRGS grammar, FILE#RULE, or builtin:boolean, builtin:digits or builtin:number; several are joined",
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
    model = load_model(arguments.model)
    grammar = read_grammar(model, arguments.grammar)
    plan = compile_grammar(model, grammar, rejection=Rejection(arguments.rejection), threshold=arguments.threshold)
    decoder, show = Decoder(model), _as_json if arguments.json else _for_people

    def recognize(path: str, channels: int, blocks: Blocks) -> None:
        results = dict(decoder.decode(plan, blocks))
        for channel in range(channels):
            utterance = results.get(channel, _NOTHING)  # a recording may hold no samples
            assert isinstance(utterance, Utterance)
            print(show(Whereabouts(path, channels, channel), utterance))

    return for_each_recording(recordings_named(arguments.audio), recognize)


def _as_json(origin: Whereabouts, heard: Utterance) -> str:
    return origin.as_json(text=heard.text, confidence=heard.confidence, rejected=heard.rejected, value=heard.value)


def _for_people(origin: Whereabouts, heard: Utterance) -> str:
    sentence = heard.text if heard.value == heard.text else f"{heard.text} = {heard.value}"
    if heard.rejected:
        sentence = f"rejected; nearest: {sentence}" if heard.text else "rejected; no sentence fits"
    return origin.for_people(f"{sentence}  ({heard.confidence:.2f})")
