import os
import random
import socket
import subprocess
import sys
import threading
from contextlib import suppress

import numpy as np
import pytest
import soundfile

from firmware_iface.errors import SourceError
from firmware_iface.recording import PartlyRead, Recording, read_mono
from tests.rig.boards import likeness

SPEECH = "/usr/share/asterisk/sounds/en_US_f_Allison/vm-intro.wav"
CLEAN = soundfile.read(SPEECH, dtype="int16")[0]


def convert(path, options=""):
    subprocess.run(["sox", "-V1", SPEECH, *options.split(), path], check=True)
    return path


def ffmpeg(path, options=""):
    return subprocess.run(["ffmpeg", "-v", "error", "-i", SPEECH, *options.split(), path], check=True, stdout=-1).stdout


def assert_same_speech(samples, decibels):
    assert 0 <= len(samples) - len(CLEAN) <= 1200
    error = samples[: len(CLEAN)] - CLEAN.astype(float)
    assert np.sum(error**2) <= np.sum(CLEAN.astype(float) ** 2) / 10 ** (decibels / 10)


def through_pipe(tmp_path, data):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[data], daemon=True).start()
    return read_mono(pipe)


@pytest.mark.parametrize(
    ("name", "options", "decibels"),
    [
        ("Žluťoučký kůň.WAV", "", 99),
        ("a.wav", "-e u-law", 30),
        ("a.wav", "-e a-law", 30),
        ("a.wav", "-e gsm", 10),
        ("a.wav", "-e ima-adpcm", 15),
        ("a.wav", "-b 8", 20),
        ("a.wav", "-b 24 -r 48000 -c 2", 30),
        ("a.wav", "-e float -b 32", 99),
        ("a.wav", "-e float -b 64 -r 44100", 30),
        ("a.wav", "-e ms-adpcm", 15),
        ("a.wav", "-B", 99),
        ("a.wav", "-B -b 24 -c 3", 99),
        ("a.wav", "-b 32 -c 128", 99),
        ("a.aiff", "", 99),
        ("a.flac", "-r 16000", 30),
        ("a.ogg", "", 12),
        ("a.au", "", 99),
        ("a.sph", "", 99),
        ("a.ulaw", "-t ul", 30),
        ("a.ALAW", "-t al", 30),
        ("a.sln", "-t s16", 99),
        ("a.sln16", "-t s16 -r 16000", 30),
        ("a.gsm", "", 10),
        ("really a wav.ulaw", "-t wav", 99),
    ],
)
def test_formats_give_the_same_speech(tmp_path, name, options, decibels):
    assert_same_speech(read_mono(convert(tmp_path / name, options)), decibels)


def heard(path):
    """The audio that could be read, and what was said about the rest."""
    blocks = []
    try:
        with Recording(path) as recording:
            blocks.extend(recording.blocks())
    except PartlyRead as error:
        return np.concatenate(blocks)[:, 0], str(error)
    return np.concatenate(blocks)[:, 0], None


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.m4a", "-ar 44100"),
        ("fragments.m4a", "-movflags frag_keyframe+empty_moov"),
        ("m4a named.mp3", "-f ipod"),
        ("a.aac", ""),
        ("a.g722", "-ar 16000"),
        ("a.webm", ""),
        ("a.wma", "-ar 16000"),
        ("mp3.wav", "-c:a libmp3lame"),
        ("g726.wav", "-c:a g726"),
        ("rf64.wav", "-rf64 always"),
    ],
)
def test_what_phones_and_pbxs_save(tmp_path, name, options):
    ffmpeg(tmp_path / name, options)
    samples = read_mono(tmp_path / name)
    assert -300 < len(samples) - len(CLEAN) < 2400
    assert likeness(samples, CLEAN[2000:-2000]) > 0.9


@pytest.mark.parametrize("name", ["a.amr", "a.3gp"])
def test_amr_keeps_the_silence_that_it_does_not_code(tmp_path, name):
    subprocess.run(["sox", SPEECH, "-C7", "-tamr-nb", tmp_path / "made", "pad", "3", "3"], check=True)
    subprocess.run(["ffmpeg", "-v", "error", "-i", tmp_path / "made", "-c", "copy", tmp_path / name], check=True)
    samples = read_mono(tmp_path / name)
    assert len(samples) == pytest.approx(len(CLEAN) + 48000, abs=200)
    assert likeness(samples[23000:], CLEAN) > 0.8


