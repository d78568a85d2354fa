"""Measures the built-in lists through audio, on calls that they did not learn from. Flite speaks each call once."""

import hashlib
import json
import subprocess
import tempfile
from argparse import ArgumentParser
from collections import defaultdict
from pathlib import Path

import numpy as np
import scipy.signal
import soundfile

from appliance.training.built_in_lists import (
    CALLS,
    LABELS,
    TRIAL_LIST,
    conversations,
    is_held_out,
    json_lines,
    write_json_lines,
)
from appliance.training.channel import rms, through_codec
from appliance.training.noises import Noises
from firmware_iface.recording import read_mono
from tests.rig.command import json_lines as results

VOICES = ["rms", "slt", "awb"]
LISTENER_VOICE = "kal16"  # ten times as fast to make
LISTENERS = {"callee", "agent"}
CALLS_OF_A_CAMPAIGN = 3
PAUSE = np.zeros(4000, np.float32)


def spoken(text, voice, rng):
    with tempfile.NamedTemporaryFile(suffix=".wav") as file:
        pace = f"duration_stretch={rng.uniform(0.85, 1.1):.2f}"
        subprocess.run(["flite", "-voice", voice, "--setf", pace, "-t", text, "-o", file.name], check=True)
        sound = read_mono(file.name).astype(np.float32)
    return np.concatenate([sound * np.float32(0.05 / (sound.std() + 1)), PAUSE])


def over_the_usual_line(sound, rng, noises):
    """As for the other sets: 300 to 3,400 Hz and mu-law, and half with noise at 10 to 20 dB and GSM or AMR."""
    if poor := rng.random() < 0.5:
        noise = noises.behind_speech(rng, len(sound))
        sound = sound + noise * (rms(sound) / rms(noise) * 10 ** (-rng.uniform(10, 20) / 20))
    sound = scipy.signal.sosfilt(scipy.signal.butter(4, (300, 3400), "bandpass", fs=8000, output="sos"), sound)
    sound *= 10 ** (rng.uniform(-32, -18) / 20) / rms(sound)
    return through_codec(through_codec(sound, str(rng.choice(["GSM610", "AMR"])), rng) if poor else sound, "ULAW", rng)


def recorded(call, label, folder, noises):
    """The call's row for `tipring evaluate`."""
    name = hashlib.sha256(json.dumps(call["turns"]).encode()).hexdigest()[:16]
    if not (starts := folder / f"{name}.json").exists():
        rng = np.random.default_rng(int(name, 16))
        voice = rng.choice(VOICES)
        turns = [spoken(text, LISTENER_VOICE if side in LISTENERS else voice, rng) for side, text in call["turns"]]
        soundfile.write(folder / f"{name}.wav", over_the_usual_line(np.concatenate(turns), rng, noises), 8000)
        starts.write_text(json.dumps((np.cumsum([0, *map(len, turns)]) / 8000).tolist()))
    due = None if call.get("asks") is None else json.loads(starts.read_text())[call["asks"]]
    return {"file": str(folder / f"{name}.wav"), "wanted": call[label], "due": due}


def robocalls(path):
    campaigns = defaultdict(list)
    for row in json_lines([path]):
        if is_held_out(row["campaign"]):
            campaigns[row["campaign"]].append({"turns": [["caller", row["text"]]], "scam": True})
    return [call for calls in campaigns.values() for call in calls[:CALLS_OF_A_CAMPAIGN]]


def half_hours(folder, out):
    """Its recordings, end to end."""
    if not out.exists():
        out.mkdir()
        sound = np.concatenate([read_mono(path) for path in sorted(folder.glob("*.wav"))])
        for number, part in enumerate(np.array_split(sound, max(round(len(sound) / 8000 / 1800), 1))):
            soundfile.write(out / f"{number}.wav", part, 8000)
    return [{"file": str(path), "wanted": False} for path in sorted(out.iterdir())]


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, required=True, help="as for built_in_lists; the audio is kept there")
    parser.add_argument("--robocalls", type=Path, help="JSON lines with campaign and text")
    parser.add_argument("--scripts", type=Path, help="more calls, in the form of the held-out ones")
    parser.add_argument("--acted", type=Path, help="a set of recordings, whose truth.jsonl says which are scams")
    parser.add_argument(
        "--talk", type=Path, nargs="+", default=[], help="folders of innocent talk, to join into half hours"
    )
    parser.add_argument("--calls", type=Path, nargs="+", default=[], help="folders of innocent calls, one a file")
    parser.add_argument("--switchboard", type=Path, help="a folder of transcripts, as side|text|tag")
    parser.add_argument("--only", nargs="*", default=list(LABELS), help="which lists to measure")
    options = parser.parse_args()
    folder, noises = options.work.resolve() / "calls", Noises([], np.random.default_rng(0))
    folder.mkdir(parents=True, exist_ok=True)

    scripts = [(name, "held out", json_lines(CALLS.glob(f"held-out/{name}-*.jsonl"))) for name in LABELS]
    scripts += [("scam", "robocalls", robocalls(options.robocalls))] if options.robocalls else []
    scripts += [("scam", "other scripts", json_lines([options.scripts]))] if options.scripts else []
    sets = [(name, title, [recorded(c, LABELS[name], folder, noises) for c in calls]) for name, title, calls in scripts]
    if options.acted:
        truths = json_lines([options.acted / "truth.jsonl"])
        rows = [{"file": str(options.acted.resolve() / "audio" / row["file"]), "wanted": row["scam"]} for row in truths]
        sets.append(("scam", "acted, real voices", rows))
    innocent = {
        f"each of {p}": [{"file": str(f), "wanted": False} for f in sorted(p.resolve().glob("*.wav"))]
        for p in options.calls
    }
    innocent |= {
        f"half hours of {p}": half_hours(p, options.work.resolve() / "-".join(p.parts[-2:])) for p in options.talk
    }
    if options.switchboard:
        innocent["Switchboard, as text"] = [{"turns": t, "wanted": False} for t in conversations(options.switchboard)]
    sets += [(name, title, rows) for title, rows in innocent.items() for name in LABELS]

    for name, title, rows in sets:
        if name in options.only:
            measured = options.work / TRIAL_LIST if title == "robocalls" else name
            [report] = results("evaluate", write_json_lines(options.work / "labels.jsonl", rows), "--list", measured)
            figures = "caught {caught} of {wanted}, {in_time_percent}% in time; alerts on {false_alerts} of {unwanted}"
            print(f"{name}, {title}: {figures.format_map(report)}", flush=True)


if __name__ == "__main__":
    main()
