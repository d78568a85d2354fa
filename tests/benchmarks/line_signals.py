"""Measures the line signal detectors and the boards: python -m tests.benchmarks.line_signals [SPEECH.wav ...]"""

import socket
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack

import numpy as np
import soundfile

from firmware_iface.events import CallerId, Key, Ring, Stream, Tone
from firmware_iface.file_board import FileBoard
from firmware_iface.recording import read_mono
from firmware_iface.resampler import Resampler
from firmware_iface.settings import LineSettings, parse_source
from firmware_iface.signals.echo import EchoSuppressor
from firmware_iface.signals.monitor import Monitor
from firmware_iface.sources import open_board
from tests.rig import line_sounds as sounds
from tests.rig.audiosocket_client import message
from tests.rig.boards import speech, unused_port

LINES, PERIODS = 120, 1000
TALK = np.tile(speech(), 3)


def hear(samples, country="us"):
    monitor = Monitor(Stream("a"), parse_source("file:a"), LineSettings("a", dtmf=True, country=country))
    monitor.unread += samples.tobytes()
    return monitor.analyse()


def false_signals(paths):
    seconds, counts = 0, Counter()
    for number, path in enumerate(paths):
        samples = read_mono(path)
        seconds += len(samples) / 8000
        events = hear(samples, ("us", "uk", "cz", "de", "fr")[number % 5])
        counts.update(type(event) for event in events)
    found = ", ".join(f"{counts[kind]} {kind.__name__}" for kind in (Key, Tone, CallerId, Ring))
    print(f"{seconds / 3600:.2f} h of speech, the countries in turn: {found}")


def caller_id_in_noise():
    sent = sounds.caller_id_message(0x80, b"\x01\x0801041200\x02\x0a2025550123\x07\x08JANE DOE")
    for name, tones in (("Bell 202", (1200, 2200)), ("V.23", (1300, 2100))):
        burst = sounds.caller_id(sent, *tones)
        for level in (-17, -32, -47):
            for ratio in (20, 12):
                line = np.pad(burst * 10 ** ((level + 17) / 20), 2400)
                trials = [hear(sounds.with_noise(line[seed:], level - ratio, seed)) for seed in range(50)]
                heard = [event for events in trials for event in events if isinstance(event, CallerId)]
                right = heard.count(CallerId("2025550123", "JANE DOE"))
                print(
                    f"{name} at {level} dBFS, noise {ratio} dB below: {right} of 50 right, {len(heard) - right} wrong"
                )


def time_polls(name, board, before_poll):
    costs = []
    for period in range(PERIODS):
        before_poll(period)
        start = time.thread_time()
        board.poll(1000 + period / 100)
        costs.append(1e6 * (time.thread_time() - start))
    board.close()
    print(
        f"{name}: {np.mean(costs[100:]):.0f} us a period, {np.percentile(costs[100:], 99):.0f} at the 99th percentile"
    )


def board_costs():
    with tempfile.NamedTemporaryFile(suffix=".wav") as file:
        soundfile.write(file.name, TALK, 8000)
        source = parse_source(f"file:{file.name}")
        for name, board in (("without signals", FileBoard(source)), ("with signals", open_board(source))):
            for number in range(LINES):
                board.set_line(LineSettings(str(number), dtmf=True))
            time_polls(f"{LINES} file: lines {name}", board, lambda _: time.sleep(0.0005))
    board = open_board(parse_source(f"audiosocket:{(port := unused_port())}"))
    board.set_line(LineSettings("a", dtmf=True))
    board.poll(1000)
    with ExitStack() as stack:
        peers = [stack.enter_context(socket.create_connection(("127.0.0.1", port))) for _ in range(LINES)]

        def send(period):
            for peer in peers[period % 2 :: 2]:
                peer.send(message(0x10, TALK[period * 80 :][:160].tobytes()))

        time_polls(f"{LINES} AudioSocket calls", board, send)


def frame_costs():
    def cost(step):
        start = time.thread_time()
        for period in range(PERIODS):
            step(period)
        return f"{1e6 * (time.thread_time() - start) / PERIODS:.0f} us a period"

    for channels in (1, 30):
        resampler, frame = Resampler(48000, 8000, channels), np.ones((480, channels), np.int16)
        print(f"resampling {channels} channels from 48 kHz:", cost(lambda _, r=resampler, f=frame: r.convert(f)))
    echo = EchoSuppressor()
    echo.play(TALK)
    print("echo suppression, one line:", cost(lambda period: echo.filter(TALK[period * 80 :][:80].tobytes())))


if __name__ == "__main__":
    if sys.argv[1:]:
        false_signals(sys.argv[1:])
    else:
        caller_id_in_noise()
        board_costs()
        frame_costs()
