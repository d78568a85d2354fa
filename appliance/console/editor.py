"""A line editor without I/O: keys in, text for the terminal out."""

from __future__ import annotations

import os.path
import textwrap
import unicodedata
from collections import deque
from collections.abc import Callable, Iterable

from appliance.console.keys import Keystroke
from appliance.reporting.events import printable

COLUMNS = 79  # a serial line does not tell its width
MAX_LINE = 4096
MAX_HISTORY = 100
MAX_CHOICES_SHOWN = 60
CLEAR_TO_END = "\x1b[K"


class LineEditor:
    """Typing at the end of a line is echoed as it is, so a script sees no escape codes.

    `complete` gives what could stand as the last word of a text. `secret_from` gives where a text's secret begins,
    if it has one: that part shows as stars, and the line stays out of the history.
    """

    def __init__(
        self,
        write: Callable[[str], None],
        complete: Callable[[str], Iterable[str]],
        secret_from: Callable[[str], int | None],
    ) -> None:
        self._write = write
        self._complete = complete
        self._secret_from = secret_from
        self._history: deque[str] = deque(maxlen=MAX_HISTORY)
        self._reset("", command=True, secret=False)

    def begin(self, prompt: str, *, command: bool = True, secret: bool = False) -> None:
        """Only a command has history and completion."""
        self._reset(prompt, command, secret)
        self._write(prompt)

    def press(self, key: Keystroke | str) -> str | None:
        """Returns the line when it is entered; then see `too_long`."""
        text, at = self.text, self._cursor
        match key:
            case str():
                self._insert(key)
            case Keystroke.ENTER:
                return self._enter()
            case Keystroke.BACKSPACE if at:
                self._erase(at - 1, at)
            case Keystroke.DELETE | Keystroke.END_OF_INPUT if at < len(text):
                self._erase(at, at + 1)
            case Keystroke.ERASE_WORD:
                self._erase(text[:at].rstrip().rfind(" ") + 1, at)
            case Keystroke.ERASE_TO_START:
                self._erase(0, at)
            case Keystroke.ERASE_TO_END:
                self._erase(at, len(text))
            case Keystroke.LEFT | Keystroke.RIGHT | Keystroke.HOME | Keystroke.END | Keystroke.REDRAW:
                moves = {
                    Keystroke.LEFT: max(0, at - 1),
                    Keystroke.RIGHT: min(len(text), at + 1),
                    Keystroke.HOME: 0,
                    Keystroke.END: len(text),
                }
                self._show(text, moves.get(key, at))
            case Keystroke.UP | Keystroke.DOWN if self._command:
                self._recall(-1 if key is Keystroke.UP else 1)
            case Keystroke.TAB:
                self._complete_word()
        return None

    def _reset(self, prompt: str, command: bool, secret: bool) -> None:
        self.text = ""
        self.too_long = False
        self._prompt, self._command, self._secret = prompt, command, secret
        self._cursor = 0
        self._column = _width(prompt)  # past COLUMNS, the terminal may have wrapped the line
        self._recalled = len(self._history)
        self._draft = ""

    def _enter(self) -> str:
        self._write("\n")
        fit_to_keep = self._command and self.text.strip() and not self.too_long and self._visible() == self.text
        if fit_to_keep and not (self._history and self._history[-1] == self.text):
            self._history.append(self.text)
        return self.text

    def _insert(self, typed: str) -> None:
        text, at = self.text, self._cursor
        if len(text) + len(typed) > MAX_LINE:
            self.too_long = True
        elif at < len(text):
            self._show(text[:at] + typed + text[at:], at + len(typed))
        else:
            self.text, self._cursor = text + typed, at + len(typed)
            echo = self._visible()[at:]
            self._column += _width(echo)
            self._write(echo)

    def _erase(self, start: int, end: int) -> None:
        if start == end:
            return
        text = self.text[:start] + self.text[end:]
        self.too_long &= bool(text)
        visible = self._visible()
        if end == self._cursor == len(visible) and self._column == _width(self._prompt + visible) <= COLUMNS:
            erased = _width(visible[start:])
            self._write("\b \b" * erased)
            self.text, self._cursor, self._column = text, start, self._column - erased
        else:
            self._show(text, start)

    def _recall(self, step: int) -> None:
        if not 0 <= self._recalled + step <= len(self._history):
            return
        if self._recalled == len(self._history):
            self._draft = self.text
        self._recalled += step
        text = [*self._history, self._draft][self._recalled]
        self.too_long = False
        self._show(text, len(text))

    def _complete_word(self) -> None:
        before = self.text[: self._cursor]
        word = before.rpartition(" ")[2]
        offered = self._complete(before) if self._command else ()
        choices = sorted({choice for choice in offered if choice.lower().startswith(word.lower())})
        if not choices:
            if word:
                self._insert(" ")  # a tab in pasted text
            return
        shared = os.path.commonprefix(choices)  # noqa: RUF071 - letters are meant, not folders
        shared += " " if len(choices) == 1 and not choices[0].endswith(".") else ""
        if len(shared) > len(word):
            if not shared.startswith(word):
                self._erase(self._cursor - len(word), self._cursor)
                word = ""
            self._insert(shared[len(word) :])
            return
        listing = choices[:MAX_CHOICES_SHOWN] + ["..."] * (len(choices) > MAX_CHOICES_SHOWN)
        self._write(f"\n{textwrap.fill(printable('  '.join(listing)), COLUMNS, break_on_hyphens=False)}\n")
        self._column = 0
        self._show(self.text, self._cursor)

    def _visible(self) -> str:
        start = 0 if self._secret else self._secret_from(self.text)
        return self.text if start is None else self.text[:start].ljust(len(self.text), "*")

    def _show(self, text: str, cursor: int) -> None:
        """Draws the line on one row, scrolled so that the cursor is in view."""
        self.text, self._cursor = text, cursor
        visible, room = self._visible(), COLUMNS - _width(self._prompt)
        start, end = max(0, cursor - room), cursor + room
        while _width(visible[start:cursor]) > room:
            start += 1
        while _width(visible[start:end]) > room:
            end -= 1
        row = self._prompt + visible[start:end]
        new_row = "\n" if self._column > COLUMNS else "\r"  # there is no safe way back up a wrapped line
        self._write(new_row + row + CLEAR_TO_END + "\b" * _width(visible[cursor:end]))
        self._column = _width(row)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    spacing = (letter for letter in text if not unicodedata.combining(letter))
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in spacing)
