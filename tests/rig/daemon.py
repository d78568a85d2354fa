"""The real `tipring run --json`, with its events, its log and what it tells systemd.

with Daemon(tmp_path, {"line": [{"name": "a", "source": f"file:{path}", "phrases": ["operator"]}]}) as daemon:
    daemon.wait_for("phrase")
    assert daemon.stop() == 0
"""

import json
import os
import signal
import socket
import subprocess
import threading
import uuid
from contextlib import suppress
from pathlib import Path

import tomlkit

from tests.rig.command import TIPRING
from tests.rig.waiting import PATIENCE_SECONDS, wait_until


def peak_megabytes(pid):
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024


class Daemon:
    """`config` is a dict, or the text of the file. `prefix` is a command, such as taskset, that runs it."""

    def __init__(self, folder, config, env=None, prefix=(), options=()):
        self.folder = Path(folder)
        self.path = self.folder / "tipring.toml"
        self.write(config)
        self.notices = []
        self._events = []
        self._env, self._prefix, self._options = env or os.environ, prefix, options

    def __enter__(self):
        address = f"tipring-test-{uuid.uuid4()}"
        self._systemd = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._systemd.bind(f"\0{address}")
        with (self.folder / "log").open("wb") as log:
            self.process = subprocess.Popen(
                [*self._prefix, TIPRING, "run", "--json", "--config", self.path, *self._options],
                stdout=subprocess.PIPE,
                stderr=log,
                env={**self._env, "NOTIFY_SOCKET": f"@{address}"},
            )
        self._readers = [threading.Thread(target=job, daemon=True) for job in (self._read_events, self._read_notices)]
        for reader in self._readers:
            reader.start()
        return self

    def __exit__(self, *_):
        for worker in self.workers():
            with suppress(ProcessLookupError):
                os.kill(worker, signal.SIGKILL)
        self.process.kill()
        self.wait()
        self._systemd.shutdown(socket.SHUT_RDWR)
        self._readers[1].join()
        self._systemd.close()
        self.process.stdout.close()
        assert "Traceback" not in self.log, self.log

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def write(self, config):
        self.path.write_text(config if isinstance(config, str) else tomlkit.dumps({"state_dir": "state"} | config))

    def ready(self):
        self.until(lambda: "READY=1" in self.notices)
        return self

    def reload(self, config):
        """Returns once the new config is in force."""
        before = self.log.count("reloaded")
        self.write(config)
        self.process.send_signal(signal.SIGHUP)
        self.until(lambda: self.log.count("reloaded") > before)

    def stop(self):
        self.process.terminate()
        return self.wait()

    def wait(self, seconds=PATIENCE_SECONDS):
        """The exit status, once every event has been read."""
        self.process.wait(seconds)
        self._readers[0].join()
        return self.process.returncode

    def workers(self):
        with suppress(OSError):
            pid = self.process.pid
            return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]
        return []

    def helpers(self):
        """The workers' own processes."""
        tasks = (task for worker in self.workers() for task in Path(f"/proc/{worker}/task").iterdir())
        return [int(child) for task in tasks for child in (task / "children").read_text().split()]

    def events(self, event_type=None, **fields):
        wanted = fields | ({"type": event_type} if event_type else {})
        return [event for event in self._events.copy() if wanted.items() <= event.items()]

    def wait_for(self, event_type, count=1, **fields):
        self.until(lambda: len(self.events(event_type, **fields)) >= count)
        return self.events(event_type, **fields)

    def until(self, condition):
        wait_until(lambda: condition() or not self._readers[0].is_alive())
        assert condition(), f"the daemon has exited: {self.log}"

    def _read_events(self):
        for line in self.process.stdout:
            self._events.append(json.loads(line))

    def _read_notices(self):
        while notice := self._systemd.recv(4096):
            self.notices.append(notice.decode())
