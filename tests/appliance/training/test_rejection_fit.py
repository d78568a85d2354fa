from dataclasses import replace

import numpy as np
import pytest

from appliance.errors import UserError
from appliance.speech.decoder import Decoder
from appliance.speech.grammars.grammar import read_grammar
from appliance.speech.model import BUILT_IN, model_from
from appliance.speech.model_file import read_model, write_model
from appliance.speech.recognition import compile_grammar
from appliance.speech.rejection import Rejection
from appliance.training.noises import Noises
from appliance.training.phrase_trials import Spoken
from appliance.training.rejection_fit import with_rejection_fitted
from tests.rig.speech import prompt, synthetic

WORDS = """morning garden window yellow doctor market silver travel winter coffee number office bridge simple castle
    river paper little mountain station purple dinner letter forest button seven happy island pocket summer"""


@pytest.fixture(scope="module")
def noises():
    return Noises([], np.random.default_rng(0))


def test_a_model_that_accepts_everything_learns_both_ways_to_reject(noises, tmp_path):
    file, rng = read_model(BUILT_IN / "en.model"), np.random.default_rng(0)
    credulous = {"confidence_weights": [9, 0, 0, 0, 0, 0, 0], "lag_thresholds": [999] * 3}
    file = replace(file, settings=file.settings | {"recognition": file.settings["recognition"] | credulous})
    texts = [rng.choice(WORDS.split(), 12).tolist() for _ in range(16)]
    speech = [Spoken(synthetic(" ".join(words)), words) for words in texts]
    write_model(tmp_path / "fitted.model", with_rejection_fitted(file, speech, noises))
    model = model_from(read_model(tmp_path / "fitted.model"))
    for rejection in Rejection:
        plan = compile_grammar(model, read_grammar(model, ["builtin:digits?length=1"]), rejection=rejection)
        heard = [
            next(Decoder(model).decode(plan, [prompt(name)[:, None]]))[1] for name in ("digits/7", "conf-onlyperson")
        ]
        assert [each.rejected for each in heard] == [False, True]


def test_too_little_speech_is_refused(noises):
    with pytest.raises(UserError, match="too little held-out speech"):
        with_rejection_fitted(read_model(BUILT_IN / "en.model"), [Spoken(prompt("digits/7"), ["seven"])], noises)
