"""Keeps a line registered, and says why when it is not."""

from __future__ import annotations

import re
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from urllib.parse import quote, urlsplit

from firmware_iface.addresses import in_uri
from firmware_iface.background import on_own_thread
from firmware_iface.errors import SourceError
from firmware_iface.settings import SourceSettings, user_and_domain
from firmware_iface.sip.agent.locating import address_facing, locate
from firmware_iface.sip.agent.sofia import Handle, Hop, Stack, StackEvent

_EXPIRES_SECONDS = 300
_FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS = 2.0, 30.0
_REFUSED_RETRY_SECONDS = 300.0  # as routers and providers lock out whoever keeps trying a wrong password
_QUIET_SECONDS, _GIVE_UP_SECONDS = 3.0, 45.0  # without an answer
_MOST_HOSTS = 64
_REALM = re.compile(r'realm\s*=\s*("(?:[^"\\]|\\.)*+")', re.IGNORECASE)
_RECEIVED, _RPORT = re.compile(r";received=\[?([0-9a-fA-F.:]{2,45})"), re.compile(r";rport=([0-9]{1,5})")
_NO_ANSWER = "it does not answer; check its address and port, the transport, and the network"
_WRONG_LOGIN = "check username, password and auth_username"
_REFUSALS = {
    401: f"it refuses the password; {_WRONG_LOGIN}",
    403: f"it refuses the login (403); {_WRONG_LOGIN}",
    404: "it knows no such user (404); check username, and that registrar is the account's domain",
    407: f"its proxy refuses the password; {_WRONG_LOGIN}",
}


