import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from appliance.errors import UserError
from appliance.speech.decoder import Decoder
from appliance.speech.joint_plan import JointPlan, Part
from appliance.speech.model import load_model
from appliance.speech.pattern_syntax import EXAMPLE
from appliance.speech.patterns import pronounce_patterns
from appliance.speech.phrase_review import review
from appliance.speech.spotting import compile_phrases
from tests.rig.scores import scores_of
from tests.rig.speech import prompt

CANCELLING = "(cancel|close) (my|the)? (account|subscription)"


def spot(model, phrases, *script):
    return Decoder(model).search_table(compile_phrases(model, phrases), scores_of(*script))


@pytest.mark.parametrize("said", ["cancel my account", "close the subscription", "close account"])
def test_a_wording_is_heard_as_it_would_be_if_it_were_written_out(en, said):
    script = ["please", *said.split(), "today"]
    [hit], [alone] = spot(en, [CANCELLING], *script), spot(en, [said], *script)
    assert (hit.phrase, hit.heard, hit.start, hit.end) == (CANCELLING, said, alone.start, alone.end)
    assert 1 - hit.confidence == pytest.approx(1 - alone.confidence, rel=1e-3)


@pytest.mark.parametrize("said", ["cancel your account", "my account", "cancel my", "cancel my the account"])
def test_other_words_are_not_heard(en, said):
    assert spot(en, [CANCELLING], *said.split()) == []


def test_optional_ends_give_one_hit_with_all_that_was_said(en):
    pattern = ["(please)? hold on (a (minute|moment))?"]
    assert [hit.heard for hit in spot(en, pattern, "please", "hold", "on", 0.3, "a", "moment")] == [
        "please hold on a moment"
    ]
    assert [hit.heard for hit in spot(en, pattern, "hold", "on", "tight")] == ["hold on"]


WORDS = ["apple", "window", "seven", "garden", "music", "purple", "chicken", "river"]


@st.composite
def patterns_with_a_wording(draw, depth=2):
    texts, said = [], []
    for _ in range(draw(st.integers(1, 3))):
        if depth and draw(st.booleans()):
            choices = draw(st.lists(patterns_with_a_wording(depth - 1), min_size=1, max_size=3))
            optional = bool(said) and draw(st.booleans())
            texts.append(f"({'|'.join(text for text, _ in choices)}){'?' * optional}")
            said += [] if optional and draw(st.booleans()) else draw(st.sampled_from(choices))[1]
        else:
            said.append(draw(st.sampled_from(WORDS)))
            texts.append(said[-1])
    return " ".join(texts), said


@given(patterns_with_a_wording())
def test_any_wording_of_any_pattern_is_told_back(en, case):
    text, said = f"(hello|goodbye) {case[0]} thanks", ["goodbye", *case[1], "thanks"]
    assert [hit.heard for hit in spot(en, [text, "(hello|goodbye) everyone"], *said)] == [" ".join(said)]


def test_a_pattern_of_millions_of_wordings_is_not_written_out(en):
    pattern = "(one|two|three|four|five|six|seven|eight|nine) " * 9
    assert len(compile_phrases(en, [pattern]).network.states) < 1000
    said = "nine one eight two seven three six four nine"
    assert [hit.heard for hit in spot(en, [pattern], *said.split())] == [said]


