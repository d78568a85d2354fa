"""The far end of a serial cable: a pseudo-terminal behind a stable path, which can be unplugged and plugged in.

with Terminal(tmp_path / "ttyUSB0") as terminal:
    ...  # give terminal.path to the daemon
    terminal.wait_for("phrase")
    terminal.ask("status")
"""

import json
import os
import select
import threading
import tty
from contextlib import suppress

from tests.rig.waiting import PATIENCE_SECONDS, wait_until


class Terminal:
    def __init__(self, path, patience=PATIENCE_SECONDS):
        self.path = str(path)
        self.patience = patience
        self.received = b""
        self.reading = True  # clear it to let the port fill up
        self._expected_through = 0
        self._thread = None

    def __enter__(self):
        self.plug()
        return self

    def __exit__(self, *_):
        if self._thread:
            self.unplug()

    def plug(self):
        self._master, self._slave = os.openpty()
        tty.setraw(self._slave)
        os.symlink(os.ttyname(self._slave), self.path)
        self._unplugged = threading.Event()
        self._thread = threading.Thread(target=self._read, daemon=True)
        self._thread.start()

    def unplug(self):
        self._unplugged.set()
        self._thread.join()
        self._thread = None
        os.unlink(self.path)
        os.close(self._master)
        os.close(self._slave)

    def type(self, keys):
        data = keys.encode() if isinstance(keys, str) else keys
        while data:
            data = data[os.write(self._master, data) :]

    def has_unread(self):
        return bool(select.select([self._master], [], [], 0)[0])

    def expect(self, text):
        """Waits for the text, and returns everything from the last expected text through this one."""
        start, wanted = self._expected_through, text.encode()
        try:
            wait_until(lambda: wanted in self.received[start:], self.patience)
        except AssertionError:
            raise AssertionError(f"no {text!r} in {self.received[start:]!r}") from None
        self._expected_through = self.received.index(wanted, start) + len(wanted)
        return self.received[start : self._expected_through].decode(errors="replace")

    def ask(self, command):
        """Types a command at the console's prompt, and returns the answer."""
        self.type(command + "\r")
        self.expect("\r\n")
        return self.expect("tipring> ").removesuffix("tipring> ").replace("\r\n", "\n").strip()

    def events(self, event_type=None):
        """Every whole event so far; the console's text and torn lines are passed over."""
        events = []
        for line in self.received.split(b"\r\n")[:-1]:
            with suppress(ValueError):
                events += [json.loads(line)] if line.startswith(b"{") else []
        return [event for event in events if event_type in (None, event["type"])]

    def wait_for(self, event_type, count=1):
        """Waits for this many distinct events of the type, and returns all of them, without repeats."""
        wait_until(lambda: len({event["id"] for event in self.events(event_type)}) >= count, self.patience)
        return list({event["id"]: event for event in self.events(event_type)}.values())

    def _read(self):
        while not self._unplugged.wait(0 if self.reading else 0.05):
            if self.reading and select.select([self._master], [], [], 0.05)[0]:
                self.received += os.read(self._master, 65536)
