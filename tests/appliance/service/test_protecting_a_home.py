"""From the wire to the person, with the real daemon."""

import subprocess

import numpy as np
import soundfile

from tests.rig import line_sounds as sounds
from tests.rig.command import json_lines
from tests.rig.daemon import Daemon
from tests.rig.modem_simulator import ModemSimulator
from tests.rig.receivers import WebServer
from tests.rig.sound_card import SoundCard
from tests.rig.speech import prompt, silence, synthetic
from tests.rig.tap import identity
from tests.rig.waiting import wait_until

KNOWN, BLOCKED, STRANGER = "2025550100", "2025550101", "2025550102"
CALLERS = {"known": ["(202) 555-0100"], "blocked": ["+1 202 555 0101"]}
SCAM = "There is a warrant for your arrest. Go and buy gift cards, and do not tell anyone."
WARNING_HERTZ, ROOM_HERTZ = 3150, 3350  # tones stand in for words, as they are easy to find


def call_from(number):
    ring = [silence(0.5), sounds.ringing(1, 20), silence(0.6), sounds.caller_id(identity(number))]
    return sounds.with_noise(np.concatenate([*ring, silence(0.5), synthetic(SCAM), silence(1)]), -65)


def has_tone(samples, hertz):
    spectrum = abs(np.fft.rfft(samples, 400_000))
    return spectrum[50 * hertz - 50 : 50 * hertz + 50].max() > 2e6


def test_a_scam_brings_a_warning_and_a_notification_unless_the_caller_is_known(tmp_path):
    """Two tapped lines hear the same words at once. The card's output comes back on its input, as on a real line."""
    for name, hertz in (("warning", WARNING_HERTZ), ("room", ROOM_HERTZ)):
        soundfile.write(tmp_path / f"{name}.wav", sounds.tone((hertz,), 0.5).astype(np.int16), 8000)
    tap = {"source": SoundCard.source, "playback": "speaker", "lists": ["scam"], "phrases": ["gift cards"]}
    action = {"list": "scam", "say": "warning.wav", "announce": "room.wav", "speaker": "speaker"}
    with WebServer() as ntfy, SoundCard(tmp_path, channels=2) as card, (tmp_path / "wire").open("wb") as wire:
        ntfy.stop()
        config = {
            "line": [tap | {"name": name, "channel": channel} for channel, name in enumerate(("hall", "study"))],
            "callers": CALLERS,
            "action": [action, {"list": "scam", "pin": 17, "pin_chip": "no-chip"}],
            "clips": {"enabled": True},
            "notify": [{"url": f"ntfy://127.0.0.1:{ntfy.port}/family?mode=private"}],
        }
        record = "pacat --record --raw -d line.monitor --format=s16le --rate=8000 --channels=2 --latency-msec=200"
        with Daemon(tmp_path, config, card.environment) as daemon:
            daemon.ready()
            with subprocess.Popen(record.split(), stdout=wire, env=card.environment) as recorder:
                try:
                    card.play(np.column_stack([call_from(STRANGER), call_from(KNOWN)])).wait()
                    daemon.wait_for("alert")
                    wait_until(lambda: any("notify" in fault["fault"] for fault in daemon.events("fault")))
                    ntfy.start()
                    (notification,) = ntfy.wait_for(1)
                finally:
                    recorder.terminate()
            assert daemon.stop() == 0
    assert STRANGER in notification.json["message"]
    assert "It looks like a scam" in notification.json["message"]
    (alert,) = daemon.events("alert")
    assert (alert["line"], alert["actions"]) == ("hall", ["announce", "say", "pin"])
    hall, study = np.fromfile(tmp_path / "wire", np.int16).reshape(-1, 2).T
    assert [has_tone(hall, WARNING_HERTZ), has_tone(study, WARNING_HERTZ), has_tone(study, ROOM_HERTZ)] == [1, 0, 1]
    assert daemon.events("call_end", line="study", standing="known")
    assert [hit["line"] for hit in daemon.events("phrase")] == ["hall"]
    assert len(list(tmp_path.glob("state/clips/*"))) == 1
    assert "no-chip" in daemon.events("fault", fault="pin")[0]["message"]


def test_the_example_screens_callers_on_a_modem(tmp_path, request):
    dialog = request.config.rootpath / "examples/dialogs/screen-modem.toml"
    with ModemSimulator(tmp_path, speed=3) as modem, WebServer() as webhook:
        line = {"name": "home", "source": modem.source, "answer": 1, "dialog": str(dialog)}
        hook = {"url": f"http://127.0.0.1:{webhook.port}/"}
        with Daemon(tmp_path, {"callers": CALLERS, "line": [line], "webhook": [hook]}) as daemon:

            def call(number):
                wait_until(lambda: modem.ready.is_set() and not modem.off_hook.is_set())
                calls = len(daemon.events("call_start"))
                modem.call(number, rings=1)
                return daemon.wait_for("call_start", calls + 1)[-1]

            assert call(BLOCKED)["standing"] == "blocked"
            assert daemon.wait_for("call_end")[0]["cause"] == "box hung up"
            assert call(STRANGER)["cause"] == "answered"
            modem.say(np.concatenate([silence(1), synthetic("Margaret Wilson please")]))
            assert daemon.wait_for("dialog")[0]["outcome"] == "passed"
            modem.say(np.concatenate([silence(1), prompt("conf-onlyperson")]))
            message = webhook.wait_for(1)[0].json
            daemon.wait_for("call_end", 2)
            assert {"cause": "ring", "standing": "remembered"}.items() <= call(STRANGER).items()
            assert not modem.off_hook.wait(1.2)
            assert daemon.stop() == 0
    assert (message["type"], message["caller"]) == ("message", STRANGER)
    assert len(json_lines("spot", "-p", "only person", message["file"])) == 1
    assert STRANGER in (tmp_path / "state/remembered-callers.txt").read_text()
