"""tipring train"""

from __future__ import annotations

import math
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from appliance.cli.trainers import model_to_start_from, show_progress
from appliance.errors import UserError
from appliance.speech.model import model_for, model_from
from appliance.speech.model_file import ModelFile, write_model
from appliance.speech.multilingual.catalogue import code_of, known_language
from appliance.training.corpora import CorpusEntry, read_corpus
from appliance.training.manifest import read_manifest

_MOST_STATES = 10_000


def add_arguments(parser: ArgumentParser) -> None:
    shared = ArgumentParser(add_help=False)
    shared.add_argument("corpora", nargs="+", type=Path, metavar="CORPUS", help="a corpus folder, as it is published")
    shared.add_argument("--out", type=Path, required=True, metavar="MODEL", help="the model file to write")
    shared.add_argument("--work", type=Path, metavar="DIR", help="where progress is kept (default: MODEL.work)")
    shared.add_argument(
        "--noise", type=Path, action="append", default=[], metavar="DIR", help="recordings of noise or music, no speech"
    )
    shared.add_argument("--manifest", type=Path, metavar="FILE", help="names the corpora and the noise within CORPUS")
    kinds = parser.add_subparsers(required=True, metavar="KIND")
    neural = kinds.add_parser("neural", parents=[shared], help="a model like en; needs the train extra")
    neural.add_argument("--minutes", type=float, default=600, help="how long the student learns (default: 600)")
    neural.add_argument("--start", metavar="MODEL", help="go on from this model, such as en, and not from Whisper")
    neural.add_argument("--cut", action="store_true", help="a smaller network, as multi has: quicker, but less sure")
    neural.add_argument(
        "--large", type=Path, metavar="MODEL", help="also write this one, with a second look as in en-large"
    )
    neural.add_argument(
        "--language", dest="tag", metavar="L", help="of the corpora, where they do not say (default: en)"
    )
    neural.set_defaults(recipe=_neural)
    adapt = kinds.add_parser("adapt", parents=[shared], help="teach a model your language or accent; needs that extra")
    adapt.add_argument(
        "--language", dest="tag", metavar="L", help="of the corpora, where they do not say (default: en)"
    )
    adapt.add_argument("--minutes", type=float, default=20, help="how long it learns (default: 20)")
    adapt.add_argument("--start", metavar="MODEL", help="the model to adapt (default: en, or else multi)")
    adapt.set_defaults(recipe=_adapt)
    gaussian = kinds.add_parser("gaussian", parents=[shared], help="tied triphones like en-gaussian, in any language")
    gaussian.add_argument("--language", default="en", metavar="L", help="en (the default), cs or a language file")
    gaussian.add_argument("--lexicon", type=Path, metavar="FILE", help="a word and its phones a line")
    gaussian.add_argument("--states", type=int, metavar="N", help="tied states (default: by the corpus, at most 2510)")
    gaussian.add_argument("--mumble", choices=["loop", "spread"], default="loop", help="where its penalty lies")
    gaussian.add_argument("--no-shortlist", action="store_true", help="score every state exactly, which is slow")
    gaussian.add_argument("--no-channel", action="store_true", help="the recordings are already of telephone lines")
    gaussian.set_defaults(recipe=_gaussian, tag=None)


def run(arguments: Namespace) -> int:
    show_progress()
    if "minutes" in arguments and not 0 < arguments.minutes < math.inf:
        raise UserError("--minutes must be more than 0")
    known_language(language := arguments.tag or "en")
    if arguments.manifest:
        manifest = read_manifest(arguments.manifest)
        utterances = [utterance for root in arguments.corpora for utterance in manifest.utterances(root, language)]
        arguments.noise += [root / name for root in arguments.corpora for name in manifest.noise]
    else:
        utterances = [utterance for folder in arguments.corpora for utterance in read_corpus(folder, language)]
    work = arguments.work or arguments.out.with_name(f"{arguments.out.name}.work")
    for folder in (work, arguments.out.parent):
        folder.mkdir(parents=True, exist_ok=True)
    for path, file in arguments.recipe(arguments, utterances, work):
        write_model(path, file)
        print(f"wrote {path}")
    print(f"{work} can be deleted")
    return 0


@contextmanager
def _train_extra() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise UserError(f"neural training needs {error.name}: run pip install '.[train]' in the checkout") from error


def _adapt(arguments: Namespace, utterances: list[CorpusEntry], work: Path) -> Iterator[tuple[Path, ModelFile]]:
    language = arguments.tag or utterances[0].language
    if len(codes := {code_of(language), *(code_of(each.language) for each in utterances)}) > 1:
        raise UserError(f"a model is adapted to one language, but these are given: {', '.join(sorted(codes))}")
    known_language(language)
    start = model_to_start_from(arguments.start or model_for(language))
    if start.kind != "multilingual":  # which may learn a language that it does not serve yet
        model_from(start).in_language(language)
    with _train_extra():
        from appliance.measuring.gain import gain_lines
        from appliance.training.neural.adaptation import adapted
        from appliance.training.noises import Noises
    noises = Noises(arguments.noise, np.random.default_rng(0))
    file, held_out = adapted(start, utterances, noises, work, arguments.minutes)
    yield arguments.out, file
    print("\n".join(gain_lines(model_from(start), model_from(file), held_out, noises)))


def _neural(arguments: Namespace, utterances: list[CorpusEntry], work: Path) -> Iterable[tuple[Path, ModelFile]]:
    with _train_extra():
        from appliance.training.neural.recipe import train
    start = model_to_start_from(arguments.start) if arguments.start else None
    if arguments.large:
        arguments.large.parent.mkdir(parents=True, exist_ok=True)
    files = train(utterances, arguments.noise, work, arguments.minutes, start, bool(arguments.large), arguments.cut)
    return zip((arguments.out, arguments.large), files, strict=False)


def _gaussian(arguments: Namespace, utterances: list[CorpusEntry], work: Path) -> Iterable[tuple[Path, ModelFile]]:
    from appliance.training.hmm.language_files import read_language
    from appliance.training.hmm.recipe import Recipe, train

    if arguments.states is not None and not 0 < arguments.states <= _MOST_STATES:
        raise UserError(f"--states must be from 1 to {_MOST_STATES}")
    language = read_language(arguments.language, arguments.lexicon)
    recipe = Recipe(language, arguments.states, arguments.mumble, not arguments.no_shortlist, not arguments.no_channel)
    return [(arguments.out, train(utterances, arguments.noise, work, recipe))]
