import signal
import subprocess

import alsaaudio
import numpy as np
import pytest

from firmware_iface.alsa.rate_check import RateCheck
from firmware_iface.events import CallEnd, CallStart, Gap, Opened, Played
from firmware_iface.settings import LineSettings
from tests.rig import line_sounds as sounds
from tests.rig.boards import SOUNDS, Bench, Fault, likeness, speech
from tests.rig.sound_card import SoundCard, use_alsa_config
from tests.rig.tap import identity

WORDS = speech("vm-intro")[:12000]
# What follows the talk, and what is done to the board meanwhile.
ENDINGS = {
    "silence": ([0], Bench.poll),
    "busy tone": (sounds.cadence((480, 620), (500, 500), 5), Bench.poll),
    "congestion tone": (sounds.cadence((480, 620), (250, 250), 8), Bench.poll),
    "dial tone": (sounds.tone((350, 440), 3), Bench.poll),
    "ring": (np.pad(sounds.ringing(2), 8000), Bench.poll),
    "caller ID": (sounds.caller_id(identity("5550123")), Bench.poll),
    "box hung up": ([], lambda bench: bench.board.hang_up(bench.streams()[0])),
    "line closed": ([], lambda bench: bench.board.remove_line("line")),
}


@pytest.fixture
def replay(tmp_path):
    """A device without a clock, which gives the bytes of the returned file."""
    (tmp_path / "alsa.conf").write_text(
        f'pcm.replay {{ type file slave.pcm {{ type null }} file "/dev/null" infile "{tmp_path}/in.raw" format raw }}'
    )
    before = use_alsa_config(tmp_path / "alsa.conf")
    yield tmp_path / "in.raw"
    use_alsa_config(before)


@pytest.mark.parametrize(
    ("format", "rate", "encoding"),
    [
        ("S16_LE", 44100, "-e signed -b 16"),
        ("S16_LE", 11025, "-e signed -b 16"),
        ("S24_3LE", 48000, "-e signed -b 24"),
        ("S24_LE", 16000, "-e signed -b 32 vol 0.00390625"),
        ("S32_LE", 96000, "-e signed -b 32"),
        ("mu-law", 8000, "-e u-law"),
        ("A_LAW", 8000, "-e a-law"),
    ],
)
def test_every_format_gives_the_same_speech(replay, format, rate, encoding):
    options, effects = encoding.split()[:4], encoding.split()[4:]
    subprocess.run(
        ["sox", "-V1", f"{SOUNDS}/vm-intro.wav", f"-r{rate}", *options, replay, "remix", "0", "1", *effects], check=True
    )
    with Bench("alsa:replay", LineSettings("b", 1), rate=rate, channels=2, format=format) as bench:
        bench.until(lambda: len(bench.audio()) > 2 * len(WORDS))
    heard = bench.audio()[: len(WORDS) + 100]
    assert likeness(heard, WORDS) > 0.99
    assert heard.std() == pytest.approx(WORDS.std(), rel=0.03)


def test_a_device_that_runs_at_another_rate_is_noticed(replay):
    replay.write_bytes(bytes(1000))
    with Bench("alsa:replay", rate=8000, channels=1, step=0.5) as bench:
        bench.wait(Opened)
        fault = bench.until(lambda: [fault for fault in bench.events(Fault) if fault.kind == "rate"])[0]
    assert "states 8000 Hz but gives about 16000" in fault.message


def test_a_late_reader_that_catches_up_is_not_a_wrong_rate():
    check = RateCheck(48000)
    for second, frames in enumerate([48000, 48000, 48000, 0, 96000, 48000, 48000, 48000, 48000, 48000]):
        check.count(frames, second)
        assert check.wrong_rate is None


def test_lines_come_and_go_without_costing_the_others_a_sample(tmp_path):
    noise = np.random.default_rng(1).integers(1, 3000, (16000, 4)).astype(np.int16)
    with (
        SoundCard(tmp_path, channels=4) as card,
        Bench(card.source, LineSettings("a", 2), rate=8000, channels=4) as bench,
    ):
        bench.wait(Opened)
        card.play(noise)
        bench.until(lambda: bench.audio("a").any())
        bench.board.set_line(LineSettings("b", 3))
        bench.until(lambda: len(bench.audio("b")) > 2000)
        bench.board.remove_line("b")
        bench.until(lambda: np.count_nonzero(bench.audio("a")) >= len(noise))
    assert np.array_equal(bench.audio("a")[bench.audio("a") != 0], noise[:, 2])
    assert bench.audio("b")[:100].tobytes() in noise[:, 3].tobytes()
    assert not bench.events(Gap)


