"""Turns what a terminal sends into keys."""

from __future__ import annotations

import codecs
import re
from enum import Enum, auto

ESCAPE = "\x1b"
GARBLED = "\ufffd"  # stands for bytes that are not UTF-8
RUN_OR_CHARACTER = re.compile(r"[ -~]{1,128}|.", re.DOTALL)
UNFINISHED_SEQUENCE = re.compile(r"\x1b(O|\[[0-?]{0,12}|\[\[)?")


class Keystroke(Enum):
    ENTER = auto()
    TAB = auto()
    BACKSPACE = auto()
    DELETE = auto()
    LEFT = auto()
    RIGHT = auto()
    HOME = auto()
    END = auto()
    UP = auto()
    DOWN = auto()
    ERASE_WORD = auto()
    ERASE_TO_START = auto()
    ERASE_TO_END = auto()
    REDRAW = auto()
    CANCEL = auto()
    END_OF_INPUT = auto()


# What minicom, screen, PuTTY, xterm and rxvt send, and the usual control keys.
_SPELLINGS = {
    Keystroke.ENTER: ("\r", "\n", "\x1bOM"),
    Keystroke.TAB: ("\t",),
    Keystroke.BACKSPACE: ("\b", "\x7f"),
    Keystroke.DELETE: ("\x1b[3~",),
    Keystroke.LEFT: ("\x1b[D", "\x1bOD", "\x02"),
    Keystroke.RIGHT: ("\x1b[C", "\x1bOC", "\x06"),
    Keystroke.HOME: ("\x1b[H", "\x1bOH", "\x1b[1~", "\x1b[7~", "\x01"),
    Keystroke.END: ("\x1b[F", "\x1bOF", "\x1b[4~", "\x1b[8~", "\x05"),
    Keystroke.UP: ("\x1b[A", "\x1bOA", "\x10"),
    Keystroke.DOWN: ("\x1b[B", "\x1bOB", "\x0e"),
    Keystroke.ERASE_WORD: ("\x17",),
    Keystroke.ERASE_TO_START: ("\x15",),
    Keystroke.ERASE_TO_END: ("\x0b",),
    Keystroke.REDRAW: ("\x0c",),
    Keystroke.CANCEL: ("\x03",),
    Keystroke.END_OF_INPUT: ("\x04",),
}
KEYS = {spelling: key for key, spellings in _SPELLINGS.items() for spelling in spellings}


class KeystrokeReader:
    """Gives the same keys however the bytes are cut. CR, LF and CR LF are each one Enter.

    `in_runs` gives plain text many characters at a time, for a script, which may hold a backup of many megabytes.
    """

    def __init__(self, *, in_runs: bool = False) -> None:
        self._in_runs = in_runs
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._sequence = ""
        self._after_return = False

    def feed(self, data: bytes) -> list[Keystroke | str]:
        """Keys, and printable characters; anything else is dropped."""
        text = self._decoder.decode(data)
        keys: list[Keystroke | str] = []
        for piece in RUN_OR_CHARACTER.findall(text) if self._in_runs else text:
            if len(piece) > 1 and not self._sequence:
                self._after_return = False
                keys.append(piece)
            else:
                keys += filter(None, map(self._read, piece))
        return keys

    def _read(self, character: str) -> Keystroke | str | None:
        after_return, self._after_return = self._after_return, character == "\r"
        if character == "\n" and after_return:
            return None
        begun, self._sequence = self._sequence, ""
        if begun == ESCAPE and character not in "[O":
            begun = ""  # the Escape key by itself
        typed = begun + character if character.isprintable() else character
        if UNFINISHED_SEQUENCE.fullmatch(typed):
            self._sequence = typed
            return None
        if typed in KEYS or typed.isprintable():
            return KEYS.get(typed, typed)
        return " " if typed.isspace() and not typed.isascii() else None  # pasted from a web page
