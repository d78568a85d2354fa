"""The everyday English words that are long enough to hide another: see appliance/speech/decoys.py."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from appliance.errors import UserError
from appliance.speech.decoys import LEAST_PHONES
from appliance.speech.lexicon import look_up
from appliance.text_files import read_text

_WORD_LIST = Path("/usr/share/dict/american-english-large")


def long_words() -> NDArray[np.uint8]:
    """From a spelling checker's list. The lexicon's own would not do: nearly any two words are a surname there."""
    if not _WORD_LIST.exists():
        raise UserError("training English needs a list of words: apt install wamerican-large")
    common = sorted({word.lower() for word in read_text(_WORD_LIST).split() if word.isalpha()})
    long = [word for word in common if any(len(way) >= 2 * LEAST_PHONES for way in look_up(word))]
    return np.frombuffer("\n".join(["", *long, ""]).encode(), np.uint8)
