"""Streaming: the same audio gives the same hits, however it is cut, batched and scheduled."""

import pickle
import random

import numpy as np
import pytest

from appliance.speech.decoder import PHRASES, Decoder, Finished, Shed
from appliance.speech.spotting import Hit, compile_phrases
from tests.rig.speech import prompt, silence

TEXTS = ["congratulations", "successfully", "open source", "configuration", "demonstration", "password"]


@pytest.fixture(scope="module")
def plan(en):
    return compile_phrases(en, TEXTS, threshold=0)


@pytest.fixture(scope="module")
def speech():
    return prompt("demo-congrats")[:100_000]


def whole(model, plan, samples):
    return [hit for _, hit in Decoder(model).decode(plan, [samples[:, None]])]


def confident(results):
    return [hit for hit in results if isinstance(hit, Hit) and hit.confidence >= 0.5]


@pytest.mark.parametrize("size", [1, 79, 80, 1921, 50_000])
def test_cutting_changes_nothing(en, plan, speech, size):
    pieces = [speech[start : start + size, None] for start in range(0, len(speech), size)]
    expected = whole(en, plan, speech)
    assert {"congratulations", "successfully"} <= {hit.phrase for hit in confident(expected)}
    assert [hit for _, hit in Decoder(en).decode(pickle.loads(pickle.dumps(plan)), pieces)] == expected


def test_lines_that_share_paused_passes_get_their_own_hits(en, plan, speech):
    rng, decoder = random.Random(0), Decoder(en)
    audio = {decoder.open(plan): speech[start : start + 30_000] for start in range(0, 60_000, 6001)}
    unfed, results = dict(audio), []
    while unfed or decoder.busy:
        feeds = []
        for stream in rng.sample(list(unfed), min(len(unfed), 3)):
            piece, unfed[stream] = np.split(unfed[stream], [rng.randrange(700)])
            feeds.append((stream, piece.tobytes()))
        results += decoder.step(feeds, budget=0)  # a single step of the scorer
        for stream in [stream for stream, rest in unfed.items() if not len(rest)]:
            stream.finish()
            del unfed[stream]
        for _ in range(rng.randrange(30)):
            results += decoder.step([], budget=0)
        results += decoder.step([]) if rng.random() < 0.1 else []
    for stream, samples in audio.items():
        assert [result for owner, result in results if owner is stream] == [*whole(en, plan, samples), Finished()]


def test_a_stream_closed_in_the_middle_of_a_pass_harms_no_other(en, plan, speech):
    decoder = Decoder(en)
    leaving, staying = decoder.open(plan), decoder.open(plan)
    results = decoder.step([(leaving, speech[:8000].tobytes()), (staying, speech[:8000].tobytes())], budget=0)
    leaving.close()
    results += decoder.step([(staying, speech[8000:].tobytes())])
    staying.finish()
    assert results + decoder.step([]) == [(staying, result) for result in [*whole(en, plan, speech), Finished()]]


def test_a_phrase_at_the_very_end_is_reported(en, plan):
    samples = prompt("vm-password")
    samples = samples[: np.flatnonzero(np.abs(samples) > 500)[-1]]
    [hit] = confident(whole(en, plan, samples))
    assert hit.phrase == "password"
    assert hit.end <= hit.reported == round(len(samples) / 8000, 2)


def test_times_stay_right_around_lost_audio(en, plan):
    word = np.concatenate([silence(0.5), prompt("vm-password")])
    decoder = Decoder(en)
    stream = decoder.open(plan)
    results = decoder.step([(stream, word.tobytes())])
    stream.skip(8000 * 86_400 * 1000 - len(word))
    results += decoder.step([(stream, word.tobytes())])
    stream.finish()
    first, second = confident(result for _, result in results + decoder.step([]))
    assert second.start - first.start == pytest.approx(86_400_000, abs=0.15)


def test_overload_sheds_the_backlog_and_counts_it(en, plan, speech):
    decoder = Decoder(en)
    stream, results = decoder.open(plan), []
    for chunk in prompt("demo-instruct")[:76_800].reshape(-1, 1920):
        results += decoder.step([(stream, chunk.tobytes())], budget=0)
    results += decoder.step([(stream, speech.tobytes())])
    shed = [result for _, result in results if isinstance(result, Shed)]
    assert 6 < sum(each.end - each.start for each in shed) < 9.6
    assert stream.late_frames > 600
    later = confident(result for _, result in results)[0]
    assert later.start - 9.6 == pytest.approx(confident(whole(en, plan, speech))[0].start, abs=0.15)


def test_swapping_the_plan_keeps_the_line_running(en, plan, speech):
    decoder = Decoder(en)
    stream = decoder.open(compile_phrases(en, ["congratulations"]))
    results = decoder.step([(stream, speech[:40_000].tobytes())])
    stream.listen(PHRASES, compile_phrases(en, ["configuration"]))
    results += decoder.step([(stream, np.tile(speech, 2).tobytes()), (stream, prompt("demo-congrats").tobytes())])
    assert [hit.phrase for _, hit in results][:2] == ["congratulations", "configuration"]
