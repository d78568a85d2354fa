"""What an alert can do in the room: a speaker, and GPIO pins. For the event loop's thread."""

from __future__ import annotations

import asyncio
from collections.abc import Collection
from concurrent.futures import Future

from appliance.reporting.events import BOX
from appliance.reporting.faults import Faults
from firmware_iface.audio import Samples
from firmware_iface.background import on_own_thread
from firmware_iface.errors import SourceError
from firmware_iface.gpio import OutputPin, Pin


class Room:
    def __init__(self, faults: Faults) -> None:
        self._faults = faults
        self._pins: dict[Pin, OutputPin | str] = {}  # or why it cannot be used
        self._rests: dict[Pin, asyncio.TimerHandle] = {}
        self._playing: dict[str, Future[None]] = {}  # by device

    def keep_pins(self, wanted: Collection[Pin]) -> None:
        """Claims these, which shows a wiring mistake long before an alert does, and puts all others to rest."""
        for pin in self._pins.keys() - wanted:
            if rest := self._rests.pop(pin, None):
                rest.cancel()
            if isinstance(output := self._pins.pop(pin), OutputPin):
                output.close()
        for pin in set(wanted) - self._rests.keys():
            self._set(pin, False)
        self._tell_of_pins()

    def close(self) -> None:
        for output in self._pins.values():
            if isinstance(output, OutputPin):
                output.close()

    def switch(self, pin: Pin, seconds: float) -> None:
        """A second alert can only make it stay on for longer."""
        loop = asyncio.get_running_loop()
        until = loop.time() + seconds
        if rest := self._rests.get(pin):
            until = max(until, rest.when())
            rest.cancel()
        self._rests[pin] = loop.call_at(until, self._rest, pin)
        self._set(pin, True)

    def announce(self, device: str, sound: Samples) -> None:
        """One that comes while the speaker is talking is left out."""
        if device not in self._playing or self._playing[device].done():
            self._playing[device] = on_own_thread(lambda: self._play(device, sound))

    def _play(self, device: str, sound: Samples) -> None:
        from firmware_iface.alsa.speaker import play_aloud

        try:
            play_aloud(device, sound)
        except SourceError as error:
            self._faults.begin(BOX, "speaker", f"cannot play a warning on {device}: {error}")
        else:
            self._faults.end(BOX, "speaker")

    def _rest(self, pin: Pin) -> None:
        del self._rests[pin]
        self._set(pin, False)

    def _set(self, pin: Pin, on: bool) -> None:
        output = self._pins.get(pin)
        try:
            output = self._pins[pin] = output if isinstance(output, OutputPin) else OutputPin(pin)
            output.switch(on)
        except SourceError as error:
            if isinstance(output, OutputPin):
                output.close()
            self._pins[pin] = str(error)
        self._tell_of_pins()

    def _tell_of_pins(self) -> None:
        if troubles := [each for each in self._pins.values() if isinstance(each, str)]:
            self._faults.begin(BOX, "pin", troubles[0])
        else:
            self._faults.end(BOX, "pin")
