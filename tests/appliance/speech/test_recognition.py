"""The recogniser on hand-written scores."""

import copy
import datetime
import pickle
from dataclasses import replace

import numpy as np
import pytest

from appliance.speech import lexicon
from appliance.speech.decoder import Decoder
from appliance.speech.grammars.built_in import values
from appliance.speech.grammars.grammar import read_grammar
from appliance.speech.phones import ENGLISH
from appliance.speech.recognition import GrammarSearch, compile_grammar, interpreted
from appliance.speech.recognition_settings import RecognitionSettings
from appliance.speech.rejection import Rejection
from appliance.speech.utterance import SpeechBegan, Utterance
from tests.rig.scores import FRAME, scores_of

NAMES = "john smith {1} | john brown {2} | mary johnson {3}"


@pytest.fixture
def plan(en, tmp_path):
    def plan(expansion, model=en, **options):
        (tmp_path / "g").write_text(f"#ABNF 1.0; $r = {expansion};")
        return compile_grammar(model, read_grammar(model, ["g"], tmp_path), **options)

    return plan


@pytest.fixture
def hear(en):
    return lambda plan, *script: Decoder(en).search_table(plan, scores_of(*script))


@pytest.mark.parametrize("rejection", Rejection)
def test_a_sentence_of_the_grammar_is_accepted_and_any_other_rejected(plan, hear, rejection):
    names = pickle.loads(pickle.dumps(plan(NAMES, rejection=rejection)))
    [heard] = hear(names, "john", 0.8, "brown")
    assert (heard.text, heard.value, heard.rejected) == ("john brown", "2", False)
    for script in (("john", "wayne"), ("what", "time"), ("john", "smith", "is", "not", "wanted"), ("john",)):
        assert hear(names, *script)[0].rejected


def test_a_rejected_utterance_has_its_best_sentence_and_silence_has_none(plan, hear):
    assert hear(plan(NAMES), "joan", "smythe")[0].text == "john smith"
    assert hear(plan(NAMES), 20.0) == [Utterance("", "", 0.0, True, 0.0, 0.0)]


@pytest.mark.parametrize("rejection", Rejection)
def test_background_noise_does_not_add_up_against_a_sentence(en, plan, rejection):
    table = scores_of(3.0, "john", 30.0, "smith", 300.0)
    table[table[:, ENGLISH.blank] == 0, ENGLISH.blank] = -0.05
    [heard] = Decoder(en).search_table(plan(NAMES, rejection=rejection), table)
    assert (heard.value, heard.rejected) == ("1", False)


def test_weights_settle_what_the_audio_cannot_and_leave_the_fit_alone(plan, hear):
    [two], [too] = hear(plan("/9/ two | too"), "to"), hear(plan("two | /9/ too"), "to")
    assert (two.text, too.text) == ("two", "too")
    together = two.confidence + two.alternatives[0].confidence
    assert hear(plan("two | /9/ seven"), "to")[0].confidence == pytest.approx(together, abs=1e-4)


def test_answers_that_sound_alike_share_the_confidence(plan, hear):
    names = plan("kathy lee {1} | cathy lee {2} | kathy leigh {3} | john smith {4} | jon smith {4}")
    [heard], [john] = hear(names, "cathy", "lee", "please"), hear(names, "john", "smith")
    assert sorted(each.value for each in (heard, *heard.alternatives)) == ["1", "2", "3"]
    assert [each.confidence for each in (heard, *heard.alternatives)] == pytest.approx([john.confidence / 3] * 3, 0.1)
    assert (heard.rejected, john.rejected, john.alternatives) == (True, False, ())


def test_um_before_and_please_after_are_in_neither_text_nor_value(plan, hear):
    for script in (("john", "smith", "please"), ("um", 0.5, "it's", "john", "smith", "thank", "you")):
        [heard] = hear(plan(NAMES), *script)
        assert (heard.text, heard.value, heard.rejected) == ("john smith", "1", False)


def test_digits_as_people_say_them(plan, hear):
    [heard] = hear(plan("$<builtin:digits>"), "double", "two", "forty", "seven", "nine", "oh", "four")
    assert (heard.value, heard.rejected) == ("2247904", False)


@pytest.mark.parametrize(("today", "days"), [(4, ["20270112", "20270105"]), (8, ["20270112"])])
def test_next_tuesday_is_unsure_where_it_has_two_meanings(plan, hear, monkeypatch, today, days):
    [heard] = hear(plan("$<builtin:date>"), "next", "tuesday")
    monkeypatch.setattr(values, "local_date", lambda: datetime.date(2027, 1, today))
    heard = interpreted(heard)
    assert [each.value for each in (heard, *heard.alternatives)] == days
    assert (heard.rejected, heard.confidence < 0.8) == (False, len(days) > 1)


