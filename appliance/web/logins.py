"""Who has logged in, and how soon the next guess may come. No I/O."""

from __future__ import annotations

import hashlib
import secrets
from dataclasses import dataclass, field
from typing import NamedTuple

LOGIN_SECONDS = 30 * 86_400
MAX_LOGINS = 100
MAX_ADDRESSES = 1000


class Notice(NamedTuple):
    text: str
    is_error: bool = False
    typed: str = ""  # to be put back in its form


@dataclass
class Login:
    password_hash: str  # a new password ends it
    ends: float
    token: str = field(default_factory=secrets.token_urlsafe)  # in each form, where no other site can read it
    notice: Notice | None = None  # for its next page


class Logins:
    def __init__(self) -> None:
        self._logins: dict[bytes, Login] = {}

    def begin(self, password_hash: str, now: float) -> str:
        """Gives the cookie."""
        if len(self._logins) >= MAX_LOGINS:
            del self._logins[next(iter(self._logins))]
        self._logins[_key(cookie := secrets.token_urlsafe())] = Login(password_hash, now + LOGIN_SECONDS)
        return cookie

    def find(self, cookie: str, password_hash: str | None, now: float) -> Login | None:
        login = self._logins.get(_key(cookie))
        return login if login and login.password_hash == password_hash and now < login.ends else None

    def end(self, cookie: str) -> None:
        self._logins.pop(_key(cookie), None)


@dataclass
class _Backoff:
    free: int
    longest: float
    guesses: int = 0
    next_at: float = 0

    def count(self, now: float) -> None:
        self.guesses += 1
        if self.guesses >= self.free:
            self.next_at = now + min(2 ** min(self.guesses - self.free, 20), self.longest)


class Guesses:
    """One address soon waits long. All together wait a little, so that many addresses gain nothing much."""

    def __init__(self) -> None:
        self._by_address: dict[str, _Backoff] = {}
        self._all = _Backoff(free=20, longest=10)

    def admit(self, address: str, now: float) -> float:
        """The seconds that it has yet to wait. With none, its guess counts as wrong until it proves right."""
        own = self._by_address[address] = self._by_address.pop(address, _Backoff(free=3, longest=900))
        if len(self._by_address) > MAX_ADDRESSES:
            del self._by_address[next(iter(self._by_address))]
        if (wait := max(own.next_at, self._all.next_at) - now) > 0:
            return wait
        own.count(now)
        self._all.count(now)
        return 0

    def proved_right(self, address: str) -> None:
        self._by_address.pop(address, None)
        self._all.guesses = self._all.next_at = 0


def _key(cookie: str) -> bytes:
    return hashlib.sha256(cookie.encode(errors="replace")).digest()  # so that a look-up's time tells nothing
