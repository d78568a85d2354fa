"""One conversation with a person or a script, without I/O: bytes and ticks in, text out."""

from __future__ import annotations

import json
import logging
from collections import deque
from collections.abc import Callable
from contextlib import closing, suppress
from itertools import islice

from appliance.console.command import Ask, CommandTable, Data, Leave, Pause, Steps
from appliance.console.editor import CLEAR_TO_END, COLUMNS, MAX_LINE, LineEditor
from appliance.console.keys import GARBLED, Keystroke
from appliance.console.socket_address import ERROR
from appliance.console.typed_secrets import secret_from
from appliance.control.operation import as_data
from appliance.errors import UserError
from appliance.reporting.events import printable
from firmware_iface.errors import SourceError

PROMPT = "tipring> "
TICK_SECONDS = 0.1
MAX_TYPED_AHEAD = 1 << 18

log = logging.getLogger(__name__)


class Session:
    """Call `tick` every TICK_SECONDS while it is `busy`. Lines end in LF. A script gets no echo and no prompt, and
    `as_json` gives it one object a line."""

    def __init__(
        self, table: CommandTable, write: Callable[[str], None], *, script: bool = False, as_json: bool = False
    ) -> None:
        self.ended = False
        self.understood = 0  # how many lines were commands or answers, which noise never is
        self._table = table
        self._write = write
        self._script, self._as_json = script, as_json
        if script:
            self._editor = LineEditor(write=lambda _: None, complete=lambda _: (), secret_from=lambda _: None)
        else:
            self._editor = LineEditor(write, table.complete, secret_from)
        self._keys: deque[Keystroke | str] = deque()
        self._steps: Steps | None = None
        self._pause: Pause | None = None
        self._meter: str | None = None
        self._guarded = False

    @property
    def busy(self) -> bool:
        return self._pause is not None

    @property
    def locked(self) -> bool:
        return self._guarded

    def open(self, greeting: Steps | None = None, *, guard: bool = False) -> None:
        """With `guard`, no command is taken unless the greeting runs to its end."""
        self._steps, self._guarded = greeting, guard
        self._advance()

    def feed(self, keys: list[Keystroke | str]) -> None:
        if self.busy and Keystroke.CANCEL in keys:
            self._keys.clear()
            keys = keys[keys.index(Keystroke.CANCEL) :]
        if len(self._keys) < MAX_TYPED_AHEAD:
            self._keys += keys
        elif self._keys[-1] != GARBLED:
            self._keys.append(GARBLED)  # so that a line with a hole in it is refused
        self._take_keys()

    def tick(self) -> None:
        if self.busy:
            self._advance("".join(key if isinstance(key, str) else " " for key in islice(self._keys, COLUMNS)))
            self._take_keys()

    def end_input(self) -> None:
        """Once it is no longer busy. A script must not take a command that was left half done for a success."""
        if self._script and self._steps:
            self._fail("the input ended while the command was waiting for more; it was not carried out")
        self.close()

    def close(self) -> None:
        if self._steps:
            self._steps.close()
        self._steps, self._pause, self.ended = None, None, True

    def _take_keys(self) -> None:
        while self._keys and not self.ended:
            key = self._keys[0]
            if self._pause and not self._pause.until_key and key is not Keystroke.CANCEL:
                return
            if self._pause or key is Keystroke.CANCEL:
                if not self._script and not self._pause:
                    self._write("^C\n")
                self._abandon()
                if isinstance(key, str) and key not in (" ", "q"):
                    continue  # it begins the next command
            elif key is Keystroke.END_OF_INPUT and not self._editor.text:
                self._editor.press(Keystroke.ENTER)
                self.close()
            elif (line := self._editor.press(key)) is not None:
                self._enter(line)
            self._keys.popleft()

    def _abandon(self) -> None:
        """Ends the command early. Where that is the guard, the session ends with it."""
        if self._guarded:
            self.close()
            return
        if self._steps:
            self._steps.close()
        self._steps = None
        self._advance()

    def _enter(self, line: str) -> None:
        if self._editor.too_long:
            self._fail(f"the line is longer than the limit of {MAX_LINE} characters")
        elif GARBLED in line:
            self._fail("the line is garbled; check the baud rate, and set the terminal to UTF-8")
        elif self._steps:
            self.understood += not self._guarded
            self._advance(line)
        else:
            self.understood += self._table.knows(line)
            if line.strip() and not line.lstrip().startswith("#"):
                self._steps = _json_steps(self._table.start(line)) if self._as_json else self._table.start(line)
            self._advance()

    def _advance(self, answer: str | None = None) -> None:
        """Runs the command until it waits or ends."""
        self._pause = None
        try:
            while self._steps:
                step = next(self._steps) if answer is None else self._steps.send(answer)
                answer = None
                match step:
                    case str():
                        self._print(step)
                    case Ask(prompt, secret):
                        return self._editor.begin(prompt, command=False, secret=secret)
                    case Pause():
                        return self._wait(step)
                    case Leave():
                        return self.close()
        except StopIteration:
            self._steps, self._guarded = None, False
        except (UserError, SourceError, OSError) as error:
            return self._fail(str(error))
        except Exception:
            log.exception("a console command failed")
            return self._fail("the command failed unexpectedly; the journal has the details")
        self._end_meter()
        return self._editor.begin(PROMPT)

    def _fail(self, message: str) -> None:
        self._print(json.dumps({"error": message}) if self._as_json else ERROR + message)
        self._abandon()

    def _wait(self, pause: Pause) -> None:
        self._pause = pause
        if pause.meter is not None and pause.meter != self._meter:
            self._meter, text = pause.meter, printable(pause.meter)
            self._write(f"{text}\n" if self._script else f"\r{text[:COLUMNS]}{CLEAR_TO_END}")

    def _print(self, text: str) -> None:
        self._end_meter()
        self._write("".join(f"{printable(line)}\n" for line in text.split("\n")))

    def _end_meter(self) -> None:
        if self._meter is not None and not self._script:
            self._write("\n")
        self._meter = None


def _json_steps(steps: Steps) -> Steps:
    """A command that gives no data, such as help, has its lines as `text`."""
    text: list[str] = []
    gave_data, answer = False, None
    with closing(steps), suppress(StopIteration):
        while True:
            step = next(steps) if answer is None else steps.send(answer)
            answer = None
            if isinstance(step, Data):
                gave_data = True
                yield json.dumps(as_data(step.result))
            elif isinstance(step, str):
                text += [] if gave_data else [step]
            else:
                answer = yield step._replace(meter=None) if isinstance(step, Pause) else step
    if not gave_data:
        yield json.dumps({"text": text})
