import re
from dataclasses import replace

import numpy as np
import pytest
from safetensors.numpy import load_file

from appliance.errors import UserError
from appliance.speech import model_file
from appliance.speech.model import BUILT_IN, load_model
from appliance.speech.model_file import read_model, write_model

EN = BUILT_IN / "en.model"


def test_safetensors_reads_the_same_arrays():
    ours, theirs = read_model(EN).arrays, load_file(EN)
    assert ours.keys() == theirs.keys()
    assert all(np.array_equal(ours[name], theirs[name]) for name in ours)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: b"", "not a tipring model"),
        (lambda data: b"RIFF" + data, "not a tipring model"),
        (lambda data: data[:-1], "checksum"),
        (lambda data: data[:-9000] + bytes([data[-9000] ^ 1]) + data[-8999:], "checksum"),
        (lambda data: re.sub(rb'(?<="tipring_format": ")\d', b"9", data, count=1), "newer tipring"),
    ],
)
def test_a_damaged_file_is_refused_with_the_cause(tmp_path, damage, cause):
    (tmp_path / "bad").write_bytes(damage(EN.read_bytes()))
    with pytest.raises(UserError, match=cause):
        load_model(tmp_path / "bad")


def test_a_model_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(model_file.MAX_BYTES + 1)
    with pytest.raises(UserError, match="limit"):
        load_model(tmp_path / "huge")


def test_weights_that_could_overflow_a_kernel_are_refused(tmp_path):
    file = read_model(EN)
    weights, sums = file.arrays["stack.weights"].copy(), file.arrays["stack.sums"].copy()
    sums[0] += 200 - weights[0, 0, 0, :2].sum()
    weights[0, 0, 0, :2] = 100
    write_model(tmp_path / "bad", replace(file, arrays=file.arrays | {"stack.weights": weights, "stack.sums": sums}))
    with pytest.raises(UserError, match="damaged"):
        load_model(tmp_path / "bad")
