"""When the console on a serial port is open, without I/O: waking, the password and idleness."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass

from appliance.console.command import Ask, CommandTable, Pause, Steps
from appliance.console.keys import GARBLED, Keystroke, KeystrokeReader
from appliance.console.session import Session
from appliance.errors import UserError

GREETING = "tipring console. Type help for the commands, or exit to leave."
NOISE_PAUSE_SECONDS = 2  # what came before this much quiet is no part of the next line
LOGIN_SECONDS = 30
WATCHING_FACTOR = 5  # `watch` may go on for this many times the idle limit
MAX_LOGIN_DELAY_SECONDS = 30
MAX_UNHEARD = 4096


@dataclass
class PortPolicy:
    shared: bool  # reports use the port too
    idle_seconds: float
    check_password: Callable[[str], bool] | None


class PortConsole:
    """`hold` is told when reports must wait, and when they may go on."""

    def __init__(
        self,
        table: CommandTable,
        policy: Callable[[], PortPolicy],
        write: Callable[[str], None],
        hold: Callable[[bool], None],
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._table = table
        self._policy = policy
        self._write = write
        self._hold = hold
        self._clock = clock
        self._reader = KeystrokeReader()
        self._session: Session | None = None
        self._unheard: list[Keystroke | str] = []  # typed since the last Enter, while the console is closed
        self._heard_at = self._active_at = clock()
        self._wrong_passwords = 0
        self._next_try_at = 0.0

    @property
    def busy(self) -> bool:
        return bool(self._session and self._session.busy)

    def feed(self, data: bytes) -> None:
        keys, now = self._reader.feed(data), self._clock()
        if self._session is None:
            keys = self._listen(keys, after_pause=now - self._heard_at > NOISE_PAUSE_SECONDS)
        self._heard_at = now
        if self._session and keys:
            understood, locked = self._session.understood, self._session.locked
            self._session.feed(keys)
            if self._session.understood > understood or locked != self._session.locked:
                self._active_at = now
            elif GARBLED in keys and not understood and self._policy().shared:
                self._write("\n")
                self._session.close()  # it was noise that opened it, and reports are waiting
        self._close_if_ended()

    def tick(self) -> None:
        if self._session is None:
            return
        self._session.tick()
        policy = self._policy()
        limit = policy.idle_seconds * (WATCHING_FACTOR if self._session.busy else 1)
        if self._session.locked and not self._session.busy:
            limit = min(limit, LOGIN_SECONDS)
        now = self._clock()
        # However short the limit is set, there is time to type the password, and the command that lengthens it.
        typing = now - self._heard_at <= limit and now - self._active_at <= LOGIN_SECONDS
        if (policy.shared or policy.check_password) and now - self._active_at > limit and not typing:
            self._write("\n")
            self._session.close()
        self._close_if_ended()

    def close(self) -> None:
        if self._session:
            self._session.close()
        self._close_if_ended()

    def _close_if_ended(self) -> None:
        if self._session and self._session.ended:
            self._session = None
            self._write("Console closed. Press Enter to open it.\n")
            self._hold(False)

    def _listen(self, keys: list[Keystroke | str], after_pause: bool) -> list[Keystroke | str]:
        """Opens the console if these keys ask for it, and returns those that are meant for it."""
        policy = self._policy()
        if keys and not policy.shared and not policy.check_password:
            self._open(policy)
            return keys[1:] if keys[0] is Keystroke.ENTER else keys
        if after_pause:
            self._unheard = []
        for index, key in enumerate(keys):
            if key is not Keystroke.ENTER:
                self._unheard += [key] * (len(self._unheard) < MAX_UNHEARD)
                continue
            typed, self._unheard = self._unheard, []
            line = "".join(key if isinstance(key, str) else GARBLED for key in typed)
            is_command = GARBLED not in line and len(line) < MAX_UNHEARD and self._table.knows(line)
            if is_command or not (line or GARBLED in keys[index:]):
                self._open(policy)
                return [*typed, *keys[index:]] if is_command and not policy.check_password else keys[index + 1 :]
        return []

    def _open(self, policy: PortPolicy) -> None:
        self._hold(True)
        self._active_at = self._clock()
        self._session = Session(self._table, self._write)
        self._session.open(self._greet(policy.check_password), guard=policy.check_password is not None)

    def _greet(self, check_password: Callable[[str], bool] | None) -> Steps:
        yield ""
        if check_password:
            while not (password := (yield Ask("Password: ", secret=True))):
                pass
            while self._clock() < self._next_try_at:
                yield Pause()
            if not check_password(password):
                self._next_try_at = self._clock() + min(2**self._wrong_passwords, MAX_LOGIN_DELAY_SECONDS)
                self._wrong_passwords += 1
                raise UserError("wrong password")
            self._wrong_passwords = 0
        yield GREETING
