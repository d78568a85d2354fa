"""How a kind of source behaves. Each board declares it, and all other code asks this rather than the kind's name.

A new source is a module with a Board, and a row in `_BOARDS`.
"""

from dataclasses import dataclass
from enum import Enum, Flag, auto
from functools import cache
from importlib import import_module
from typing import Any

# Imported on demand, so that a process loads only the libraries that its own lines need.
_BOARDS = {
    "alsa": ("alsa.board", "AlsaBoard"),
    "modem": ("modem.board", "ModemBoard"),
    "audiosocket": ("network.audiosocket_board", "AudioSocketBoard"),
    "rtp": ("network.rtp_board", "RtpBoard"),
    "sip": ("sip.extension_board", "ExtensionBoard"),
    "siprec": ("sip.agent_board", "RecorderBoard"),
    "capture": ("capture.board", "CaptureBoard"),
    "file": ("file_board", "FileBoard"),
}
KINDS = tuple(_BOARDS)


class Address(Enum):
    """What follows the colon of a source."""

    SOUND_CARD = auto()
    SERIAL_PORT = auto()
    NETWORK = auto()
    """HOST:PORT, at which many calls come at once."""
    INTERFACE = auto()
    """A network interface, on which many calls pass at once."""
    FILE = auto()


class Calls(Enum):
    """Who finds the start and the end of a call."""

    SIGNALLED = auto()
    """The board tells both, and each call is a stream of its own."""
    END_INFERRED = auto()
    """Likewise, but the board may miss an end, so its audio is listened to for one."""
    INFERRED = auto()
    """Both are guessed from the audio. One stream lasts as long as the line."""


class Ability(Flag):
    NOTHING = 0
    PLAY = auto()
    ANSWER = auto()
    """It hears only the calls that it picks up."""
    SET_GAIN = auto()
    HANG_UP = auto()
    """It can end the call itself, and not just leave it."""
    WHISPER = auto()
    """It can play to the callee alone."""


@dataclass(frozen=True, slots=True)
class Behaviour:
    example: str
    """An address, for messages."""
    address: Address
    calls: Calls
    can: Ability
    keys: tuple[str, ...]
    """The SOURCE_KEYS that apply."""
    bursts: bool = False
    """Its audio may come faster than it is spoken, so the reader must be able to keep it waiting."""
    analogue: bool = False
    """Its audio may hold ring voltage, and may clip."""
    many_lines: bool = False
    """It has channels, each of which gives audio all the time."""

    @property
    def many_calls(self) -> bool:
        return self.address in (Address.NETWORK, Address.INTERFACE)

    @property
    def is_hardware(self) -> bool:
        return self.address in (Address.SOUND_CARD, Address.SERIAL_PORT)


@cache
def board_class(kind: str) -> Any:
    module, name = _BOARDS[kind]
    return getattr(import_module(f"firmware_iface.{module}"), name)


def behaviour_of(kind: str) -> Behaviour:
    behaviour: Behaviour = board_class(kind).BEHAVIOUR
    return behaviour