@pytest.mark.parametrize("heard_as", ["oh", "ah"])
def test_a_faint_short_word_is_not_dropped_from_a_number_with_confidence(en, plan, heard_as):
    table = scores_of("nine", heard_as, "four")
    faint = table[:, ENGLISH.tagged(lexicon.look_up(heard_as)[0])[0]] == 0
    table[faint, ENGLISH.blank] = -2.0
    [heard] = Decoder(en).search_table(plan("$<builtin:digits>"), table)
    assert heard.value == "904" or heard.rejected


def test_scripts_wait_until_they_are_off_the_frame_thread(plan, hear):
    scripted = plan("one {out.n = 1} | two {out = missing.n}")
    [one], [two] = hear(scripted, "one"), hear(scripted, "two")
    assert one.rejected
    one, two = (interpreted(pickle.loads(pickle.dumps(each))) for each in (one, two))
    assert (one.value, one.rejected, two.rejected) == ({"n": 1}, False, True)
    assert "line 1: the script failed: TypeError" in two.fault


def test_garbage_takes_any_speech_or_none(plan, hear):
    keyword = plan("$GARBAGE (operator | collect) $GARBAGE")
    for script in (("operator",), ("get", "me", "the", "operator", "now", "please")):
        assert [(heard.text, heard.rejected) for heard in hear(keyword, *script)] == [("operator", False)]
    assert hear(keyword, "get", "me", "the", "manager")[0].rejected


def test_every_reading_of_a_token_is_as_good(plan, hear):
    for script in ("room nineteen ninety nine", "room one nine nine nine"):
        assert [(heard.text, heard.rejected) for heard in hear(plan("room 1999"), *script.split())] == [
            ("room 1999", False)
        ]


@pytest.mark.parametrize(
    ("name", "script", "value"),
    [
        ("boolean", "that's right", "yes"),
        ("digits", "oh oh seven two two", "00722"),
        ("number", "minus two thousand and forty one point oh five", "-2041.05"),
        ("number", "nineteen hundred", "1900"),
    ],
)
def test_built_in_grammars(plan, hear, name, script, value):
    assert hear(plan(f"say $<builtin:{name}>"), "say", *script.split())[0].value == value


def test_a_long_oh_is_one_digit(en, plan):
    table = scores_of("oh")
    table[26] = table[25]
    [heard] = Decoder(en).search_table(plan("$<builtin:digits>"), table)
    assert (heard.value, heard.rejected) == ("0", False)


def test_word_links_are_reused_in_a_long_utterance(en, plan):
    digits = np.random.default_rng(0).integers(1, 10, 1500)
    words = ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
    table = np.maximum(scores_of(*(words[digit - 1] for digit in digits)), -6)
    assert Decoder(en).search_table(plan("$<builtin:digits>"), table)[0].value == "".join(map(str, digits))


def test_the_lag_test_counts_each_frame_and_lag_past_its_threshold(en, plan):
    model = copy.copy(en)
    constants = {"lag_seconds": (0.04, 0.2, 0.6), "lag_thresholds": (5, 9, 20), "lag_limit_seconds": 10 * FRAME}
    model.recognition = replace(en.recognition, **constants)
    table = scores_of("john", "smith", "again")
    search = GrammarSearch(plan(NAMES, model, rejection=Rejection.LAGS), len(table))
    [heard] = Decoder(en).search_table(search, table)
    leads = np.r_[np.zeros(15), search.trace]
    count = sum((leads[lag:] - leads[:-lag] > limit).sum() for lag, limit in ((1, 5), (5, 9), (15, 20)))
    assert count > 10
    assert (heard.confidence, heard.rejected) == (10.5 / (10.5 + count), True)


def test_a_live_line_finds_each_utterance(plan, hear):
    results = hear(plan(NAMES, live=True), 12.0, "john", "smith", 0.8, "mary", 1.0, "johnson", 2.0, "what", "time")
    assert [type(result) for result in results] == [SpeechBegan, Utterance] * 3
    assert [heard.value for heard in results[1::2] if not heard.rejected] == ["1", "3"]
    assert (results[1].start, results[1].end) == (13.0, 13.52)


def test_a_live_line_waits_longer_where_more_may_follow(plan, hear):
    results = hear(plan("$<builtin:digits>", live=True), "five", "six", 0.9, "seven", 1.5, "nine")
    assert [heard.value for heard in results[1::2]] == ["567", "9"]


def test_a_click_is_no_utterance_and_endless_speech_is_cut(en, plan, hear):
    table = scores_of()
    table[30, [ENGLISH.blank, *ENGLISH.tagged(("K",))]] = -5, 0
    assert Decoder(en).search_table(plan(NAMES, live=True), table) == []
    first = hear(plan(NAMES, live=True), *["music"] * 100)[1]
    assert (first.rejected, first.end - first.start) == (True, pytest.approx(30, abs=0.1))


@pytest.mark.parametrize(
    "damage", [{"silence": [-1]}, {"beam": float("nan")}, {"lag_seconds": [1]}, {"most_active": 0}]
)
def test_damaged_settings_are_refused(en, damage):
    with pytest.raises(ValueError, match="out of range"):
        RecognitionSettings.read(vars(en.recognition) | damage)
