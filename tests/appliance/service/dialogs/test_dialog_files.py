"""A dialog's mistakes, and its prompts."""

import re

import numpy as np
import pytest

from appliance.errors import UserError
from appliance.service.dialogs.dialog import compile_dialog
from appliance.service.dialogs.synthesis import synthesise
from appliance.speech.grammars.meaning import Meaning
from tests.rig.speech import PROMPTS, prompt

ASK = '[state.ask]\nphrases = ["yes", "no"]\n'
DONE = 'on_match = { outcome = "done" }\n'


@pytest.fixture
def compiled(en, tmp_path):
    def compiled(text):
        (tmp_path / "d.toml").write_text(text)
        return compile_dialog(en, tmp_path / "d.toml")

    return compiled


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "a dialog needs states"),
        ("version = 2", "needs a newer tipring"),
        ("[state.a]\nprompt = “Hello”", "straight quotes"),
        (f'start = "b"\n{ASK}{DONE}', "there is no state 'b'"),
        (f'voice = "nobody"\n{ASK}{DONE}prompt = "Hello"', "voice 'nobody'"),
        (f"{ASK}{DONE}promt = 'Hello'", "did you mean prompt?"),
        (f"{ASK}{DONE}tries = 0", "tries must be a whole number from 1 to 20"),
        (f"{ASK}{DONE}keys = {{ 12 = 'yes' }}", "'12' is not one key"),
        (f"{ASK}{DONE}grammar = 'absent.abnf'", "absent.abnf: No such file"),
        (f"{ASK}{DONE}keywords = ['東京']", "cannot be pronounced"),
        (f"{ASK}{DONE}on_hang_up = 'ask'", "on_hang_up can only name an outcome"),
        (ASK, "needs on_match or on_value"),
        (f"{ASK}on_match = 'aks'", "there is no state 'aks'; did you mean 'ask'?"),
        (f"{ASK}on_match = {{ say = 'Thanks' }}", "on_match needs either go or outcome"),
        (f"{ASK}on_value = {{ yes = 'ask' }}", "the answer 'no' leads nowhere"),
        (f"{ASK}{DONE}on_value = {{ maybe = 'ask' }}", "'maybe', which no answer gives"),
        ("[state.a]\ngrammar = 'builtin:digits'\non_value = { 1 = 'a' }", "it needs on_match"),
        (f"{ASK}{DONE}[state.lost]\noutcome = 'lost'", "state 'lost': no call can reach it"),
        (f"{ASK}{DONE}on_give_up = 'ask'", "a silent caller would come back to it for ever"),
        ("[state.a]\ngo = 'b'\n[state.b]\ngo = 'a'", "for ever"),
        ("[state.a]\nprompt = 'Hello'", "needs either go or outcome"),
        ("[state.a]\non_match = 'a'", "nothing to listen for"),
        (f"{ASK}{DONE}prompt = 'Hello {{name}}'", "{name} is not the name of a state"),
        (f"{ASK}{DONE}prompt = 'Hello {{ask'", "a brace has no partner"),
        (
            f"{ASK}on_match = 'b'\non_give_up = 'b'\n[state.b]\nprompt = '{{ask}}'\noutcome = 'x'",
            "before {ask} has been",
        ),
    ],
    ids=lambda value: value[-30:],
)
def test_a_mistake_is_found_before_any_call(compiled, text, cause):
    with pytest.raises(UserError, match=f"d.toml: .*{re.escape(cause)}"):
        compiled(text)


def test_a_prompt_joins_recordings_text_and_the_words_of_an_answer(compiled):
    said = [str(PROMPTS / "auth-thankyou.wav"), "You said {a.text}, or {a}."]
    dialog = compiled(f"[state.a]\ngrammar = 'builtin:digits'\non_match = {{ say = {said}, outcome = 'done' }}")
    audio, clips = dialog.prompts.render(said, {"a": Meaning("40", "four oh")}), dialog.prompts.clips
    parts = [prompt("auth-thankyou"), *(clips[text] for text in ("You said", "four", "oh", ", or", "4", "0"))]
    assert np.array_equal(audio[audio != 0], np.concatenate([part[part != 0] for part in parts]))


def test_texts_that_are_spoken_together_come_apart_whole():
    texts = ["One. Two! Three?", "R&D <break time='9s'/> [[x", "-", "no", *(f"number {n}" for n in range(70))]
    together = dict(synthesise(texts, "en-us"))
    for text in (*texts[:4], texts[-1]):
        assert len(together[text]) == pytest.approx(len(next(synthesise([text], "en-us"))[1]), abs=800)
    assert 1600 < len(together["no"]) < 6400
