"""tipring spot"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from appliance.cli import options
from appliance.cli.recordings import Blocks, Whereabouts, for_each_recording
from appliance.lists.recorded_call import Heard, RecordedCall, sides_of
from appliance.lists.rules import ListCompiler
from appliance.lists.weighing import Alert
from appliance.speech.decoder import Decoder
from appliance.speech.model import load_model


def add_arguments(parser: ArgumentParser) -> None:
    options.add_phrases(parser)
    options.add_lists(parser)
    options.add_sides(parser)
    options.add_threshold(parser)
    options.add_model(parser)
    options.add_json(parser)
    options.add_audio(parser)


def run(arguments: Namespace) -> int:
    model, lists = load_model(arguments.model), options.given_lists(arguments)
    phrases = options.given_phrases(arguments) if lists else options.required_phrases(arguments, model)
    plan, rules = ListCompiler(model).compile(phrases, lists, arguments.threshold)
    decoder, show = Decoder(model), _as_json if arguments.json else _for_people

    def spot(path: str, channels: int, blocks: Blocks) -> None:
        assert plan
        for told in RecordedCall(rules).listen(decoder, plan, blocks, sides_of(channels, arguments.sides, rules)):
            channel = told.channel if isinstance(told, Heard) else None
            print(show(Whereabouts(path, channels, channel), told), flush=path == "-")

    return for_each_recording(arguments.audio, spot)


def _as_json(origin: Whereabouts, told: Heard | Alert) -> str:
    more: dict[str, object]
    if isinstance(told, Alert):
        more = {"heard": told.wordings, "reasons": told.reasons}
        fields = {"alert": told.list, "phrases": told.phrases, "start": told.start, "end": told.end}
    else:
        hit, more = told.hit, {"heard": told.hit.wording}
        fields = {name: getattr(hit, name) for name in ("phrase", "start", "end", "reported", "confidence")}
    return origin.as_json(**fields, **{name: value for name, value in more.items() if value})


def _for_people(origin: Whereabouts, told: Heard | Alert) -> str:
    if isinstance(told, Alert):
        reasons = f" ({'; '.join(told.reasons)})" if told.reasons else ""
        why = f"{', '.join(told.heard) or 'none of its phrases was heard in time'}{reasons}"
        return origin.for_people(f"{told.end:.2f} s  ALERT {told.list}: {why}")
    hit = told.hit
    phrase = f'{hit.phrase}: "{hit.wording}"' if hit.wording else hit.phrase
    return origin.for_people(f"{hit.start:.2f}-{hit.end:.2f} s  {phrase}  ({hit.confidence:.2f})")
