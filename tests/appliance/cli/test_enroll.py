import shutil
import subprocess
import sys

import numpy as np
import pytest
import soundfile
import soxr

from appliance.speech.model_file import read_model
from tests.rig.command import json_lines, tipring
from tests.rig.speech import PROMPTS, at_level, prompt, silence

WORDS = {"password": "vm-password", "Čtvrtek ráno": "digits/day-4", "seventeen": "digits/17"}
FLUENT = PROMPTS / "agent-pass.wav"  # "Please enter your password followed by the pound key."


def write(path, *sounds):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, np.concatenate(sounds), 8000)
    return path


def said_again(name, seed):
    rng = np.random.default_rng(seed)
    word = at_level(soxr.resample(prompt(name), 8000 * rng.uniform(0.92, 1.08), 8000), rng.uniform(-32, -22))
    padded = np.pad(word, rng.integers(1000, 5000, 2))
    return (padded + rng.normal(0, 20, len(padded))).astype(np.int16)


@pytest.fixture(scope="module")
def lessons(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lessons")
    for phrase, name in WORDS.items():
        for seed in range(5):
            write(folder / phrase / f"{seed}.wav", said_again(name, seed))
    return folder


@pytest.fixture
def folder(lessons, tmp_path):
    return shutil.copytree(lessons, tmp_path / "lessons")


def enrolled(folder):
    done = tipring("enroll", folder, "--out", model := folder.with_suffix(".model"))
    assert done.returncode == 0, done.stderr
    return model, done.stderr


@pytest.fixture(scope="module")
def model(lessons):
    return enrolled(lessons)[0]


def test_its_words_are_spotted_among_others_with_no_phrase_list(model, tmp_path):
    names = ["digits/day-4", "digits/day-0", "vm-goodbye", "digits/17", "digits/40", "vm-password"]
    call = write(tmp_path / "call.wav", *(said_again(name, 9) for name in names))
    assert [hit["phrase"] for hit in json_lines("spot", "--model", model, call)] == [
        "Čtvrtek ráno",
        "seventeen",
        "password",
    ]
    assert [hit["phrase"] for hit in json_lines("spot", "--model", model, "-p", "ČTVRTEK RÁNO", call)] == [
        "ČTVRTEK RÁNO"
    ]
    assert "'operator' was not taught" in tipring("spot", "--model", model, "-p", "operator", call).stderr


def test_it_is_evaluated_on_transcripts_with_words_that_it_does_not_know(model, tmp_path):
    [hit] = json_lines("spot", "--model", model, PROMPTS / "agent-pass.wav")
    (labels := tmp_path / "labels.csv").write_text(f"file,text\n{hit['file']},Please enter your {hit['phrase']}.")
    [report] = json_lines("evaluate", labels, "--model", model)
    assert (report["spoken"], report["misses"], report["false_alarms"]) == (1, 0, 0)


def test_a_word_is_found_in_fluent_speech_and_nowhere_else(model):
    (hit,) = json_lines("spot", "--model", model, FLUENT, PROMPTS / "demo-thanks.wav", PROMPTS / "conf-onlyperson.wav")
    assert (hit["phrase"], hit["start"], hit["end"]) == (
        "password",
        pytest.approx(0.72, abs=0.2),
        pytest.approx(1.4, abs=0.2),
    )


def test_a_path_that_rushes_through_a_word_is_no_hit(model, tmp_path):
    word = at_level(prompt("digits/17"), -25)
    hurried = word[: len(word) // 640 * 640].reshape(-1, 640)[:, :160].ravel()
    assert (
        json_lines("spot", "--model", model, write(tmp_path / "hurried.wav", silence(0.5), hurried, silence(0.5))) == []
    )


def test_its_words_serve_in_a_grammar(model, tmp_path):
    (grammar := tmp_path / "words.abnf").write_text(
        "#ABNF 1.0;\nlanguage cs;\nroot $a;\n$a = (password | seventeen)<1->;"
    )
    inside = write(tmp_path / "inside.wav", said_again("digits/17", 9), said_again("vm-password", 9))
    right, other = json_lines("recognize", "--model", model, "--grammar", grammar, inside, PROMPTS / "vm-goodbye.wav")
    assert (right["text"], right["rejected"], other["rejected"]) == ("seventeen password", False, True)


def test_a_bad_recording_is_named_and_changes_nothing(model, folder):
    write(folder / "password/silent.wav", silence(1))
    write(folder / "password/clipped.wav", at_level(prompt("vm-password"), -3))
    write(folder / "password/unlike.wav", said_again("digits/mon-0", 0))
    write(folder / "password/longer.wav", *[prompt("agent-pass")] * 6)
    (folder / "password/damaged.wav").write_bytes(b"RIFF")
    (folder / "password/.DS_Store").write_bytes(b"\0")
    other_model, messages = enrolled(folder)
    for name in ("silent", "clipped", "unlike", "longer"):
        assert f"{name}.wav: left out: it is {name}" in messages
    assert messages.count("left out") == 5
    np.testing.assert_array_equal(*(read_model(path).arrays["directions"] for path in (model, other_model)))


@pytest.mark.parametrize(
    ("name", "told"),
    [
        ("password/a.wav", None),
        ("a.wav", None),
        ("a.wav", "\ufeffPlease enter your PASSWORD, followed by the pound key.\r\n"),
        ("a.wav", "0,72\t1,40\tpassword\r\n"),
    ],
)
def test_retraining_on_a_sentence_makes_its_word_surer(model, folder, name, told):
    sentence = write(folder / "_sentences" / name, prompt("agent-pass"))
    if told:
        sentence.with_suffix(".txt").write_text(told)
    retrained, messages = enrolled(folder)
    assert "retrained on 1 of 1" in messages
    before, after = (json_lines("spot", "--model", each, FLUENT)[0]["confidence"] for each in (model, retrained))
    assert after > before


def test_a_sentence_that_cannot_be_cut_asks_for_marks(folder):
    write(folder / "_sentences/seventeen/a.wav", prompt("conf-onlyperson"))
    assert "mark them in a.txt" in enrolled(folder)[1]


def test_other_speech_and_background_get_states_of_their_own(model, folder):
    write(folder / "_other/a.wav", *(said_again("digits/70", seed) for seed in range(4)))
    write(folder / "_background/a.wav", np.random.default_rng(0).normal(0, 200, 16000).astype(np.int16))
    richer, near_miss = enrolled(folder)[0], PROMPTS / "digits/70.wav"
    assert read_model(richer).settings["background_states"] > read_model(model).settings["background_states"]
    options = "--threshold", "0", "-p", "seventeen", near_miss
    before, after = (
        max(hit["confidence"] for hit in json_lines("spot", "--model", each, *options)) for each in (model, richer)
    )
    assert after < before


@pytest.mark.parametrize(
    ("path", "text", "message"),
    [
        ("empty/notes.txt", "", "holds no recording"),
        ("_others/a.wav", "", "the only folders that start with _"),
        ("Password!/a.wav", "", "the same phrase"),
        ("_sentences/a.txt", "0.5 1 pasword", "is not one of the phrases"),
        ("_sentences/a.txt", "500 900 password", "does not lie within"),
    ],
)
def test_a_mistake_in_the_folder_is_named(folder, path, text, message):
    write(folder / "_sentences/a.wav", prompt("agent-pass"))
    (folder / path).parent.mkdir(exist_ok=True)
    (folder / path).write_text(text)
    done = tipring("enroll", folder, "--out", folder / "out.model")
    assert (done.returncode, message in done.stderr, (folder / "out.model").exists()) == (1, True, False)


def test_neither_trainer_imports_pytorch():
    code = "import sys, appliance.cli.enroll, appliance.training.hmm.recipe; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