class Registration:
    def __init__(self, source: SourceSettings, stack: Stack, tell: Callable[[str | None], None]) -> None:
        self.handle: Handle = None
        self.hosts: deque[str] = deque(maxlen=_MOST_HOSTS)
        """The registrar's, now and lately."""
        self.hop: Hop | None = None
        self.own_address: str | None = None
        """Facing the registrar, when it was last looked for."""
        self._source, self._stack, self._tell = source, stack, tell
        user, domain = user_and_domain(source.username or "")
        self._user, self._user_in_uri = user, quote(user, safe="+*")
        self.domain = domain or in_uri(urlsplit(f"//{source.registrar}").hostname or "")
        self.account = f"<sip:{self._user_in_uri}@{self.domain}>"
        self._locating: Future[list[Hop]] | None = None
        self._seen_at: str | None = None
        """Our host and port, as the registrar sees them."""
        self._failures = 0
        self._next_attempt = 0.0
        self._asked_at: float | None = None
        self._challenged: set[int] = set()

    def look(self, now: float) -> bool:
        """Says whether the registrar has just been found, so that it is time to `register`."""
        if self._asked_at is not None:
            if now - self._asked_at > _GIVE_UP_SECONDS and not self._locating:
                self._fail(_NO_ANSWER)
            elif now - self._asked_at > _QUIET_SECONDS and not self._failures:
                self._complain("its name cannot be looked up yet" if self._locating else _NO_ANSWER)
        elif now >= self._next_attempt or self._has_moved():
            self._asked_at = now
            self._locating = on_own_thread(lambda: locate(self._source, self._failures))
        if not (self._locating and self._locating.done()):
            return False
        locating, self._locating, self._asked_at = self._locating, None, now
        try:
            hops = locating.result()
        except SourceError as error:
            if not (self.handle and self.hop):
                self._fail(str(error))
                return False
            hops = [self.hop]  # A registration that works outlives the name server.
        self.hosts.extend({hop.host for hop in hops} - set(self.hosts))
        if not (self.handle and self.hop and self.hop.host in (hop.host for hop in hops)):
            self.hop = hops[0]
        self.own_address = address_facing(self.hop.host, self._source.address)
        if not self.own_address:
            self._fail("the box has no route to it; check the network")
        return bool(self.own_address)

    @property
    def contact(self) -> str | None:
        """None leaves it to Sofia, which mends it for NAT. For TLS it would write `sips:`, which RFC 5630 lets a
        registrar refuse, and a port on which a box without a certificate cannot be called.
        """
        if self._source.transport != "tls":
            return None
        place = self._seen_at or f"{in_uri(self.own_address or '')}:{self._source.port}"
        return f"<sip:{self._user_in_uri}@{place};transport=tls>"

    def register(self, old_contact: str | None = None) -> None:
        assert self.hop
        self.handle = self.handle or self._stack.new_handle(siptag_from_str=self.account, siptag_to_str=self.account)
        self._challenged.clear()
        self._stack.do(
            "register",
            self.handle,
            nutag_proxy=self.hop.uri,
            nutag_registrar=f"sip:{self.domain}",
            nutag_m_username=self._user_in_uri,
            siptag_contact_str=f"{self.contact}, {old_contact};expires=0" if old_contact else self.contact,
            siptag_expires_str=str(_EXPIRES_SECONDS),
        )

    def take(self, event: StackEvent) -> None:
        if event.kind == "i_outbound" and event.status in (408, 503):  # A keep-alive went unanswered.
            self._next_attempt = min(self._next_attempt, time.monotonic() + _FIRST_RETRY_SECONDS)
        if event.kind != "r_register" or event.status < 200 or self.authenticate(event, self._challenged):
            return
        if event.status < 300 and (old_contact := self._mend_contact(event)):
            self.register(old_contact)
        elif event.status < 300:
            # Sofia renews it sooner, unless it cannot find our contact in the answer.
            self._failures, self._asked_at, self._next_attempt = 0, None, time.monotonic() + _EXPIRES_SECONDS - 30
            self._challenged.clear()
            self._tell(None)
        elif not event.origin:
            self._fail(_NO_ANSWER)
        elif event.status in (401, 407) and not self._source.password:
            self._fail("it wants a password, and the line has none", _REFUSED_RETRY_SECONDS)
        elif event.status in _REFUSALS:
            self._fail(_REFUSALS[event.status], _REFUSED_RETRY_SECONDS)
        else:
            self._fail(f"it answers with status {event.status}")

    def authenticate(self, event: StackEvent, challenged: set[int]) -> bool:
        """Meets the registrar's challenge, if this is one and the password has not just failed it."""
        if event.status not in (401, 407) or event.status in challenged or not (event.message and event.origin):
            return False
        realm = _REALM.search(event.message.header("www-authenticate" if event.status == 401 else "proxy-authenticate"))
        if not (realm and self._source.password and event.origin.host in self.hosts):
            return False
        challenged.add(event.status)
        login = f"{self._source.auth_username or self._user}:{self._source.password}"
        self._stack.do("authenticate", event.handle, nutag_auth=f"Digest:{realm[1]}:{login}")
        return True

    def _mend_contact(self, event: StackEvent) -> str | None:
        """Gives the one that it replaces."""
        old, via = self.contact, event.message.header("via") if event.message else ""
        if port := _RPORT.search(via):
            host = _RECEIVED.search(via)
            self._seen_at = f"{in_uri(host[1] if host else self.own_address or '')}:{port[1]}"
        return old if old != self.contact else None

    def _has_moved(self) -> bool:
        facing = address_facing(self.hop.host, self._source.address) if self.hop else None
        return facing not in (None, self.own_address) and not self._failures

    def _fail(self, cause: str, wait: float | None = None) -> None:
        self._complain(cause)
        if self.handle:
            self._stack.forget(self.handle)
        self.handle = None
        wait = wait or min(_FIRST_RETRY_SECONDS * 2 ** min(self._failures, 8), _LAST_RETRY_SECONDS)
        self._failures, self._asked_at, self._next_attempt = self._failures + 1, None, time.monotonic() + wait

    def _complain(self, cause: str) -> None:
        self._tell(f"cannot register with {self._source.proxy or self._source.registrar}: {cause}")