@pytest.mark.parametrize(
    "parts",
    [
        ["-f mp3 -ar 44100 -q:a 4"],
        ["-f mp3 -ar 44100", "-f mp3 -ar 44100"],
        ["-f mp3 -q:a 2 -id3v2_version 0", "-f mp3 -q:a 9 -id3v2_version 0"],
        ["-f mp3 -ar 16000 -ac 2 -write_id3v1 1 -metadata title=x", "-f mp3 -ar 44100", "-f mp3"],
        ["-f lavfi -i mandelbrot=end_pts=1,trim=end_frame=1 -c:v mjpeg -f mp3"] * 2,
        ["-f ogg", "-f ogg"],
        ["-f ogg", "-f ogg -ar 44100 -ac 2", "-f opus", "-f opus -ac 2"],
        ["-f flac", "-f flac -ar 16000"],
        ["-f wav", "-f wav -c:a pcm_alaw -ar 16000", "-f wav -c:a pcm_f32le"],
    ],
    ids=lambda parts: " + ".join(parts)[:60],
)
def test_streamed_and_joined_files_are_read_to_their_end(tmp_path, parts):
    for number, options in enumerate(parts):
        ffmpeg(tmp_path / str(number), options)
    joined = b"".join((tmp_path / str(number)).read_bytes() for number in range(len(parts)))
    (tmp_path / "joined").write_bytes(joined if parts[1:] else ffmpeg("-", parts[0]))
    samples = read_mono(tmp_path / "joined")
    assert 0 <= len(samples) / len(parts) - len(CLEAN) < 2400
    assert likeness(samples[-len(CLEAN) - 2400 :], CLEAN) > 0.9


