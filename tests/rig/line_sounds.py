"""What a line carries besides speech, made without spandsp. All are 8 kHz int16."""

import io
import subprocess
import tempfile

import numpy as np
import soundfile
from scipy import signal

from firmware_iface.signals.echo import EchoSuppressor
from tests.rig.speech import silence

_ROWS, _COLUMNS, _KEYPAD = (697, 770, 852, 941), (1209, 1336, 1477, 1633), "123A456B789C*0#D"


def tone(hertz, seconds, amplitude=4000):
    time = np.arange(round(8000 * seconds)) / 8000
    return sum(amplitude * np.sin(2 * np.pi * each * time) for each in hertz).astype(np.int16)


def cadence(hertz, milliseconds, cycles, amplitude=4000):
    parts = [silence(ms / 1000) if n % 2 else tone(hertz, ms / 1000, amplitude) for n, ms in enumerate(milliseconds)]
    return np.concatenate(parts * cycles)


def key_tone(key, seconds, amplitude=4000):
    row, column = divmod(_KEYPAD.index(key), 4)
    return tone((_ROWS[row], _COLUMNS[column]), seconds, amplitude)


def key_presses(keys, on=0.08, off=0.08):
    return np.concatenate([part for key in keys for part in (key_tone(key, on), silence(off))])


def _settling(samples, hertz):
    """Through a capacitor: the constant part dies away."""
    return signal.lfilter(*signal.butter(1, hertz, "highpass", fs=8000), samples)


def _clipped(samples):
    return np.clip(samples, -32768, 32767).astype(np.int16)


def _ring_shapes(phase):
    """What real taps and sound cards were seen to leave of ring voltage."""
    square = np.clip(20 * np.sin(phase), -1, 1)
    edges = np.diff(square, prepend=0)
    resonance = np.exp(-np.arange(80) / 12) * np.cos(np.arange(80) / 3)
    humps = np.sin(phase) / (1.15 - np.cos(phase)) + 0.3 * np.sin(phase) / (1.1 + np.cos(phase))
    return {
        "square": 33000 * square,
        "notched": 50000 * square - 120000 * np.convolve(edges, resonance)[: len(phase)],
        "sawtooth": 3000 * (np.convolve(edges, resonance)[: len(phase)] + _settling(square, 60)) - 900 * np.cos(phase),
        "humps": 17000 * humps,
        "pulses": 70000 * (abs(np.sin(phase + 0.02 * np.cos(phase))) < 0.09) - 32000,
        "sine": 9000 * np.sin(phase),
    }


RING_SHAPES = tuple(_ring_shapes(np.zeros(1)))


def ringing(seconds, hertz=25, shape="square"):
    """With the offset that it leaves in the input, which takes half a second to settle."""
    ring = _ring_shapes(2 * np.pi * hertz * np.arange(round(8000 * seconds)) / 8000)[shape]
    return _clipped(_settling(np.concatenate([ring, silence(0.5)]), 0.7))


def clicks(seconds, every, decibels=-40, milliseconds=30):
    samples = silence(seconds)
    for at in range(4000, len(samples) - 8 * milliseconds, round(8000 * every)):
        samples[at : at + 8 * milliseconds] = with_noise(np.zeros(8 * milliseconds), decibels, at)
    return samples


def hum(seconds, hertz, decibels, harmonics=5):
    """Many harmonics make it a buzz. The mains are never quite at their frequency."""
    phase = 2 * np.pi * (hertz + 0.04) * np.arange(round(8000 * seconds)) / 8000
    wave = sum(np.cos(n * phase) / n**0.5 for n in range(1, harmonics + 1))
    return _clipped(wave / wave.std() * 32768 * 10 ** (decibels / 20))


def caller_id_message(kind, body):
    message = bytes([kind, len(body)]) + body
    return message + bytes([-sum(message) % 256])


def caller_id(message, mark=1200, space=2200, *, seizure=300, marks=180, stop_bits=1):
    """Modulated by minimodem: channel seizure, marks and the message. A phone in use gets no seizure and 80 marks."""
    framed = [bit for byte in message for bit in (0, *(byte >> n & 1 for n in range(8)), *[1] * stop_bits)]
    bits = [0, 1] * (seizure // 2) + [1] * marks + framed + [1] * 16
    with tempfile.NamedTemporaryFile(suffix=".wav") as file:
        options = f"--tx -R 48000 -M {mark} -S {space} --startbits 0 --stopbits 0 -v 0.2 -f {file.name} 1200"
        subprocess.run(
            ["minimodem", *options.split()], input=np.packbits(bits, bitorder="little").tobytes(), check=True
        )
        return soundfile.read(file.name, dtype="int16")[0][::6].copy()


BURST_FAULTS = {
    "none": lambda burst: burst,
    "weak space tone": lambda burst: signal.lfilter([0.25, 0.5, 0.25], [1, -0.2], burst),
    "weak mark tone": lambda burst: np.diff(burst, 2) / 2,
    "drifting offset": lambda burst: burst + 2 * burst.max() * np.exp(-np.arange(len(burst)) / 2000),
    "one-sided distortion": lambda burst: burst + 0.3 * burst**2.0 / burst.max(),
    "clipping": lambda burst: burst.clip(-burst.max() / 2, burst.max() / 3),
    "hum": lambda burst: burst + hum(len(burst) / 8000, 60, -20, 3) / 3000 * burst.max(),
    "slow clock": lambda burst: signal.resample_poly(burst, 101, 100),
    "fast clock": lambda burst: signal.resample_poly(burst, 99, 100),
}
"""Real recordings show a weak tone, the offset and the distortion, often together."""


def with_noise(samples, decibels=-60, seed=1):
    noise = np.random.default_rng(seed).normal(0, 32768 * 10 ** (decibels / 20), len(samples))
    return _clipped(samples + noise)


def echo_of(samples, loss_decibels, seed=1):
    """Through a hybrid: a few milliseconds of random response, which colours it strongly."""
    response = np.random.default_rng(seed).normal(size=48) * np.exp(-np.arange(48) / 10)
    echo = np.convolve(samples, response)[: len(samples)]
    return echo * np.std(samples) / echo.std() * 10 ** (-loss_decibels / 20)


def placed(samples, seconds, length):
    return np.concatenate([silence(seconds), samples, np.zeros(length)])[:length]


def over_the_line(samples, coding="ULAW"):
    soundfile.write(coded := io.BytesIO(), with_noise(samples), 8000, coding, format="WAV")
    return soundfile.read(io.BytesIO(coded.getvalue()), len(samples), dtype="int16")[0]


def without_echo(line, prompt):
    suppressor = EchoSuppressor()
    suppressor.play(prompt)
    pieces = [suppressor.filter(line[at : at + 80].tobytes()) for at in range(0, len(line), 80)]
    return np.frombuffer(b"".join(pieces) + suppressor.flush(), np.int16)
