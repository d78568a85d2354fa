import numpy as np
import pytest

from appliance.speech.c_objects import pointer
from appliance.training.int8 import packed_matrix, unpacked_matrix
from native._decoder import lib


def is_narrow(packed):
    return lib.tr_weights_are_narrow(pointer(packed), packed.size)


@pytest.mark.parametrize("seed", range(20))
def test_packed_weights_are_narrow_and_come_back_within_half_a_step(seed):
    rng = np.random.default_rng(seed)
    weights = rng.standard_t(rng.uniform(1, 9), (70, 96)) + rng.normal(0, 2, (70, 1))
    weights[3] = 0

    arrays = packed_matrix("m", weights, np.zeros(70))

    assert is_narrow(arrays["m.weights"])
    assert (abs(unpacked_matrix("m", arrays)[0][:70] - weights) <= 0.501 * arrays["m.scales"][:70, None]).all()


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("second_input", "second_weight", "narrow"),
    [
        (1, 64, True),
        (1, 65, False),
        (lib.TR_RUN - 3, 65, False),
        (lib.TR_RUN - 3, -127, True),
        (2, 127, True),
        (lib.TR_RUN, 127, True),
    ],
)
def test_only_weights_of_one_sign_in_one_half_of_a_run_add_up(sign, second_input, second_weight, narrow):
    packed = np.zeros((4, 16, 16, 4), np.int8)
    packed[-1, 0, -1, 0] = 64 * sign
    packed[-1, second_input // 4, -1, second_input % 4] = second_weight * sign
    assert is_narrow(packed) == narrow
