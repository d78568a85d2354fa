import numpy as np
import pytest

from appliance.speech.confidence import slope_and_offset
from appliance.training.calibration import fit
from appliance.training.phrase_trials import PhraseTrial, said_an_hour


def test_the_fit_finds_the_true_odds_at_every_length():
    """Right and wrong scores are normal, with equal spreads, so the true logit is a known line."""
    rng, hours, trials = np.random.default_rng(0), 200, []
    for phones in (4, 8, 16):
        right, wrong = rng.normal(6, 2, 3000), rng.normal(0, 2, 20_000)
        at_source = np.arange(len(right) + len(wrong)) < len(right)
        scores = np.concatenate([right, wrong])
        trials.append(PhraseTrial("", phones, False, 1 / len(right), scores, scores, at_source))
    calibration = fit(trials, hours)
    for phones in (4, 8, 16):
        expected = 6 / 4, -4.5 + np.log(said_an_hour(phones) * hours / 20_000)
        assert slope_and_offset(calibration, phones) == pytest.approx(expected, rel=0.1)