def test_a_lost_or_stalled_device_is_reported_and_taken_up_again(tmp_path):
    with SoundCard(tmp_path, 48000) as card, Bench(card.source) as bench:
        bench.wait(Opened)
        start = bench.now
        card.unplug()
        assert not bench.wait(Fault).cleared
        card.plug_in()
        assert bench.wait(Fault, 2).cleared
        card.server.send_signal(signal.SIGSTOP)
        assert "stopped giving audio" in bench.wait(Fault, 3).message
        card.server.send_signal(signal.SIGCONT)
        assert bench.wait(Fault, 4).cleared
        accounted = len(bench.audio()) + sum(gap.samples for gap in bench.events(Gap))
        assert accounted / 8000 == pytest.approx(bench.now - start, abs=1)
        card.play(WORDS)
        bench.until(lambda: bench.audio()[-2000:].std() > 500)
    assert len(bench.streams()) == 1


def test_gain_is_set_at_once_and_at_every_open(tmp_path):
    def volume_is(percent):
        command = ["pactl", "get-source-volume", "line.monitor"]
        return f" {percent}%" in subprocess.run(command, env=card.environment, capture_output=True, text=True).stdout

    with SoundCard(tmp_path) as card, Bench(card.source, LineSettings("a", gain=40), channels=1) as bench:
        bench.until(lambda: volume_is(40))
        bench.board.set_line(LineSettings("a", gain=70))
        bench.until(lambda: volume_is(70))
        assert not bench.events(Fault | Gap)
        card.unplug()
        card.plug_in()
        bench.until(lambda: volume_is(70))


def test_a_prompt_goes_out_on_its_own_line(tmp_path):
    lines = LineSettings("a", 0), LineSettings("b", 1), LineSettings("witness", 1)
    with SoundCard(tmp_path, 48000, 2) as card, Bench(card.source, *lines, playback="speaker") as bench:
        bench.wait(Opened, 3)
        bench.board.play(bench.streams()[1], WORDS)
        bench.wait(Played, of="b")
        bench.run(0.5)
    assert np.sum(bench.audio("witness") ** 2.0) == pytest.approx(np.sum(WORDS**2.0), rel=0.1)
    assert not bench.audio("a").any()


def test_a_prompt_that_cannot_be_played_is_a_fault_and_still_ends(tmp_path):
    with SoundCard(tmp_path) as card, Bench(card.source, playback="nowhere") as bench:
        bench.wait(Opened)
        bench.board.play(bench.streams()[0], WORDS)
        bench.wait(Played)
    assert bench.wait(Fault).kind == "playback"


@pytest.mark.parametrize(("name", "cause"), [("nowhere", "no such device"), ("usb:9-9.9", "USB port 9-9.9")])
def test_a_missing_device_is_named_once(replay, capfd, name, cause):
    with Bench(f"alsa:{name}", step=0.1) as bench:
        assert cause in bench.wait(Fault).message
        bench.run(10)
    assert len(bench.events()) == 1
    assert capfd.readouterr().err == ""


def test_an_overrun_is_a_gap_of_the_time_that_was_lost(replay, monkeypatch):
    """Only a kernel's device overruns, so its answers are scripted here, as pyalsaaudio documents them."""
    answers, real_pcm = [], alsaaudio.PCM

    class Scripted:
        def __init__(self, *arguments, **options):
            real = real_pcm(*arguments, **options)
            self.info, self.close, self.pcmtype = real.info, real.close, real.pcmtype

        def read(self):
            return answers.pop(0) if answers else (0, b"")

    replay.touch()
    monkeypatch.setattr(alsaaudio, "PCM", Scripted)
    with Bench("alsa:replay", rate=8000, channels=1, step=0.01) as bench:
        answers.append((80, b"ab" * 80))
        bench.wait(Opened)
        bench.now += 0.7
        for answer in ((-32, b""), (80, b"cd" * 80)):
            answers.append(answer)
            bench.poll()
    assert bench.events(Gap) == [Gap(71 * 80, "overrun")]
    assert bench.audio().tobytes() == b"ab" * 80 + b"cd" * 80


def test_a_line_on_a_channel_that_the_card_lacks_stays_faulty_after_a_replug(tmp_path):
    lines = LineSettings("heard", 0), LineSettings("deaf", 3)
    with SoundCard(tmp_path, channels=2) as card, Bench(card.source, *lines, channels=2) as bench:
        bench.until(lambda: bench.faults.get("deaf"))
        card.unplug()
        bench.wait(Fault, of="heard")
        card.plug_in()
        assert bench.wait(Fault, 2, of="heard").cleared
        bench.run(0.1)
        assert "has no channel 3" in bench.faults["deaf"]["device"]
    assert not any(fault.cleared for fault in bench.events(Fault, of="deaf"))


@pytest.mark.parametrize("cause", ENDINGS)
def test_each_cause_of_a_calls_end_is_named(replay, cause):
    sound, act = ENDINGS[cause]
    line = np.concatenate([np.zeros(8000), np.tile(speech(), 1 if len(sound) else 20), sound, np.zeros(40 * 8000)])
    sounds.with_noise(line, -65).tofile(replay)
    with Bench("alsa:replay", rate=8000, channels=1, step=1) as bench:
        bench.wait(CallStart)
        act(bench)
        assert bench.wait(CallEnd) == CallEnd(cause, inferred=True)
