"""The daemon's deadline and memory: `python -m tests.benchmarks.daemon FIGURE [options]`.

The speech is the recordings in --audio, end to end. Each figure is printed as one JSON object.
"""

import argparse
import json
import os
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import cycle
from pathlib import Path

import numpy as np
import soundfile

from appliance.speech.phrases import read_phrase_file
from tests.rig.audiosocket_client import AudioSocketCall, message, short_call
from tests.rig.boards import SOUNDS, unused_port
from tests.rig.command import json_lines
from tests.rig.daemon import Daemon
from tests.rig.mosquitto import Mosquitto
from tests.rig.own_network import own_network
from tests.rig.sipp import ANSWERED, BYE, Sipp, invite, play
from tests.rig.sound_card import SoundCard
from tests.rig.terminal import Terminal
from tests.rig.waiting import wait_until

PHRASES = ["pound key", "please enter", "your password", "conference", "extension", "leave your message", "goodbye"]
ONE_CORE = ["taskset", "--cpu-list", str(max(os.sched_getaffinity(0)))]


def cpu_seconds(pid):
    return sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def megabytes(daemon):
    """Summed PSS as it would be if no other program, such as this one, shared the daemon's libraries."""
    anonymous, mapped = 0, Counter()
    for pid in (daemon.process.pid, *daemon.workers(), *daemon.helpers()):
        for name, *values in map(str.split, Path(f"/proc/{pid}/smaps").read_text().splitlines()):
            if not name.endswith(":"):
                place = tuple(values[1:4])  # offset, device and inode
            elif name == "Rss:":
                resident = int(values[0])
            elif name == "Anonymous:":
                anonymous += int(values[0])
                mapped[place] = max(mapped[place], resident - int(values[0]))
    return round((anonymous + mapped.total()) * 1024 / 1e6, 1)


