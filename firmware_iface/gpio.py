"""Output pins, through the kernel's GPIO character device."""

from contextlib import suppress
from typing import NamedTuple

from firmware_iface.errors import SourceError, cause_of


class Pin(NamedTuple):
    chip: str
    number: int
    active_low: bool

    def __str__(self) -> str:
        return f"pin {self.number} of {self.chip}"


class OutputPin:
    """It is at rest from the moment when it is claimed, and again when it is closed. Raises SourceError."""

    def __init__(self, pin: Pin) -> None:
        import gpiod
        from gpiod.line import Bias, Direction, Value

        self._pin, self._values = pin, (Value.INACTIVE, Value.ACTIVE)
        # A pin that is let go becomes an input, and follows its resistor. A Pi's own would switch many a relay on.
        bias = Bias.PULL_UP if pin.active_low else Bias.PULL_DOWN
        settings = gpiod.LineSettings(
            direction=Direction.OUTPUT, active_low=pin.active_low, output_value=Value.INACTIVE, bias=bias
        )
        try:
            self._request = gpiod.request_lines(pin.chip, config={pin.number: settings}, consumer="tipring")
        except PermissionError as error:
            raise SourceError(f"cannot use {pin}: the user must be in the group gpio") from error
        except (OSError, ValueError) as error:
            raise SourceError(f"cannot use {pin}: {cause_of(error)}") from error

    def switch(self, on: bool) -> None:
        try:
            self._request.set_value(self._pin.number, self._values[on])
        except OSError as error:
            raise SourceError(f"cannot switch {self._pin}: {error.strerror}") from error

    def close(self) -> None:
        with suppress(SourceError):
            self.switch(False)
        self._request.release()