@pytest.mark.parametrize("name", ["en", "en-gaussian"])
def test_patterns_in_real_speech(name):
    model = load_model(name)
    plan = compile_phrases(model, ["(enter|type) (your|the)? (password|number)", "by (the|a)? (star|pound) (key)?"])
    hits = Decoder(model).decode(plan, [prompt("agent-pass")[:, None]])
    assert [hit.heard for _, hit in hits] == ["enter your password", "by the pound key"]


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ("cancel my/the account", "my>>/the"),
        ("cancel my / the account", "my >>/ the"),
        ("cancel {my,the} account", "cancel >>{my"),
        ("cancel my|the account", "my>>|the"),
        ("cancel (my|the account", "cancel >>(my"),
        ("cancel my)? account", "my>>)?"),
        ("cancel (my|) account", "my|>>)"),
        ("cancel ()? account", "(>>)?"),
        ("(cancel|close) my? account", "my>>? account"),
        ("(cancel)? (account)?", ">>(cancel)"),
        ("my account(s)?", "account>>(s)"),
        ("(very)+ good", "(very)>>+"),
        ("cancel .* account", ".>>*"),
        ("(" * 11 + "a|b" + ")" * 11, "(>>(a|b"),
        ("(a|b) " * 31, "(a|b) >>(a|b) '"),
        ("(a|b) " + "word " * 300, "word>> word"),
    ],
)
def test_a_mistake_is_shown_in_its_place_with_the_syntax(en, text, place):
    with pytest.raises(UserError, match=f"at character .*{re.escape(place)}.*{re.escape(EXAMPLE)}"):
        pronounce_patterns(en, ["operator", text])


def test_a_list_past_the_limit_on_sounds_is_refused_at_the_phrase_that_passes_it(en):
    text = "strengths " * 19 + "strengths"
    [pattern] = pronounce_patterns(en, [text])
    fitting = en.most_sounds // pattern.shortest.sound_count
    with pytest.raises(UserError, match=f"number {fitting + 1}, the phrases pass the limit of {en.most_sounds} sounds"):
        pronounce_patterns(en, [text] * 20_000)


def test_a_word_that_cannot_be_pronounced_is_named_with_its_pattern(en):
    with pytest.raises(UserError, match=re.escape("in '(hello|你好) there': phrase '你好'")):
        pronounce_patterns(en, ["operator", "(hello|你好) there", "goodbye"])


@pytest.mark.parametrize(
    "text", ["how are you?", "call (555) 0123", "my 401(k)", "24/7", "and/or", "n/a", "a.com/help", "no [N OW | N AA]"]
)
def test_ordinary_punctuation_makes_no_pattern(en, text):
    [pattern] = pronounce_patterns(en, [text])
    assert len(list(pattern.steps)) == 1


@given(st.text("ab ()|?[]/", max_size=14))
def test_any_text_is_compiled_or_refused(en, text):
    try:
        plan = compile_phrases(en, [text])
    except UserError:
        return
    assert len(plan.phrases) == 1


def test_review_judges_a_pattern_by_its_shortest_wording(en):
    texts = ["(yes|certainly) (please)?", "gift card, money order", "cancel my? account", CANCELLING]
    short, several, optional, good = (" ".join(each.warnings) for each in review(pronounce_patterns(en, texts)))
    assert 'too short as "yes"' in short
    assert "this is one phrase" in several
    assert "only after parentheses" in optional
    assert good == ""


def joint(model, *parts):
    def plan(texts):
        return compile_phrases(model, texts) if texts else None

    return JointPlan(tuple(Part(plan(phrases), name, plan(exceptions)) for phrases, name, exceptions in parts))


def test_a_longer_phrase_on_the_line_does_not_hide_a_lists(en):
    plan = joint(en, (["buy a gift card"], None, []), (["gift card"], "scam", []))
    hits = Decoder(en).search_table(plan, scores_of("buy", "a", "gift", "card"))
    assert {(hit.phrase, hit.list_name) for hit in hits} == {("buy a gift card", None), ("gift card", "scam")}


def test_an_exception_comes_before_the_hit_that_it_overlaps_and_delays_no_other(en):
    plan = joint(en, (["cancel my account"], "leaving", ["account alerts please"]))
    hits = Decoder(en).search_table(plan, scores_of("cancel", "my", "account", 0.3, "alerts", "please"))
    assert [hit.is_exception for hit in hits] == [True, False]
    [hit] = Decoder(en).search_table(plan, scores_of("cancel", "my", "account", "because", "it", "is", "dear"))
    assert hit.reported - hit.end < 0.5
