"""Lists, from their text in a config to their alerts, on hand-written scores."""

import tomllib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from appliance.lists.phrase_list import Entry
from appliance.lists.plurals import stem
from appliance.lists.recorded_call import Heard, RecordedCall
from appliance.lists.rules import ListCompiler, read_list
from appliance.lists.scale import Said, Scale
from appliance.lists.transcripts import TranscriptListener, Turn, speak
from appliance.lists.weighing import Alert, Weighing
from appliance.service.config.lists import read_lists
from appliance.speech.decoder import Decoder
from appliance.speech.phones import ENGLISH
from appliance.speech.spotting import Hit
from tests.rig.scores import FRAME, scores_of


def listed(text):
    return read_lists({"x": tomllib.loads(text)}, Path())["x"]


def told(model, text, *script, own=(), side=None):
    """A text in the script is its words; a number is a pause."""
    plan, rules = ListCompiler(model).compile(own, [listed(text)], 0.5)
    table = scores_of(*(word for part in script for word in (part.split() if isinstance(part, str) else [part])))
    call = RecordedCall(rules)
    call.seconds = len(table) * FRAME
    return list(call.hear(Heard(hit, 0, side) for hit in Decoder(model).search_table(plan, table)))


def alerts(*arguments, **options):
    return [each for each in told(*arguments, **options) if isinstance(each, Alert)]


def reported(*arguments, **options):
    return [each.hit.heard for each in told(*arguments, **options) if isinstance(each, Heard)]


def test_one_stretch_of_audio_counts_once(en):
    text = 'phrases = ["want to cancel", "cancel my account"]\nalert = 2'
    assert alerts(en, text, "i don't want to cancel my account") == []
    [alert] = alerts(en, text, "i want to cancel so cancel my account")
    assert alert.phrases == ["want to cancel", "cancel my account"]


def test_neighbours_both_count(en):
    assert alerts(en, 'phrases = ["gift card", "routing number"]\nalert = 2', "gift card routing number")


def test_a_singular_and_its_plural_are_one_phrase(en):
    text = 'phrases = ["gift card", "gift cards", "bitcoin"]\nalert = 2'
    assert reported(en, text, "gift cards", 1.0, "gift card") == ["gift cards", "gift card"]
    assert alerts(en, text, "gift cards", 1.0, "gift card") == []


PLURALS = """card/cards fee/fees tax/taxes virus/viruses address/addresses penalty/penalties movie/movies case/cases
    charge/charges match/matches day/days grandchild/grandchildren photo/photos service/services"""


@pytest.mark.parametrize("pair", PLURALS.split())
def test_plurals(pair):
    assert len(set(map(stem, pair.split("/")))) == 1


def test_other_words_stay_apart():
    words = ["plan", "plane", "not", "note", "is", "i", "was", "his", "car", "care", "card"]
    assert len(set(map(stem, words))) == len(words)


def test_a_pattern_is_one_phrase(en):
    text = 'phrases = ["(cancel|close) my account", "too expensive"]\nalert = 2'
    assert alerts(en, text, "cancel my account", 1.0, "close my account") == []
    [alert] = alerts(en, text, "close my account it is too expensive")
    assert alert.wordings == ["close my account", "too expensive"]


def test_a_longer_phrase_on_the_line_does_not_hide_a_lists(en):
    assert alerts(en, 'phrases = ["gift card"]\nalert = 1', "buy a gift card", own=["buy a gift card"])


def test_a_phrase_of_both_the_line_and_a_list_is_reported_once(en):
    heard = reported(en, 'phrases = ["gift card"]\nalert = 1', "gift card gift card", own=["Gift card"])
    assert len(heard) == 2


def test_an_exception_cancels_only_the_hit_that_it_overlaps(en):
    text = """phrases = ["(cancel|close) (my|the)? account"]
        except = ["(don't|do not) want to cancel", "account alerts"]
        alert = 1"""
    assert told(en, text, "i don't want to cancel my account") == []
    assert told(en, text, "please cancel my account", 0.3, "alerts") == []
    assert alerts(en, text, "i don't want to cancel", 0.5, "well close my account")


WEIGHTED = """alert = 5
    within = 20
    [weights]
    "no payment is needed" = -3
    "right now" = 1
    [signs."asks for gift cards"]
    "gift card" = 3
    "scratch off" = 3
    [signs."asks for secrecy"]
    "don't tell anyone" = 2.5"""


def test_weights_add_up_and_the_alert_says_why(en):
    [alert] = alerts(en, WEIGHTED, "don't tell anyone", 5.0, "gift card", 1.0, "right now", 1.0, "scratch off")
    assert alert.phrases == ["gift card", "don't tell anyone"]
    assert alert.reasons == ("asks for gift cards", "asks for secrecy")


def test_only_hits_within_the_time_add_up(en):
    assert alerts(en, WEIGHTED, "don't tell anyone", 25.0, "gift card") == []


def test_a_second_phrase_of_a_sign_counts_half(en):
    assert alerts(en, WEIGHTED, "gift card", 1.0, "scratch off") == []
    assert alerts(en, WEIGHTED, "gift card", 1.0, "scratch off", 1.0, "right now")


def test_a_phrase_may_speak_for_innocence(en):
    assert alerts(en, WEIGHTED, "no payment is needed", 1.0, "don't tell anyone", 1.0, "gift card") == []


def test_a_large_weighted_list_reports_only_its_alert(en):
    text = WEIGHTED + "".join(f'\n"room {number}" = 1' for number in range(50))
    [alert] = told(en, text, "don't tell anyone", 1.0, "gift card")
    assert isinstance(alert, Alert)
    assert len(told(en, "report = true\n" + text, "don't tell anyone", 1.0, "gift card")) == 3