class Benchmark:
    def __init__(self, options, folder):
        self.options, self.folder = options, folder
        self.phrases = read_phrase_file(options.phrases) if options.phrases else PHRASES
        self._recordings = cycle(sorted(options.audio.glob("*.wav")))

    def speech(self, seconds):
        """Other speech at each call."""
        pieces = []
        while sum(map(len, pieces)) < seconds * 8000:
            pieces.append(soundfile.read(next(self._recordings), dtype="int16")[0])
        return np.concatenate(pieces)[: int(seconds * 8000)]

    def recordings(self, count, seconds):
        paths = [self.folder / f"{number}.wav" for number in range(count)]
        for path in paths:
            soundfile.write(path, self.speech(seconds), 8000)
        return paths

    def daemon(self, sources, tables=(), **options):
        lines = [{"name": str(number), "source": each, "lists": ["all"]} for number, each in enumerate(sources)]
        for line in lines:
            line.update({"rate": 48000} if line["source"].startswith("alsa:") else {})
            line.update({"answer": 1} if line["source"].startswith("sip:") else {})
        config = {"model": self.options.model, "list": {"all": {"phrases": self.phrases}}}
        return Daemon(self.folder, config | dict(tables) | {"line": lines}, **options)

    def spot(self, paths):
        hits = json_lines("spot", "--model", self.options.model, *(f"--phrase={each}" for each in self.phrases), *paths)
        return [hit | {"line": Path(hit["file"]).stem} for hit in hits]

    def load(self, daemon, seconds):
        """Percent of a core, and memory, while the lines run."""
        workers, control = daemon.workers(), daemon.process.pid
        before = [cpu_seconds(pid) for pid in (control, *workers)]
        time.sleep(seconds)
        used = [100 * (cpu_seconds(pid) - was) / seconds for pid, was in zip((control, *workers), before, strict=True)]
        return {"control_cpu": round(used[0], 2), "workers_cpu": round(sum(used[1:]), 2), "pss": megabytes(daemon)}

    def deadline(self, daemon):
        last = {status["line"]: status for status in daemon.events("status")}.values()
        totals = {key: sum(status[key] for status in last) for key in ("frames", "late_frames", "lost_frames")}
        late = round(100 * totals["late_frames"] / totals["frames"], 4)
        return totals | {"late_percent": late, "realtime": "real-time priority" not in daemon.log}

    def files(self):
        """Many file: lines that are started together, with the whole daemon on one core."""
        paths = self.recordings(self.options.lines or 120, self.options.seconds)
        with self.daemon([f"file:{path}" for path in paths], prefix=ONE_CORE) as daemon:
            load = self.load(daemon.ready(), self.options.seconds - 2)
            assert daemon.wait() == 0
        keys = ("line", "phrase", "start", "end", "confidence")
        live, offline = (
            sorted(tuple(hit[key] for key in keys) for hit in hits)
            for hits in (daemon.events("phrase"), self.spot(paths))
        )
        return {"lines": len(paths), **self.deadline(daemon), **load, "hits": len(live), "as_spot": live == offline}

    def calls(self):
        """Many AudioSocket calls at the pace of a line, with the whole daemon on one core."""
        port, paths = unused_port(), self.recordings(self.options.lines or 120, self.options.seconds)
        speeches = [soundfile.read(path, dtype="int16")[0].tobytes() for path in paths]
        with self.daemon([f"audiosocket:127.0.0.1:{port}"], prefix=ONE_CORE) as daemon, ExitStack() as stack:
            calls = daemon.ready() and [stack.enter_context(AudioSocketCall(port)) for _ in paths]
            load = stack.enter_context(ThreadPoolExecutor()).submit(self.load, daemon, self.options.seconds - 2)
            start = time.monotonic()
            for at in range(0, len(speeches[0]), 320):
                time.sleep(max(start + at / 16000 - time.monotonic(), 0))
                for call, speech in zip(calls, speeches, strict=True):
                    call.send(message(0x10, speech[at : at + 320]))
            stack.close()
            daemon.wait_for("call_end", len(calls))
            assert daemon.stop() == 0
        numbers = {str(call.id): str(number) for number, call in enumerate(calls)}
        live = sorted((numbers[hit["call"]], hit["phrase"], hit["start"]) for hit in daemon.events("phrase"))
        offline = sorted((hit["line"], hit["phrase"], hit["start"]) for hit in self.spot(paths))
        return {**self.deadline(daemon), **load.result(), "hits": len(live), "as_spot": live == offline}

    def sip(self):
        """Many calls from SIPp, which all say the same, with the whole daemon and its agent on one core."""
        port, count = unused_port(), self.options.lines or 120
        return self._sipp_calls(f"sip:{port}", port, count, sides=1)

    def tap(self):
        """Likewise past a tap, to a second SIPp that echoes them."""
        with own_network(), Sipp(self.folder, 9, "uas", "-rtp_echo", "-recv_timeout", 10**6, calls=999) as callee:
            return self._sipp_calls("capture:lo", callee.port, self.options.lines or 60, sides=2)

    def _sipp_calls(self, source, port, count, sides):
        soundfile.write(self.folder / "call.wav", speech := self.speech(self.options.seconds), 8000, "ULAW")
        steps = [invite(), *ANSWERED, play(self.folder, speech), *BYE]
        with self.daemon([source], prefix=ONE_CORE) as daemon:
            idle, (helper,) = megabytes(daemon.ready()), daemon.helpers()
            with Sipp(self.folder, port, steps, "-r", 60, calls=count) as phones:
                daemon.wait_for("call_start", count * sides)
                seconds, before = self.options.seconds - 4, cpu_seconds(helper)
                load = self.load(daemon, seconds) | {
                    "helper_cpu": round(100 * (cpu_seconds(helper) - before) / seconds, 2)
                }
                wait_until(phones.has_passed)
            daemon.wait_for("call_end", count * sides)
            assert daemon.stop() == 0
        wanted = [(hit["phrase"], hit["start"]) for hit in self.spot([self.folder / "call.wav"])]
        heard = {(start["call"], start.get("side")): [] for start in daemon.events("call_start")}
        for hit in daemon.events("phrase"):
            heard[hit["call"], hit.get("side")].append((hit["phrase"], hit["start"]))
        found = {
            "hits": sum(map(len, heard.values())),
            "spots": len(wanted),
            "as_spot": [*heard.values()].count(wanted),
        }
        return {**self.deadline(daemon), **load, "idle_pss": idle, **found}

    def flood(self):
        """Calls of 20 ms, dialled 16 at a time as fast as they are taken, beside a real one; with `max_calls = 20`."""
        port, (path,), sizes, dialled = unused_port(), self.recordings(1, self.options.seconds), [], 0
        daemon = self.daemon([f"audiosocket:127.0.0.1:{port}"])
        daemon.path.write_text(daemon.path.read_text().replace("[[line]]", "[[line]]\nmax_calls = 20"))
        with daemon, ThreadPoolExecutor(17) as callers, AudioSocketCall(daemon.ready() and port) as call:
            speaking = callers.submit(call.say, soundfile.read(path, dtype="int16")[0], paced=True)
            while not speaking.done():
                sizes.append(megabytes(daemon))
                dialled += len(list(callers.map(short_call, [port] * 3000)))
            assert daemon.stop() == 0
        hits = {"hits": len(daemon.events("phrase", call=str(call.id))), "spot_hits": len(self.spot([path]))}
        return {
            "dialled": dialled,
            "taken": len(daemon.events("call_end")),
            **self.deadline(daemon),
            **hits,
            "pss": sizes,
        }

    def alsa(self):
        """Clocked 48 kHz devices. They start at any point of the frame grid, so only the phrases are compared."""
        paths = self.recordings(self.options.lines or 4, self.options.seconds)
        with ExitStack() as stack:
            cards = [stack.enter_context(SoundCard(tempfile.mkdtemp(dir=self.folder), 48000)) for _ in paths]
            devices = (card.config.read_text().splitlines()[0] for card in cards)
            config = self.folder / "alsa.conf"
            config.write_text("\n".join(each.replace("pcm.line", f"pcm.line{n}") for n, each in enumerate(devices)))
            environment = os.environ | {"ALSA_CONFIG_PATH": str(config)}
            daemon = stack.enter_context(self.daemon([f"alsa:line{n}" for n in range(len(paths))], env=environment))
            daemon.wait_for("status", len(paths), state="listening")
            players = [
                card.play(soundfile.read(path, dtype="int16")[0]) for card, path in zip(cards, paths, strict=True)
            ]
            load = self.load(daemon, self.options.seconds)
            for player in players:
                player.wait()
            time.sleep(2)
            assert daemon.stop() == 0
        live, offline = (
            [(hit["line"], hit["phrase"]) for hit in hits] for hits in (daemon.events("phrase"), self.spot(paths))
        )
        shared = sum(min(live.count(hit), offline.count(hit)) for hit in set(live))
        hits = {"hits": len(live), "spot_hits": len(offline), "shared_hits": shared}
        return {"lines": len(paths), **self.deadline(daemon), **load, **hits}

    def memory(self):
        """With four lines, a broker, and reports and console on a serial port; and for each line more in one worker."""
        paths, sizes = self.recordings(44, 20), []
        with Mosquitto(self.folder) as broker, Terminal(self.folder / "tty") as terminal:
            outputs = {
                "mqtt": {"url": broker.url},
                "serial": {"port": terminal.path},
                "console": {"port": terminal.path},
            }
            for lines, prefix in ((4, ()), (44, ONE_CORE)):
                with self.daemon([f"file:{path}" for path in paths[:lines]], outputs, prefix=prefix) as daemon:
                    sizes.append(self.load(daemon.ready(), 6)["pss"])
        return {"pss_with_four_lines": sizes[0], "pss_per_line": round((sizes[1] - sizes[0]) / 40, 3)}

    def hours(self):
        """Four calls that never end, sent faster than real time, with the memory after each tenth."""
        port, speech, sizes = unused_port(), self.speech(60), []
        minutes = max(round(self.options.hours * 6), 1)

        def say(call):
            for _ in range(minutes):
                call.say(speech)
            call.press("#")  # its event shows that the daemon has come this far

        daemon = self.daemon([f"audiosocket:127.0.0.1:{port}"])
        daemon.path.write_text(daemon.path.read_text().replace("[[line]]", "[[line]]\ndtmf = true"))
        with daemon, ExitStack() as stack:
            daemon.ready()
            calls = [stack.enter_context(AudioSocketCall(port)) for _ in range(self.options.lines or 4)]
            for tenth in range(1, 11):
                for call in calls:
                    threading.Thread(target=say, args=(call,), daemon=True).start()
                while len(daemon.events("dtmf", key="#")) < tenth * len(calls):
                    assert not any(call.ended.is_set() for call in calls), daemon.log
                    time.sleep(1)
                sizes.append(megabytes(daemon))
            assert daemon.stop() == 0
        return {"hours": minutes / 6, **self.deadline(daemon), "hits": len(daemon.events("phrase")), "pss": sizes}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("figure", choices=["files", "calls", "sip", "tap", "flood", "alsa", "memory", "hours"])
    parser.add_argument("--audio", type=Path, default=Path(SOUNDS), help="a folder of 8 kHz WAV files")
    parser.add_argument("--phrases", type=Path, help="a phrase file")
    parser.add_argument("--model", default="en")
    parser.add_argument("--lines", type=int)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--hours", type=float, default=10)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        print(json.dumps(getattr(Benchmark(options, Path(folder)), options.figure)()))


if __name__ == "__main__":
    main()
