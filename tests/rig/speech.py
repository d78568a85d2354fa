"""Real telephone speech: Asterisk's English prompts, which no built-in model was trained on."""

import subprocess
from functools import cache
from pathlib import Path
from tempfile import NamedTemporaryFile

import numpy as np

from firmware_iface.recording import read_mono

PROMPTS = Path("/usr/share/asterisk/sounds/en_US_f_Allison")


def prompt(name):
    return read_mono(PROMPTS / f"{name}.wav")


@cache
def synthetic(text, voice="rms"):
    """For words that no prompt holds, in one of Flite's voices."""
    with NamedTemporaryFile(suffix=".wav") as file:
        subprocess.run(["flite", "-voice", voice, "-t", text, "-o", file.name], check=True)
        return read_mono(file.name)


def silence(seconds):
    return np.zeros(round(8000 * seconds), np.int16)


def at_level(samples, dbfs):
    rms = np.sqrt(np.mean(samples.astype(float) ** 2))
    return (samples * (32768 * 10 ** (dbfs / 20) / rms)).clip(-32768, 32767).astype(np.int16)


def idle_line(samples, dbfs, hum=1.0):
    mains = np.resize(sum(np.sin(2 * np.pi * 50 * n * np.arange(160) / 8000) / n for n in range(1, 9)), samples)
    return at_level(np.random.default_rng(0).standard_normal(samples) + hum * mains, dbfs)


@cache
def synthetic_in(language, text):
    """In espeak-ng's voice, which no built-in model was trained on."""
    with NamedTemporaryFile(suffix=".wav") as file:
        subprocess.run(["espeak-ng", "-v", language, "-s", "145", "-w", file.name, text], check=True)
        return read_mono(file.name)
