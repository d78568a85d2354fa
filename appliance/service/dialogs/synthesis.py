"""Speaks texts with espeak-ng, many to a run, as starting it takes longer than speaking a sentence."""

from __future__ import annotations

import html
import io
import subprocess
import textwrap
import wave
from collections.abc import Collection, Iterator

import numpy as np
import soxr

from appliance.errors import UserError
from firmware_iface.audio import RATE, Samples, to_samples

MAX_SAID_MINUTES = 30  # in one state, as that is joined into one piece for each call
_BATCH_CHARACTERS = 2000
_BREAK = '<break time="1500ms"/>'
_PARTING_SECONDS = 1.2  # of digital silence, which no pause within a text reaches
_WORDS_A_MINUTE = 155
_GAIN = 0.5  # espeak-ng reaches full scale, which is too loud for a line


def synthesise(texts: Collection[str], voice: str) -> Iterator[tuple[str, Samples]]:
    """Each text with its sound, a few at a time, as espeak-ng's own output is large."""
    batch: list[str] = []
    size = 0
    for text in sorted(texts):
        if len(text) > _BATCH_CHARACTERS:
            yield text, _speak_long(text, voice)
            continue
        if batch and size + len(text) > _BATCH_CHARACTERS:
            yield from zip(batch, _speak(batch, voice), strict=True)
            batch, size = [], 0
        batch.append(text)
        size += len(text) + len(_BREAK)
    if batch:
        yield from zip(batch, _speak(batch, voice), strict=True)


def _speak_long(text: str, voice: str) -> Samples:
    clips: list[Samples] = []
    for piece in textwrap.wrap(text, _BATCH_CHARACTERS):
        clips += [*_speak([piece], voice), np.zeros(RATE // 8, np.int16)]
        if sum(map(len, clips)) > MAX_SAID_MINUTES * 60 * RATE:
            raise UserError(f"one of its texts takes longer to say than the limit of {MAX_SAID_MINUTES} minutes")
    return np.concatenate(clips[:-1])


def _speak(texts: list[str], voice: str) -> list[Samples]:
    marked_up = _BREAK.join(f"<s>{html.escape(text, quote=False).replace('[[', '[ [')}</s>" for text in texts)
    command = ["espeak-ng", "-m", "-b", "1", "-s", str(_WORDS_A_MINUTE), "-v", voice, "--stdin", "--stdout"]
    try:
        done = subprocess.run(command, input=marked_up.encode(), capture_output=True, check=False)
    except OSError as error:
        raise UserError(f"prompts in text need espeak-ng, which could not be run: {error.strerror}") from error
    if done.returncode or not done.stdout:
        raise UserError(f"espeak-ng cannot speak with the voice {voice!r}; `espeak-ng --voices` lists them")
    with wave.open(io.BytesIO(done.stdout)) as spoken:
        samples, rate = np.frombuffer(spoken.readframes(len(done.stdout)), np.int16), spoken.getframerate()
    sounding = np.flatnonzero(samples)
    runs = np.split(sounding, np.flatnonzero(np.diff(sounding) > _PARTING_SECONDS * rate) + 1)
    if len(texts) == 1:
        runs = [sounding]
    elif len(runs) != len(texts):  # one of them makes no sound, or holds a long pause
        return [clip for text in texts for clip in _speak([text], voice)]
    clips = (samples[run[0] : run[-1] + 1] if len(run) else samples[:0] for run in runs)
    return [to_samples(soxr.resample(clip * np.float32(_GAIN), rate, RATE)) for clip in clips]
