"""A board that holds a device, and gets it back by itself whenever it is lost."""

from abc import abstractmethod
from concurrent.futures import Future
from contextlib import suppress
from typing import Generic, TypeVar

from firmware_iface.background import on_own_thread
from firmware_iface.board import Board
from firmware_iface.errors import SourceError, cause_of
from firmware_iface.settings import SourceSettings

_FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS = 0.25, 4.0
_OPEN_SECONDS = 10.0
_CLOSE_SECONDS = 3.0

Device = TypeVar("Device")


class DeviceBoard(Board, Generic[Device]):
    """Subclasses raise SourceError or OSError when the device fails, and call `_working` once it has proved sound."""

    def __init__(self, source: SourceSettings) -> None:
        super().__init__(source)
        self._device: Device | None = None
        self._opening: Future[Device] | None = None
        self._closing: Future[None] | None = None
        self._next_attempt = 0.0
        self._retry_seconds = _FIRST_RETRY_SECONDS

    @abstractmethod
    def _open(self) -> Future[Device]:
        """Starts to open the device."""

    @abstractmethod
    def _serve(self, device: Device, now: float) -> None:
        """Does one period's work on the open device."""

    @abstractmethod
    def _shut(self, device: Device) -> None:
        """Closes the device; it runs on a thread of its own, and may block."""

    def _lost(self) -> None:
        """Ends what cannot outlive the device."""

    def _advance(self, now: float) -> None:
        try:
            if self._device is None:
                self._device = self._opened(now)
            if self._device is not None:
                self._serve(self._device, now)
        except (SourceError, OSError) as error:
            self._set_fault("device", f"{self.source}: {cause_of(error)}")
            self._drop_device()
            self._next_attempt = now + self._retry_seconds
            self._retry_seconds = min(2 * self._retry_seconds, _LAST_RETRY_SECONDS)

    def _working(self) -> None:
        self._retry_seconds = _FIRST_RETRY_SECONDS
        self._set_fault("device", None)

    def _opened(self, now: float) -> Device | None:
        if self._opening is None:
            if now < self._next_attempt or not self.lines or (self._closing and not self._closing.done()):
                return None
            self._opening, self._next_attempt = self._open(), now
        if not self._opening.done():
            if now > self._next_attempt + _OPEN_SECONDS:
                self._set_fault("device", f"{self.source}: the device does not respond to being opened")
            return None
        opening, self._opening = self._opening, None
        return opening.result()

    def _drop_device(self) -> None:
        if (device := self._device) is not None:
            self._lost()
            self._device = None
            self._closing = on_own_thread(lambda: self._shut(device))

    def _release(self) -> None:
        with suppress(SourceError, OSError):  # which includes TimeoutError
            if self._opening:
                self._device = self._opening.result(_CLOSE_SECONDS)
            self._drop_device()
            if self._closing:
                self._closing.result(_CLOSE_SECONDS)
