"""Makes the board for a source."""

from firmware_iface.behaviour import board_class
from firmware_iface.board import Board
from firmware_iface.settings import SourceSettings
from firmware_iface.signals.monitored_board import MonitoredBoard


def open_board(source: SourceSettings) -> Board:
    """A board with no lines yet, which also reports the signals in its audio. Its first poll opens the device."""
    return MonitoredBoard(board_class(source.kind)(source))
