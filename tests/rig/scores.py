"""Hand-written scores: one spike for each phone, as the neural scorer gives them."""

import numpy as np

from appliance.speech import lexicon
from appliance.speech.phones import ENGLISH, PHONES, Place

BEST, NEW_WORD, WORD_END, BETWEEN_WORDS = range(ENGLISH.outputs, ENGLISH.outputs + 4)  # as neural.h lays them out
FRAME = 0.04


def scores_of(*script):
    """Words, and pauses in seconds."""
    best = []
    for part in (1.0, *script, 3.0):
        if isinstance(part, str):
            best += [each for output in ENGLISH.tagged(lexicon.look_up(part)[0]) for each in (output, ENGLISH.blank)]
        else:
            best += [ENGLISH.blank] * round(part / FRAME)
    table = np.full((len(best), BETWEEN_WORDS + 1), -14, np.float32)
    table[np.arange(len(best)), best] = table[:, BEST] = 0
    for output, place in ((NEW_WORD, Place.FIRST), (WORD_END, Place.LAST)):
        table[np.array(best) // len(PHONES) & place > 0, output] = 0
    table[:, BETWEEN_WORDS] = table[:, ENGLISH.blank]
    return table
