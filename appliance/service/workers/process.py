"""The control process's hold on one run of a line worker."""

from __future__ import annotations

import asyncio
import signal
import socket
import subprocess
from collections.abc import Callable
from itertools import count
from weakref import WeakKeyDictionary

from appliance.service.workers.launcher import Launched
from appliance.service.workers.messages import Command, News, Plans, Pulse, Unpacker, pack
from appliance.speech.decoder import Plan
from appliance.speech.model_copy import ModelCopy

_READ_BYTES = 1 << 18
_EXIT_SECONDS = 0.5


class WorkerProcess:
    """Use it on the event loop. `gone` is called once, with the cause, after all that the worker said is received."""

    def __init__(
        self, launched: Launched, receive: Callable[[list[News] | Pulse], None], gone: Callable[[str], None]
    ) -> None:
        self._receive, self._gone = receive, gone
        self._loop = asyncio.get_running_loop()
        self._unpacker = Unpacker()
        self._unsent = bytearray()
        self._plans: WeakKeyDictionary[Plan, int] = WeakKeyDictionary()
        self._plan_numbers = count()
        self._model: ModelCopy | None = None
        self._unsent_models: list[ModelCopy] = []
        self._process, self._socket = launched
        self._socket.setblocking(False)
        self._loop.add_reader(self._socket, self._read)

    def send(self, command: Command) -> None:
        if self._socket.fileno() >= 0:
            self._unsent += pack(command)
            self._write()

    def number_of(self, plan: Plan | None) -> int | None:
        """Sends the plan, unless the worker has it. The worker keeps it for as long as this process does."""
        if plan is not None and plan not in self._plans:
            self._plans[plan] = next(self._plan_numbers)
            self.send(Plans({self._plans[plan]: plan}, set(self._plans.values())))
        return None if plan is None else self._plans[plan]

    def give_model(self, model: ModelCopy) -> bool:
        """Says whether the worker had another. The descriptor goes with the next bytes that are sent."""
        if model is self._model:
            return False
        self._model = model
        self._unsent_models.append(model)
        return True

    def kill(self, cause: str) -> None:
        """Does not wait for long, as a process that is stuck in a driver may never die."""
        if self._socket.fileno() < 0:
            return
        self._process.kill()
        self._wait()
        self._loop.remove_reader(self._socket)
        self._loop.remove_writer(self._socket)
        self._socket.close()
        self._gone(cause)

    def _wait(self) -> int | None:
        try:
            return self._process.wait(_EXIT_SECONDS)
        except subprocess.TimeoutExpired:
            return None

    def _write(self) -> None:
        try:
            descriptors = [model.descriptor for model in self._unsent_models]
            del self._unsent[: socket.send_fds(self._socket, [self._unsent], descriptors)]
            self._unsent_models.clear()
        except BlockingIOError:
            pass
        except ConnectionError:  # reading comes to the same end
            self._unsent.clear()
        if self._unsent:
            self._loop.add_writer(self._socket, self._write)
        else:
            self._loop.remove_writer(self._socket)

    def _read(self) -> None:
        try:
            data = self._socket.recv(_READ_BYTES)
        except ConnectionError:
            data = b""
        for message in self._unpacker.feed(data):
            self._receive(message)
        if not data:
            status = self._wait() or 0
            self.kill(f"died ({signal.strsignal(-status)})" if status < 0 else f"exited with status {status}")