@pytest.mark.parametrize("name", ["a.mp3", "a.ogg", "a.opus", "a.flac", "a.m4a", "a.aac", "a.webm"])
@pytest.mark.parametrize("filler", [bytes, random.Random(1).randbytes], ids=["zeros", "noise"])
def test_damage_is_named_and_what_follows_it_is_heard(tmp_path, name, filler):
    ffmpeg(path := tmp_path / name, "-af aloop=3:99999")
    data = bytearray(path.read_bytes())
    data[len(data) // 3 : len(data) // 2] = filler(len(data) // 2 - len(data) // 3)
    path.write_bytes(data)
    samples, complaint = heard(path)
    assert f"could read only part of {path}: " in complaint
    assert likeness(samples[-len(CLEAN) - 2400 :], CLEAN[-20000:]) > 0.9


@pytest.mark.parametrize(
    ("name", "options"), [("a.mp3", ""), ("a.mp3", "-q:a 4"), ("a.flac", ""), ("a.m4a", "-movflags faststart")]
)
def test_a_file_that_ends_before_its_stated_length_is_named(tmp_path, name, options):
    ffmpeg(path := tmp_path / name, options)
    os.truncate(path, path.stat().st_size * 2 // 3)
    samples, complaint = heard(path)
    assert "of its 5.7 s" in complaint
    assert likeness(samples, CLEAN[:20000]) > 0.9


@pytest.mark.parametrize("name", ["a.ogg", "a.opus"])
def test_the_tracks_of_an_ogg_are_not_taken_for_joined_recordings(tmp_path, name):
    ffmpeg(one := tmp_path / f"one-{name}")
    ffmpeg(path := tmp_path / name, "-map 0 -map 0")
    path.write_bytes(path.read_bytes() * 2)
    samples, complaint = heard(path)
    assert (len(samples), "first of its 2 audio tracks" in complaint) == (2 * len(heard(one)[0]), True)


def test_a_second_track_is_named(tmp_path):
    ffmpeg(tmp_path / "a.m4a", "-map 0 -map 0")
    assert "first of its 2 audio tracks" in heard(tmp_path / "a.m4a")[1]


@pytest.mark.parametrize("name", ["list.m3u8", "list.ffconcat", "list.sdp", "list.mp3"])
def test_a_playlist_opens_nothing(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    ffmpeg("a.mp3")
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        port = server.getsockname()[1]
        for text in (
            *(
                f"#EXTM3U\n#EXT-X-TARGETDURATION:6\n#EXTINF:6,\n{entry}\n#EXT-X-ENDLIST\n"
                for entry in ("a.mp3", tmp_path / "a.mp3", f"http://127.0.0.1:{port}/a.mp3")
            ),
            "ffconcat version 1.0\nfile a.mp3\n",
            f"v=0\nc=IN IP4 127.0.0.1\nm=audio {port} RTP/AVP 0\n",
        ):
            (tmp_path / name).write_text(text)
            with pytest.raises(SourceError, match="format is unknown"):
                read_mono(name)
        for url in (f"http://127.0.0.1:{port}/a.mp3", "concat:a.mp3|a.mp3", "file:a.mp3", "pipe:0"):
            with pytest.raises(SourceError, match="No such file"):
                read_mono(url)
        with pytest.raises(BlockingIOError):
            server.accept()
    os.rename("a.mp3", "http:a.mp3")
    assert_same_speech(read_mono("http:a.mp3"), 10)


@pytest.mark.parametrize("options", ["-f mp3", "-f flac", "-f ogg", "-f wav -c:a pcm_s24le"])
def test_other_formats_on_a_pipe(tmp_path, options):
    assert likeness(through_pipe(tmp_path, ffmpeg("-", options)), CLEAN) > 0.9


def test_a_telephone_wav_does_not_load_the_library():
    code = f"import sys, firmware_iface.recording as r; r.read_mono({SPEECH!r}); sys.exit('av' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("name", ["a.mp3", "a.ogg", "a.flac", "a.m4a", "a.webm", "a.au", "a.aiff", "a.caf"])
def test_damaged_files_give_audio_or_a_clear_error(tmp_path, name):
    ffmpeg(path := tmp_path / name, "-t 0.5")
    sound, chance = path.read_bytes(), random.Random(1)
    for _ in range(100):
        data = bytearray(sound)
        for _ in range(chance.randint(1, 8)):
            data[int(chance.random() ** 3 * len(data)) * chance.choice([1, -1])] = chance.randrange(256)
        path.write_bytes(data)
        with suppress(SourceError):
            assert read_mono(path, 10).dtype == np.int16


def test_an_mp3_does_not_depend_on_the_block_size(tmp_path):
    ffmpeg(tmp_path / "a.mp3", "-ar 44100")
    with Recording(tmp_path / "a.mp3") as recording:
        assert_same_speech(np.concatenate(list(recording.blocks(0.1)))[:, 0], 15)


@pytest.mark.parametrize("stated", [0, 160, 0x7FFFFFFF, 0xFFFFFFFF])
@pytest.mark.parametrize("options", ["", "-e gsm"])
def test_a_wav_that_was_never_closed_is_read_whole(tmp_path, stated, options):
    path = convert(tmp_path / "a.wav", options)
    whole, data = read_mono(path), bytearray(path.read_bytes())
    at = data.index(b"data") + 4
    data[4:8], data[at : at + 4] = (36).to_bytes(4, "little"), stated.to_bytes(4, "little")
    path.write_bytes(data)
    assert np.array_equal(read_mono(path)[: len(CLEAN)], whole[: len(CLEAN)])
    assert np.array_equal(through_pipe(tmp_path, data)[: len(CLEAN)], whole[: len(CLEAN)])


def test_a_flac_that_was_never_closed_is_read_whole(tmp_path):
    (tmp_path / "a.flac").write_bytes(ffmpeg("-", "-f flac"))
    assert np.array_equal(read_mono(tmp_path / "a.flac"), CLEAN)


@pytest.mark.parametrize(
    ("name", "options"), [("a.wav", ""), ("a.wav", "-c:a adpcm_ima_wav"), ("a.ogg", ""), ("a.opus", "")]
)
def test_a_file_cut_short_gives_what_it_has_and_says_so(tmp_path, name, options):
    ffmpeg(path := tmp_path / name, f"-af aloop=1:99999 {options}")
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 4 // 5])
    blocks = []
    with Recording(path) as recording, pytest.raises(PartlyRead, match=r"it ends after|it was cut short"):
        blocks.extend(recording.blocks())
    assert likeness(np.concatenate(blocks)[:, 0], CLEAN) > 0.9


def test_a_wav_that_counts_its_header_among_its_samples_is_whole(tmp_path):
    path = convert(tmp_path / "a.wav")
    path.write_bytes(path.read_bytes()[:-44])
    assert np.array_equal(read_mono(path), CLEAN[:-22])


def test_tags_after_the_samples_are_not_audio(tmp_path):
    path = convert(tmp_path / "a.wav")
    path.write_bytes(data := path.read_bytes() + b"LIST\x04\0\0\0INFO")
    assert np.array_equal(read_mono(path), CLEAN)
    assert np.array_equal(through_pipe(tmp_path, data), CLEAN)


def test_a_live_pipe_is_heard_before_it_ends():
    reader, writer = os.pipe()
    stream = ffmpeg("-", "-f wav")
    os.write(writer, stream[: stream.index(b"data") + 8 + 320])
    with Recording(f"/dev/fd/{reader}") as recording:
        assert recording.progress is None
        assert np.array_equal(next(recording.blocks())[:, 0], CLEAN[:160])
    os.close(reader)
    os.close(writer)


def test_channels_stay_apart(tmp_path):
    soundfile.write(tmp_path / "a.wav", both := np.stack([CLEAN, CLEAN[::-1]], axis=1), 8000)
    with Recording(tmp_path / "a.wav") as recording:
        assert recording.channels == 2
        assert np.array_equal(np.concatenate(list(recording.blocks(1))), both)


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "No such file"), (b"", "empty"), (b"hello\n" * 99, "format is unknown"), (b"RIFF....WAVEfmt ", "header")],
)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "bad.wav").write_bytes(content)
    with pytest.raises(SourceError, match=f"bad.wav: .*{cause}"):
        read_mono(tmp_path / "bad.wav")


def test_floats_on_an_integer_scale_are_refused_rather_than_clipped(tmp_path):
    soundfile.write(tmp_path / "a.wav", CLEAN.astype(np.float32), 8000, "FLOAT")
    with pytest.raises(SourceError, match="past full scale"):
        read_mono(tmp_path / "a.wav")


@pytest.mark.parametrize("options", ["", "-e gsm", "-b 24 -c 2"])
def test_damaged_headers_give_audio_or_a_clear_error(tmp_path, options):
    path = convert(tmp_path / "a.wav", options)
    sound, chance = path.read_bytes()[:2000], random.Random(1)
    for _ in range(200):
        data = bytearray(sound)
        for _ in range(chance.randint(1, 3)):
            data[chance.randrange(80)] = chance.choice([0, 255, chance.randrange(256)])
        path.write_bytes(data)
        with suppress(SourceError):
            assert len(read_mono(path)) < 40000
