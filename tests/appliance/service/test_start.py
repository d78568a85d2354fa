"""A start costs only what the config uses, however much has been stored."""

import os
import re
import uuid

from appliance.reporting.event_types import CallEndEvent, CallStartEvent, RingEvent
from appliance.reporting.events import Event
from appliance.service.calls.unended import MOST_SEARCHED, OpenCalls
from tests.rig.audiosocket_client import AudioSocketCall
from tests.rig.boards import unused_port
from tests.rig.daemon import Daemon
from tests.rig.speech import silence, synthetic

LIBRARIES = "aiohttp alsaaudio apprise av gpiod http.client jinja2 paho phonenumbers prometheus_client serial tomlkit"
OWN_PARTS = r"console\.commands|reporting\.outputs\.\w+\.\w|service\.dialogs|speech\.recognition$|web\.server"


def test_a_line_with_phrases_loads_nothing_else(tmp_path):
    port = unused_port()
    config = {"line": [{"name": "a", "source": f"audiosocket:{port}", "phrases": ["operator"]}]}
    with Daemon(tmp_path, config, os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}) as daemon:
        with AudioSocketCall(daemon.ready() and port) as call:
            call.say(synthetic("operator"))
            call.say(silence(1))
            daemon.wait_for("phrase")
        assert daemon.stop() == 0
    loaded = re.findall(r"^import time:.*\| +(\S+)$", daemon.log, re.MULTILINE)
    assert loaded.count("appliance.speech.decoder") == 2  # in the control process, and in one worker
    assert not set(LIBRARIES.split()) & set(loaded)
    assert [name for name in loaded if re.match(rf"appliance\.({OWN_PARTS})", name)] == []


def test_no_worker_stays_without_a_line(tmp_path):
    with Daemon(tmp_path, {}) as daemon:
        assert daemon.ready().workers() == []


def test_a_restart_reads_back_only_to_the_oldest_open_call():
    notes = {}
    calls = OpenCalls(notes)

    def take(seq, body, call=None):
        calls.take(Event(str(uuid.uuid4()), body.type, "a", body.fields() | {"call": call}, seq, seq=seq))

    assert OpenCalls(notes).look_after(50_000) == 50_000 - MOST_SEARCHED  # an outbox from before the note
    take(50_100, CallStartEvent("ring", False), "long")
    take(50_250, CallStartEvent("ring", False), "short")
    take(50_460, CallEndEvent("silence", True, 1), "short")
    assert 50_000 <= OpenCalls(notes).look_after(50_460) < 50_100
    assert [(end.duration, facts.call) for _, end, facts in calls.missing_ends()] == [(360, "long")]
    take(50_470, CallEndEvent("silence", True, 1), "long")
    take(50_610, RingEvent(1))
    assert OpenCalls(notes).look_after(50_610) == 50_600
    assert calls.missing_ends() == []


def test_a_call_that_a_crash_cut_off_is_ended_once(tmp_path):
    port = unused_port()
    config = {"line": [{"name": "a", "source": f"audiosocket:{port}", "phrases": ["operator"]}]}
    with Daemon(tmp_path, config) as daemon, AudioSocketCall(daemon.ready() and port) as call:
        call.say(silence(0.2))
        daemon.wait_for("call_start")
        daemon.process.kill()
        daemon.wait()
    for expected in ([("box failed", str(call.id))], []):
        with Daemon(tmp_path, config) as daemon:
            assert daemon.ready().stop() == 0
        assert [(end["cause"], end["call"]) for end in daemon.events("call_end")] == expected
