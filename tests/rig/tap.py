"""Puts sounds through the detectors of a tapped line."""

import numpy as np

from firmware_iface.events import Stream
from firmware_iface.settings import LineSettings, parse_source
from firmware_iface.signals.monitor import Monitor
from tests.rig.line_sounds import caller_id_message, with_noise
from tests.rig.speech import silence


def identity(number, name="JANE DOE"):
    fields = b"\x01\x0801041200\x02%c%s\x07%c%s" % (len(number), number.encode(), len(name), name.encode())
    return caller_id_message(0x80, fields)


def hear(kind, *parts, noise=-65, source="alsa:tap", **line):
    monitor = Monitor(Stream("a"), parse_source(source), LineSettings("a", **{"dtmf": True} | line))
    monitor.unread += with_noise(np.concatenate([silence(0.5), *parts, silence(0.5)]), noise).tobytes()
    return [event for event in monitor.analyse() if isinstance(event, kind)]


def faults_after_each(*parts):
    monitor = Monitor(Stream("a"), parse_source("alsa:tap"), LineSettings("a"))
    for part in parts:
        monitor.unread += part.tobytes()
        monitor.analyse()
        yield list(monitor.faults)
