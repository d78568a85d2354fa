"""The built-in multilingual model, as commands, configs and grammars use it."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile

import tipring as library
from appliance.errors import UserError
from appliance.service.config import parse_config
from appliance.service.dialogs.dialog import compile_dialog
from appliance.service.listening import compile_config
from appliance.speech.grammars.grammar import read_grammar
from appliance.speech.model import load_in_language, load_model, model_from, model_path
from appliance.speech.model_file import read_model
from appliance.speech.multilingual.model import PHONE_ERRORS
from appliance.speech.phrases import pronounce_phrases
from appliance.speech.stock_phrases import languages_with_stock_phrases
from tests.rig.command import json_lines, tipring
from tests.rig.speech import silence, synthetic_in

ROOT = Path(__file__).parents[4]


def recording(folder, language, text):
    soundfile.write(path := folder / f"{text}.wav", np.r_[silence(0.4), synthetic_in(language, text), silence(1)], 8000)
    return path


@pytest.mark.parametrize(
    ("language", "said", "phrase", "other"),
    [
        ("cs", "Potřebuji číslo platební karty hned.", "PLATEBNÍ karty", "dárkový poukaz"),
        ("es", "Necesito su tarjeta de crédito ahora.", "tarjeta de crédito", "cuenta bancaria"),
        ("de", "Bitte nennen Sie Ihre Kontonummer noch einmal.", "Kontonummer", "Gutscheinkarte"),
        ("fr", "Donnez votre numéro de téléphone à la banque.", "numéro de téléphone", "carte cadeau"),
    ],
)
def test_a_typed_phrase_is_spotted(tmp_path, language, said, phrase, other):
    path = recording(tmp_path, language, said)
    hits = json_lines("spot", "--language", language, "--threshold", 0, "-p", phrase, "-p", other, path)
    assert max(hits, key=lambda hit: hit["confidence"])["phrase"] == phrase
    assert len(library.spot_file(path, [phrase, other], threshold=0, language=language)) == len(hits)


def test_check_shows_ipa_which_brackets_take_back():
    [shown] = json_lines("check", "--language", "cs", "-p", "děkuji za 3 žádosti")
    assert shown["said"] == [["děkuji [d e k u j i]"], ["za [z a]"], ["tři [t r ʃ i]"], ["žádosti [ʒ a d o s t i]"]]
    written = ["děkuji", "x [d e k u j i]", "x [ˈɟɛ.ku.jɪ]", "x [/ɟɛkʊjiː/]"]
    assert len({each.likeliest_phones for each in pronounce_phrases(load_in_language(None, "cs"), written)}) == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--language", "th", "-p", "x"], "Thai (th) is not served"),
        (["--language", "xx", "-p", "x"], "'xx' is not served"),
        (["--language", "cs", "--model", "en", "-p", "ano"], "is for English, not Czech"),
        (["--language", "cs", "-p", "x [AA N OW]"], "'A' is not a sound in IPA"),
        (["--language", "cs", "-p", "привет"], "cannot be pronounced"),
        (["--language", "cs", "--list", "scam"], "'scam' is made for English, but the language here is Czech"),
        (["--language", "cs", "--grammar", "builtin:date"], "cannot be spoken in Czech"),
        (["--language", "de", "--grammar", "builtin:grammar/currency"], "cannot be spoken in German, only in English"),
        (["--language", "fi", "--grammar", "builtin:boolean"], "cannot be spoken in Finnish"),
        (["--language", "de", "--grammar", ROOT / "examples/dialogs/directory-cs.abnf"], "cs-CZ is not supported"),
        (["--dialog", ROOT / "examples/dialogs/directory-cs.toml"], "is written in Czech"),
    ],
)
def test_refusals(arguments, message):
    done = tipring("check", *arguments)
    assert done.returncode
    assert message in done.stdout + done.stderr


def test_a_language_that_was_never_measured_says_so_and_a_hopeless_one_is_refused():
    assert "Croatian was never measured" in tipring("check", "--language", "hr", "-p", "dobar dan").stdout
    assert "never measured" not in tipring("check", "--language", "cs", "-p", "dobrý den").stdout
    file = read_model(model_path("multi"))
    with pytest.raises(UserError, match=r"Czech \(cs\) is not served: the model gets 70%"):
        model_from(replace(file, settings=file.settings | {PHONE_ERRORS: {"cs": 0.7}})).in_language("cs")


def test_the_manual_has_the_errors_that_the_model_carries():
    listed = re.findall(r"`(\w+)` [\w ]+ \| (\d+)%", (ROOT / "docs/measurements.md").read_text())
    assert dict(listed) == {code: f"{100 * error:.0f}" for code, error in load_model("multi").phone_errors.items()}
    assert model_path("multi").stat().st_size < 12e6


@pytest.mark.parametrize(
    ("language", "grammar", "answers"),
    [
        ("cs", "boolean", {"ano prosím": "yes", "ne děkuji": "no"}),
        ("es", "boolean", {"claro que sí": "yes", "no gracias": "no"}),
        ("de", "boolean", {"ja bitte": "yes", "nein danke": "no"}),
        ("fr", "boolean", {"tout à fait": "yes", "non merci": "no"}),
        ("cs", "digits?length=4", {"nula sedm čtyři devět": "0749", "dvacet jedna padesát osm": "2158"}),
        ("es", "digits?length=4", {"cero siete cuatro nueve": "0749"}),
        ("de", "digits?length=4", {"null sieben fünfundzwanzig": "0725"}),
        ("fr", "digits?length=4", {"quatorze soixante-douze": "1472"}),
    ],
)
def test_built_in_grammars(tmp_path, language, grammar, answers):
    paths = [recording(tmp_path, language, text) for text in answers]
    heard = json_lines("recognize", "--language", language, "--grammar", f"builtin:{grammar}", *paths)
    assert [each["value"] for each in heard] == list(answers.values())


@pytest.mark.parametrize("language", [*languages_with_stock_phrases(), "fi"])
def test_a_choice_between_namesakes_is_spoken_and_heard_in_the_language(tmp_path, language):
    (tmp_path / "names.csv").write_text("Anna,201\nAnna,202\n")
    (tmp_path / "d.toml").write_text('[state.a]\ngrammar = "names.csv"\non_match = { outcome = "done" }')
    model = load_in_language("multi", language)
    dialog = compile_dialog(model, tmp_path / "d.toml")
    assert dialog.choice
    assert ("Which one?" in dialog.prompts.clips) == (language == "en")
    assert all(len(clip) for clip in dialog.prompts.clips.values())
    assert read_grammar(model, ["builtin:phone" if language == "fi" else "builtin:boolean"]).graph.arcs


def compiled(folder, top, *lines, previous=None):
    tables = (
        f'[[line]]\nname = "{number}"\nsource = "rtp:127.0.0.1:{4000 + number}"\nphrases = ["central"]\n{keys}\n'
        for number, keys in enumerate(lines)
    )
    return compile_config(parse_config(f"{top}\n{''.join(tables)}", folder / "tipring.toml"), previous)


def test_lines_in_different_languages_share_one_copy_of_the_model(tmp_path):
    first = compiled(tmp_path, 'language = "es"\nmodel = "en-large"', "", 'language = "fr"', 'language = "EN"')
    spanish, french, english = first.config.lines
    assert first.model_of(spanish) is first.model_of(french)
    assert english.model == "en-large"
    assert [first.model_for(line_name=name).voice for name in "012"] == ["es", "fr", "en-us"]

    second = compiled(tmp_path, 'language = "es"', "", 'language = "de"', previous=first)
    assert second.model_of(second.config.lines[1]) is first.model_of(french)
    assert [second.lines[name].phrases is first.lines[name].phrases for name in "01"] == [True, False]


def test_a_list_is_refused_on_a_line_in_another_language(tmp_path):
    top = '[list.mine]\nlanguage = "cs"\nphrases = ["platební karta"]\n[list.names]\nphrases = ["Western Union"]'
    assert compiled(tmp_path, top, 'language = "cs-CZ"\nlists = ["mine", "names"]', 'lists = ["names"]')
    with pytest.raises(UserError, match="line '0': list 'mine' is made for Czech, but the language here is English"):
        compiled(tmp_path, top, 'lists = ["mine"]')
    with pytest.raises(UserError, match="line '0': Japanese"):
        compiled(tmp_path, "", 'language = "ja"')
