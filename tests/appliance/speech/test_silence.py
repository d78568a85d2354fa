"""The network rests in silence, and no hit is the worse for it."""

import random
from dataclasses import replace

import numpy as np
import pytest

from appliance.speech.decoder import Decoder, Finished
from appliance.speech.model import BUILT_IN, model_from
from appliance.speech.model_file import read_model
from appliance.speech.score_table import score_table
from appliance.speech.spotting import compile_phrases
from tests.rig.speech import at_level, idle_line, prompt

SOFT_STARTS = {"digits/5": "five", "digits/30": "thirty", "digits/hundred": "hundred", "hello-world": "hello world"}


@pytest.fixture(scope="module")
def restless():
    file = read_model(BUILT_IN / "en.model")
    return model_from(replace(file, settings=file.settings | {"gate": {}}))


def talk(dbfs, lead=0):
    """Words far apart, over hiss and hum."""
    pieces = [np.pad(at_level(prompt(name), dbfs), (24_000 + lead, 0)) for name in SOFT_STARTS]
    clean = np.pad(np.concatenate(pieces), (0, 16_000))
    return clean + idle_line(len(clean), -62)


def hits(model, samples):
    return [
        hit for _, hit in Decoder(model).decode(compile_phrases(model, [*SOFT_STARTS.values()]), [samples[:, None]])
    ]


def resting(model, samples):
    """Whether each frame has the scores of silence, in which no phone is likelier than another."""
    table = score_table(model, samples)
    return table[:, 0] == table[:, 1]


@pytest.mark.parametrize(("dbfs", "hum"), [(-90, 0), (-60, 0), (-50, 3), (-35, 1)])
def test_it_rests_through_hiss_and_hum_at_any_level(en, dbfs, hum):
    assert resting(en, idle_line(8000 * 60, dbfs, hum)).mean() > 0.97


@pytest.mark.parametrize("dbfs", [-45, -20])
def test_resting_changes_no_hit_wherever_a_soft_sound_begins(en, restless, dbfs):
    for lead in range(0, 1920, 237):
        samples = talk(dbfs, lead)
        rested, unrested = hits(en, samples), hits(restless, samples)
        assert resting(en, samples).mean() > 0.4
        assert [hit.phrase for hit in rested] == [hit.phrase for hit in unrested] == [*SOFT_STARTS.values()]
        assert [hit.end for hit in rested] == pytest.approx([hit.end for hit in unrested], abs=0.13)


def test_lines_that_rest_at_different_times_get_their_own_hits(en):
    rng, decoder, plan = random.Random(0), Decoder(en), compile_phrases(en, [*SOFT_STARTS.values()])
    audio = {decoder.open(plan): talk(-30, lead) for lead in (0, 3000, 7000, 11_000)}
    results = []
    for first in range(0, max(map(len, audio.values())), 700):
        results += decoder.step([(line, samples[first : first + 700].tobytes()) for line, samples in audio.items()], 0)
        for _ in range(rng.randrange(5, 40)):
            results += decoder.step([], budget=0)
    for line in audio:
        line.finish()
    results += decoder.step([])
    for line, samples in audio.items():
        assert [result for owner, result in results if owner is line] == [*hits(en, samples), Finished()]
