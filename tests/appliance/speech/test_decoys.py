"""Half of a compound does not fire, and the longer words that see to it harm nothing else."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from appliance.speech.decoder import Decoder
from appliance.speech.decoys import decoys
from appliance.speech.model import load_model
from appliance.speech.patterns import pronounce_patterns
from appliance.speech.spotting import compile_phrases
from appliance.speech.word_index import WordIndex
from tests.rig.speech import synthetic


@pytest.fixture(scope="module", params=["en", "en-large"])
def model(request):
    return load_model(request.param)


def heard(model, text, *phrases):
    plan = compile_phrases(model, phrases)
    return [hit.phrase for _, hit in Decoder(model).decode(plan, [synthetic(text, "slt")[:, None]])]


def test_decoys_begin_or_end_with_a_phrase_of_one_word_and_have_three_more_sounds(model):
    def names(*phrases):
        return {each.text for each in decoys(model, pronounce_patterns(model, phrases))}

    assert names("Card") == names("(credit)? card") >= {"cardholder", "discard", "postcard"}
    assert "cards" not in names("card")
    assert names("credit card") == set()


@pytest.mark.parametrize("half", ["pass", "word", "card", "holder"])
def test_half_of_a_compound_fires_only_by_itself(model, half):
    assert heard(model, "the cardholder forgot her password again", half) == []
    assert heard(model, f"she said {half}, and then left", half) == [half]


def test_a_decoy_does_not_stop_a_phrase_as_long_as_itself(model):
    assert heard(model, "ask the cardholder now", "card", "cardholder") == ["cardholder"]
    assert heard(model, "ask the card, holder now", "holder", "card holder") == ["card holder"]


@given(st.lists(st.text("abé", min_size=1, max_size=11)), st.text("abé", min_size=1, max_size=9))
def test_the_index_finds_what_a_scan_would(words, part):
    index = WordIndex("\n".join(["", *words, ""]))
    for part_or_word in (part, *words[:2]):
        assert index.beginning_with(part_or_word) == [word for word in words if word.startswith(part_or_word)]
        assert index.ending_with(part_or_word) == [word for word in words if word.endswith(part_or_word)]
