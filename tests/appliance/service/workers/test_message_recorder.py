import numpy as np
import pytest

from appliance.service.calls.dialog_run import BEEP
from appliance.service.workers.message_recorder import MessageRecorder
from tests.rig.speech import silence, synthetic


def recorded(*pieces):
    recorder = MessageRecorder(60)
    for block in np.array_split(audio := np.concatenate([*pieces, silence(10)]), len(audio) // 160):
        if not recorder.is_over:
            recorder.add(block.tobytes())
    return recorder.message()


@pytest.mark.parametrize("delay", [0.01, 0.15, 0.4])
def test_the_echo_of_the_beep_is_no_message(delay):
    echo = (silence(delay), BEEP // 10)  # a line gives back a tenth or more of what is played into it
    assert recorded(*echo) == b""
    assert synthetic("call me").tobytes() in recorded(*echo, silence(6), synthetic("call me"))


def test_a_caller_may_speak_at_once():
    assert synthetic("please call me back").tobytes() in recorded(synthetic("please call me back"))
