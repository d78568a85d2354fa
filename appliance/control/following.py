"""Runs a way into the box, such as the web page, on a thread, for as long as the config asks for it."""

from __future__ import annotations

import threading
from collections.abc import Callable

from appliance.control.operation import Control
from appliance.service.config import Config
from appliance.service.listening import Compiled

CLOSE_SECONDS = 3

Serve = Callable[[Control, Config, threading.Event], None]  # until the event is set


class Follower:
    """It starts afresh whenever `version_of` the config changes, and does nothing while that is None."""

    def __init__(self, control: Control, name: str, version_of: Callable[[Config], object], serve: Serve) -> None:
        self._control, self._name, self._version_of, self._serve = control, name, version_of, serve
        self._version: object = None
        self._stop = threading.Event()
        self._thread: threading.Thread | None = None
        self._follow(control.running.compiled)
        control.running.listeners.append(self._follow)

    def close(self) -> None:
        self._stop.set()
        if self._thread:
            self._thread.join(CLOSE_SECONDS)

    def _follow(self, compiled: Compiled) -> None:
        if (version := self._version_of(compiled.config)) == self._version:
            return
        self._stop.set()
        self._version, self._stop = version, threading.Event()
        if version is not None:
            arguments = (compiled.config, self._stop, self._thread)
            self._thread = threading.Thread(target=self._run, args=arguments, name=self._name, daemon=True)
            self._thread.start()

    def _run(self, config: Config, stop: threading.Event, predecessor: threading.Thread | None) -> None:
        if predecessor:
            predecessor.join()
        self._serve(self._control, config, stop)
