"""Hits' times and delay in running speech: `python -m tests.benchmarks.hit_times LIBRISPEECH`. Needs the `peers` extra.

The truth is model-labelled: PocketSphinx's forced alignment of the wideband audio, for speakers held out of training.
"""

import re
import sys
from pathlib import Path

import numpy as np
import soundfile
from pocketsphinx import Decoder as Aligner

from appliance.speech.decoder import Decoder
from appliance.speech.model import load_model
from appliance.speech.spotting import compile_phrases
from appliance.training.corpora import read_corpus
from firmware_iface.recording import read_mono

UTTERANCES = 150


def main(corpus, model="en"):
    model, aligner, errors = load_model(model), Aligner(lm=None, loglevel="FATAL"), []
    usable = [each for each in read_corpus(Path(corpus)) if each.held_out]
    usable = [each for each in usable if all(map(aligner.lookup_word, each.text.lower().split()))]
    for utterance in usable[:: max(len(usable) // UTTERANCES, 1)]:
        words = utterance.text.lower().split()
        aligner.set_align_text(" ".join(words))
        aligner.start_utt()
        aligner.process_raw(soundfile.read(utterance.path, dtype="int16")[0].tobytes(), full_utt=True)
        aligner.end_utt()
        spans = {re.sub(r"\(.*", "", each.word): (each.start_frame, each.end_frame + 1) for each in aligner.seg() or ()}
        chosen = [word for word in words if word in spans and words.count(word) == 1 and len(word) > 5]
        samples = np.pad(read_mono(utterance.path), (0, 8000))  # or the end of the file would hurry the last hit
        for _, hit in Decoder(model).decode(compile_phrases(model, chosen), [samples[:, None]]):
            start, end = np.array(spans[hit.phrase]) / 100
            if hit.start < end and start < hit.end:
                errors.append((hit.start - start, hit.end - end, hit.reported - end))
    starts, ends, delays = np.array(errors).T
    for name, error in (("start", starts), ("end", ends)):
        print(f"{name}: median error {np.median(error):+.2f} s, {np.mean(np.abs(error) <= 0.2001):.1%} within 0.2 s")
    print(f"delay: median {np.median(delays):.2f} s, 95% within {np.quantile(delays, 0.95):.2f} s; {len(delays)} hits")


if __name__ == "__main__":
    main(*sys.argv[1:])
