import json
import random
from pathlib import Path

import numpy as np
import pytest
import soundfile

from appliance.lists.learning.regression import Sample, fit
from appliance.service.config.lists import named_lists
from tests.rig.command import json_lines, tipring
from tests.rig.speech import PROMPTS, prompt, synthetic

FILLER = "well the weather was fine and we walked over to see my sister about her garden last week you know"
TELLING = ["enter your password", "followed by the pound key", "the conference number", "an invalid extension"]
INNOCENT = "we spoke yesterday"


def call(rng, wanted):
    parts = [" ".join(rng.choices(FILLER.split(), k=rng.randint(4, 9))) for _ in range(6)]
    parts += [*rng.sample(TELLING, rng.randint(2, 4)), "oh"] if wanted else rng.choices([*TELLING, "hello"])
    parts += [INNOCENT] * (not wanted and rng.random() < 0.5) + ["thank you for calling"]
    return ". ".join(rng.sample(parts, len(parts))).capitalize()


def table(path, seed, count=200):
    rng = random.Random(seed)
    rows = [json.dumps({"text": call(rng, number % 2), "wanted": number % 2}) for number in range(count)]
    path.write_text("\n".join(rows))
    return path


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    folder = tmp_path_factory.mktemp("learned")
    done = tipring("learn", table(folder / "calls.jsonl", 0), "--out", folder / "mine.toml")
    assert done.returncode == 0, done.stderr
    return folder / "mine.toml"


def test_it_finds_what_tells_the_calls_apart(learned):
    [found] = named_lists(str(learned)).lists
    heaviest = [entry.text for entry in found.entries[:4]]
    assert all(any(text in phrase for text in heaviest) for phrase in TELLING)
    assert any(entry.weight < 0 and entry.text in INNOCENT for entry in found.entries)
    assert not any(entry.text in ("oh", "thank you for calling") for entry in found.entries)  # too short; in all calls


def test_its_level_holds_on_new_calls_and_in_real_speech(learned):
    [report] = json_lines("evaluate", table(learned.with_name("new.jsonl"), 1), "--list", learned)
    assert report["caught_percent"] > 95
    assert report["false_alerts_percent"] <= 3
    wanted = learned.with_name("wanted.wav")
    soundfile.write(wanted, np.concatenate([prompt("agent-pass"), synthetic("and then the conference number")]), 8000)
    [alert] = json_lines("spot", "--list", learned, wanted, PROMPTS / "vm-password.wav")
    assert (alert["alert"], Path(alert["file"])) == ("mine", wanted)


def test_plain_text_suggestions_and_speech(tmp_path):
    rng = random.Random(0)
    (tmp_path / "wanted").mkdir()
    for number in range(30):
        (tmp_path / "wanted" / f"{number}.txt").write_text(call(rng, True))
    (tmp_path / "others.txt").write_text("\n".join(call(rng, False) for _ in range(30)))
    suggested = 'except = ["no password"]\n[signs."asks for a key"]\n"(star|pound) key" = 2\n"purple elephant" = 3'
    (tmp_path / "start.toml").write_text(suggested)
    command = ["learn", "--wanted", "wanted", "--unwanted", "others.txt", "--suggest", "start.toml", "--out", "a.toml"]

    def weights(*more):
        assert tipring(*command, *more, cwd=tmp_path).returncode == 0
        [found] = named_lists(str(tmp_path / "a.toml")).lists
        assert found.exceptions == ("no password",)
        assert {entry.sign for entry in found.entries if entry.text == "purple elephant"} == {"asks for a key"}
        return {entry.text: entry.weight for entry in found.entries}

    def of_the_key(weights):
        return sum(weight for text, weight in weights.items() if text.endswith(" key"))

    plain, with_speech = weights(), weights("--speech", *[PROMPTS / "agent-pass.wav"] * 20)
    assert plain["purple elephant"] > 2  # nothing speaks against it
    assert of_the_key(with_speech) < of_the_key(plain) - 1  # as any talk seems full of it


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("text,wanted\nhello there,yes\ngoodbye,no", "give at least 8"),
        ("text,wanted\nhello,perhaps", ":2: wanted must be yes or no"),
        (
            "text,wanted\n" + "\n".join(f"{word} {word},{at % 2}" for at, word in enumerate(FILLER.split())),
            "no phrases that",
        ),
        (f"file,wanted\n{PROMPTS / 'beep.wav'},yes", "has no transcript"),
    ],
    ids=["few", "label", "alike", "audio"],
)
def test_what_cannot_be_learned_from_is_named_and_nothing_is_written(tmp_path, text, cause):
    (calls := tmp_path / "calls.csv").write_text(text)
    assert cause in tipring("learn", calls, "--out", tmp_path / "a.toml").stderr
    assert not (tmp_path / "a.toml").exists()


def test_the_regression_finds_the_weights_that_made_its_samples():
    rng, truth = np.random.default_rng(0), np.array([2.0, 1.0, -1.5])
    rows = rng.random((4000, 3)) < 0.4
    wanted = rng.random(4000) < 1 / (1 + np.exp(1 - rows @ truth))
    samples = [Sample([(at, 1) for at in np.flatnonzero(row)], y, 1) for row, y in zip(rows, wanted, strict=True)]
    assert fit(samples, np.sign(truth) / 10, np.full(3, 0.1)) == pytest.approx(truth, abs=0.25)
