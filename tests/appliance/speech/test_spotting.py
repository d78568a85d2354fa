"""The search on hand-written scores: one spike for each phone, as the neural scorer gives them."""

import copy

import numpy as np
import pytest

from appliance.speech.decoder import Decoder
from appliance.speech.network import Mumble
from appliance.speech.phones import ENGLISH
from appliance.speech.spotting import compile_phrases
from tests.rig.scores import BEST, scores_of


def spot(model, phrases, *script, threshold=0.5):
    return Decoder(model).search_table(compile_phrases(model, phrases, threshold), scores_of(*script))


def heard(model, phrases, *script):
    return [hit.phrase for hit in spot(model, phrases, *script)]


def test_a_hit_has_its_times(en):
    [hit] = spot(en, ["operator"], "the", "operator", "please")
    assert hit.start == pytest.approx(1.16, abs=0.1)
    assert hit.end == pytest.approx(1.6, abs=0.1)  # where its last spike ends
    assert 0 <= hit.reported - hit.end < 0.15


def test_each_time_a_phrase_is_said_it_is_reported_once(en):
    assert heard(en, ["operator"], "operator", "operator", 0.3, "operator") == ["operator"] * 3


def test_the_longest_of_overlapping_phrases_wins(en):
    phrases = ["calling", "calling card", "card", "calling card number"]
    assert heard(en, phrases, "calling", 0.4, "card") == ["calling card"]
    assert heard(en, phrases, "calling", "card", "number") == ["calling card number"]
    assert heard(en, phrases, "calling", "home") == ["calling"]


def test_a_pause_between_words_may_last_half_a_second(en):
    assert heard(en, ["calling card"], "calling", 0.7, "card") == ["calling card"]  # spikes lie within the sounds
    assert heard(en, ["calling card"], "calling", 1.2, "card") == []


def test_a_long_phrase_does_not_fire_on_most_of_itself(en):
    assert heard(en, ["cancel my account today"], "cancel", "your", "account", "today") == []


def test_a_phrase_does_not_end_where_its_word_goes_on(en):
    table = scores_of("sixteen")
    _, inner_s, last_s = ENGLISH.tagged(("S", "S", "S"))
    table[table[:, inner_s] == 0, last_s] = 0  # it sounds just as much like the end of "six"
    assert Decoder(en).search_table(compile_phrases(en, ["six"]), table) == []
    assert heard(en, ["six"], "six", "teams") == ["six"]


@pytest.mark.parametrize("word", ["a", "i", "two", "no", "and", "the", "yes"])
def test_even_the_shortest_phrase_can_fire(en, word):
    assert heard(en, [word], word) == [word]


def test_every_reading_of_a_number_fires(en):
    assert (
        heard(en, ["room 101"], "room", "one", "oh", "one", 1.0, "room", "a", "hundred", "and", "one")
        == ["room 101"] * 2
    )


def test_the_threshold_only_filters(en):
    phrases, script = ["operator", "operation", "opera", "collect", "correct"], ("operator", "connect", "collect")
    everything = spot(en, phrases, *script, threshold=0)
    for threshold in (0.01, 0.5, 0.999, 1):
        assert spot(en, phrases, *script, threshold=threshold) == [
            hit for hit in everything if hit.confidence >= threshold
        ]


def test_no_phrases_give_no_hits(en):
    assert heard(en, [], "operator") == []


@pytest.mark.parametrize(
    ("mumble", "gain"),
    [
        (
            Mumble([[output] for output in range(ENGLISH.outputs)], penalty=0.25),
            0.25 * 11,
        ),  # six phones, each followed by a blank
        (Mumble([[BEST]], penalty=0.25, spread=True), 0.25 * 16),  # those, and five more frames of its borders
    ],
)
def test_both_forms_of_the_loop_penalty_favour_the_phrase(en, mumble, gain):
    penalised = copy.copy(en)
    penalised.mumble = mumble
    [plain], [favoured] = spot(en, ["operator"], "operator"), spot(penalised, ["operator"], "operator")
    assert favoured.score - plain.score == pytest.approx(gain, abs=0.3)


def test_scores_do_not_drift_on_a_line_that_never_ends(en):
    once = scores_of("operator") - np.float32(1.3)
    hits = Decoder(en).search_table(compile_phrases(en, ["operator"]), np.tile(once, (1000, 1)))
    assert len(hits) == 1000
    assert len({hit.score for hit in hits}) == 1
