"""en-large: a second look changes confidences alone, however the work is cut and paused."""

import random

import pytest

from appliance.speech.decoder import PHRASES, Decoder, Finished
from appliance.speech.joint_plan import JointPlan, Part
from appliance.speech.model import load_model
from appliance.speech.spotting import Hit, compile_phrases
from tests.rig.speech import prompt, silence

# Most are only close to what is said, and so doubtful.
TEXTS = ["congratulations", "success", "install", "execute", "open sores", "configure", "demonstrations", "have", "and"]


@pytest.fixture(scope="module")
def large():
    return load_model("en-large")


@pytest.fixture(scope="module")
def plan(large):
    return compile_phrases(large, TEXTS, threshold=0)


@pytest.fixture(scope="module")
def speech():
    return prompt("demo-congrats")[:100_000]


def whole(model, plan, samples):
    return [hit for _, hit in Decoder(model).decode(plan, [samples[:, None]])]


def test_it_gives_the_hits_of_en_at_the_same_times_and_rejudges_the_doubtful(en, large, plan, speech):
    first, second = whole(en, compile_phrases(en, TEXTS, threshold=0), speech), whole(large, plan, speech)
    assert [(hit.phrase, hit.end, hit.reported) for hit in second] == [
        (hit.phrase, hit.end, hit.reported) for hit in first
    ]
    doubtful = [large.doubt.least < hit.logit < large.doubt.most for hit in first]
    assert [one != other for one, other in zip(first, second, strict=True)] == doubtful
    assert 3 < sum(doubtful) < len(doubtful)


@pytest.mark.parametrize("threshold", [0.02, 0.5, 0.9])
def test_the_threshold_only_filters(large, plan, speech, threshold):
    expected = [hit for hit in whole(large, plan, speech) if hit.confidence >= threshold]
    assert whole(large, compile_phrases(large, TEXTS, threshold), speech) == expected


def test_a_list_beside_the_phrases_gets_its_second_looks_too(large, plan, speech):
    joint = JointPlan((Part(compile_phrases(large, ["installed"])), Part(plan, "list")))
    listed = [hit.confidence for hit in whole(large, joint, speech) if hit.list_name]
    assert listed == [hit.confidence for hit in whole(large, plan, speech)]


def test_lines_whose_looks_are_paused_get_their_own_hits_in_order(large, plan, speech):
    rng, decoder, results = random.Random(0), Decoder(large), []
    audio = {decoder.open(plan): speech[start : start + 40_000] for start in (0, 17_001, 50_000)}
    for first in range(0, 40_000, 800):
        results += decoder.step([(line, samples[first : first + 800].tobytes()) for line, samples in audio.items()], 0)
        for _ in range(rng.randrange(100, 500)):
            results += decoder.step([], budget=0)
    for line in audio:
        line.finish()
    results += decoder.step([])
    for line, samples in audio.items():
        assert [result for owner, result in results if owner is line] == [*whole(large, plan, samples), Finished()]
        assert line.late_frames == 0


def test_with_no_time_for_looks_hits_still_come_and_frames_count_as_late(en, large, plan, speech):
    decoder, results = Decoder(large), []
    line = decoder.open(plan)
    for piece in [*speech[:96_000].reshape(-1, 1920), *silence(2.4).reshape(-1, 1920)]:
        results += decoder.step([(line, piece.tobytes())], budget=0)
        for _ in range(21):  # a chunk's steps, with a lead-in's search to spare
            results += decoder.step([], budget=0)
    expected = whole(en, compile_phrases(en, TEXTS, threshold=0), speech[:96_000])
    assert [hit for _, hit in results if hit.end < 11] == [hit for hit in expected if hit.end < 11]
    assert line.late_frames > 0


@pytest.mark.parametrize("ending", ["swap", "close"])
def test_a_line_may_change_or_go_in_the_middle_of_a_look(large, plan, speech, ending):
    decoder = Decoder(large)
    leaving, staying = decoder.open(plan), decoder.open(plan)
    results = decoder.step([(leaving, speech[:16_000].tobytes())])
    results += decoder.step([(leaving, speech[16_000:30_000].tobytes()), (staying, speech[:14_000].tobytes())], 0)
    for _ in range(400):
        results += decoder.step([], budget=0)
    assert decoder.busy
    leaving.close() if ending == "close" else leaving.listen(PHRASES, None)
    results += decoder.step([(staying, speech[14_000:].tobytes())])
    staying.finish()
    results += decoder.step([])
    assert [result for owner, result in results if owner is staying] == [*whole(large, plan, speech), Finished()]
    if ending == "swap":
        given = [result.phrase for owner, result in results if owner is leaving and isinstance(result, Hit)]
        assert given[:3] == [hit.phrase for hit in whole(large, plan, speech)[:3]]