def test_an_unsure_hit_brings_part_of_its_weight(en):
    rule = read_list(en, listed("threshold = 0.5\nsure = 0.99\n" + WEIGHTED), 0.1).rule
    assert [round(rule.share(confidence), 2) for confidence in (0.5, 0.9, 0.99, 1)] == [0, 0.48, 1, 1]


NOTICE = 'phrases = ["call (may be|is being) recorded"]\nexpect_within = 10\nside = "agent"'


def test_a_phrase_that_must_be_heard_in_time(en):
    assert alerts(en, NOTICE, 5.0, "this call may be recorded", 20.0) == []
    assert alerts(en, NOTICE, 12.0, "this call may be recorded") == [Alert("x", (), 0, 10)]
    assert alerts(en, NOTICE, "hello", 30.0) == [Alert("x", (), 0, 10)]
    assert alerts(en, NOTICE, "wrong number") == []  # over before the time was up


def test_a_list_for_one_side(en):
    assert alerts(en, NOTICE, "this call is being recorded", 20.0, side="agent") == []
    assert told(en, NOTICE, "this call is being recorded", 20.0, side="caller") == [Alert("x", (), 0, 10)]
    rules = {"x": read_list(en, listed(NOTICE), 0.5).rule}
    assert Weighing().pass_time(0, 60, "caller", rules) == []


def hit(phrase, start, end):
    return Hit(phrase, start, end, end, 1.0, heard=phrase, list_name="x")


def test_both_parties_may_speak_at_once(en):
    rules = {"x": read_list(en, listed('phrases = ["gift card", "bitcoin"]\nalert = 2'), 0.5).rule}
    weighing = Weighing()
    weighing.hear(hit("gift card", 1, 2), "caller", rules)
    assert weighing.hear(hit("bitcoin", 1, 2), "called", rules).alerts


def test_after_a_pause_only_the_last_stretch_of_talk_counts(en):
    rules = {"x": read_list(en, listed('phrases = ["one", "two", "three"]\nalert = 3'), 0.5).rule}
    weighing, raised = Weighing(), []
    for start, phrases in enumerate(["one", "two", "three", "", "one two", "one two three"]):
        weighing.resume(100 * start)
        for at, phrase in enumerate(phrases.split(), 100 * start):
            raised += [alert.start for alert in weighing.hear(hit(phrase, at, at + 0.5), None, rules).alerts]
    assert raised == [401, 502]


@given(st.lists(st.tuples(st.integers(0, 5), st.floats(0, 2), st.floats(0.1, 1)), max_size=60))
def test_the_scale_counts_no_phrase_and_no_audio_twice(steps):
    entries, scale, end = [Entry(f"phrase {n}", n - 1.5) for n in range(6)], Scale(), 0.0
    for number, gap, share in steps:
        end += gap + 0.2
        scale.add(Said(hit(entries[number].text, end - 1, end), None), entries[number], share, None)
    counted = [Said(each.hit, None) for each in scale.counted()]
    assert len({said.hit.phrase for said in counted}) == len(counted)
    assert not any(one.overlaps(other) for at, one in enumerate(counted) for other in counted[:at])


@pytest.mark.parametrize(
    "said",
    ["i don't want to cancel my account", "buy a gift card today", "close the account and cancel my account today"],
)
def test_a_transcript_gives_the_hits_that_clear_speech_does(en, said):
    text = """phrases = ["(cancel|close) (my|the)? account", "gift card", "buy a gift card", "account today"]
        except = ["don't want to cancel"]"""
    read = read_list(en, listed(text), 0.5)
    heard = TranscriptListener(en, [read]).hear(speak(en, [Turn(None, said.title() + "!")]))
    assert [each.hit.heard for each in RecordedCall({"x": read.rule}).hear(heard)] == reported(en, text, said)


def test_the_level_may_be_higher_once_the_call_has_lasted(en):
    text = "alert_later = 6\n" + WEIGHTED
    assert alerts(en, text, "don't tell anyone", 1.0, "gift card")
    assert alerts(en, text, 20.0, "don't tell anyone", 1.0, "gift card") == []
    assert alerts(en, text, 20.0, "don't tell anyone", 1.0, "gift card", 1.0, "right now")


@pytest.mark.parametrize("order", [1, -1])
def test_a_wording_that_two_patterns_have_goes_to_the_first_in_audio_and_in_text(en, order):
    patterns = ["(gift|credit) card", "gift (card|voucher)"][::order]
    text = f"phrases = {patterns}\nalert = 1"
    listener = TranscriptListener(en, [read_list(en, listed(text), 0.5)])
    assert [each.hit.phrase for each in listener.hear(speak(en, [Turn(None, "a gift card")]))] == patterns[:1]
    assert [alert.phrases for alert in alerts(en, text, "a gift card")] == [patterns[:1]]


def test_a_list_with_sure_gives_up_a_phrase_that_starts_badly_but_not_one_that_ends_so(en):
    def heard(text, spoiled):
        plan, _ = ListCompiler(en).compile([], [listed(f'phrases = ["security department"]\nthreshold = 0\n{text}')], 0)
        table = scores_of("security", "department")
        spike = np.flatnonzero(table[:, ENGLISH.blank] < 0)[spoiled]
        table[spike, table[spike].argmax()] = -10
        return [hit.heard for hit in Decoder(en).search_table(plan, table)]

    assert heard("", 0) == heard("sure = 0.9", -3) == ["security department"]
    assert heard("sure = 0.9", 0) == []
