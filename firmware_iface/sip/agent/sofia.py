"""Sofia-SIP's user agent, which does transports, transactions, dialogs, digests, session timers and NAT keep-alives."""

from __future__ import annotations

import os
import socket
import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from firmware_iface._sofia import ffi, lib
from firmware_iface.addresses import family_of, in_uri
from firmware_iface.errors import SourceError
from firmware_iface.settings import SourceSettings
from firmware_iface.sip.agent.certificates import lay_out_certificates
from firmware_iface.sip.message import MAX_MESSAGE_BYTES, SipMessage, read_message

Handle = Any
"""Sofia's, of a call or a registration."""

_KEEP_ALIVE_MILLISECONDS = 25_000  # many routers forget a UDP flow after 30 s
_SHUTDOWN_SECONDS = 1.5
# Sofia takes the usual spellings to mean only those addresses that the box has now.
_EVERY_ADDRESS = {"0.0.0.0": "000.0.0.0", "::": "::0"}


class Hop(NamedTuple):
    host: str
    port: int
    transport: str
    certified: str | None = None
    """For TLS: a name that its certificate must bear."""

    @property
    def uri(self) -> str:
        place = f"{self.certified or in_uri(self.host)}:{self.port};transport={self.transport}"
        return f"sip:{place};maddr={in_uri(self.host)}" if self.certified else f"sip:{place}"


class StackEvent(NamedTuple):
    kind: str
    """Sofia's name, such as "i_invite" for a request that came or "r_register" for a response."""
    status: int
    handle: Handle
    message: SipMessage | None
    origin: Hop | None
    """Both are None where no message came, as at a timeout."""


class Stack:
    """There is one in a process. Keyword arguments are Sofia's tags."""

    def __init__(self, take: Callable[[StackEvent], None], link: socket.socket, read_link: Callable[[], None]) -> None:
        self.transport = "udp"
        self._take, self._read_link = take, read_link
        self._nua: Any = None
        self._is_shut = False
        self._self = ffi.new_handle(self)
        _silence_library()
        lib.su_init()
        self._root = lib.su_root_create(ffi.NULL)
        lib.su_root_threading(self._root, 0)
        lib.su_wait_create(wait := ffi.new("su_wait_t *"), link.fileno(), lib.SU_WAIT_IN)
        self._watch = lib.su_root_register(self._root, wait, lib.on_readable, self._self, 0)

    def ignore_link(self) -> None:
        lib.su_root_deregister(self._root, self._watch)

    def listen(self, source: SourceSettings, own_address: str) -> None:
        self.transport = source.transport or "udp"
        bound = in_uri(_EVERY_ADDRESS.get(source.address, source.address))
        place = f"{in_uri(own_address)}:{source.port};maddr={bound};transport="
        with TemporaryDirectory() as certificates:
            if self.transport == "tls":
                lay_out_certificates(source, Path(certificates))
            tags = _Tags(
                nutag_url=f"{'sips' if self.transport == 'tls' else 'sip'}:{place}{self.transport}",
                # A long INVITE may come by TCP. Both transports in one URL would crash Sofia.
                nutag_sips_url=f"sip:{place}tcp" if self.transport == "udp" else None,
                # It goes on trusting what is put there, so it gets the folder itself rather than a name to reuse.
                nutag_certificate_dir=f"/proc/self/fd/{os.open(certificates, os.O_RDONLY)}",
                tptag_tls_version=0,  # the best that both have
                tptag_tls_verify_policy=lib.TPTLS_VERIFY_SUBJECTS_OUT,
                tptag_tls_verify_depth=8,
                ntatag_maxsize=MAX_MESSAGE_BYTES,
                ntatag_tcp_rport=1,
                ntatag_tls_rport=1,
                nutag_media_enable=0,
                nutag_autoack=0,
                nutag_auto302=0,  # A redirection would lead past the peers.
                nutag_auto305=0,
                nutag_appl_method="UPDATE",
                siptag_allow_str="INVITE, ACK, BYE, CANCEL, OPTIONS, PRACK, UPDATE, INFO, NOTIFY",
                siptag_supported_str="timer, 100rel, siprec",
                siptag_user_agent_str="tipring",
                nutag_session_refresher=lib.nua_remote_refresher,
                nutag_min_se=90,
                nutag_outbound="natify use-rport no-validate no-gruuize options-keepalive",
                nutag_keepalive=_KEEP_ALIVE_MILLISECONDS,
                nutag_keepalive_stream=_KEEP_ALIVE_MILLISECONDS,
            )
            _try_port(source)
            self._nua = lib.nua_create(self._root, lib.on_event, self._self, *tags.arguments)
        if not self._nua:
            raise SourceError("the SIP stack could not start")

    def shut_down(self) -> None:
        """Hangs up and ends the registration, as far as the peers answer in time."""
        if self._nua:
            self._is_shut, deadline = False, time.monotonic() + _SHUTDOWN_SECONDS
            lib.nua_shutdown(self._nua)
            while not self._is_shut and time.monotonic() < deadline:
                self.step(0.05)

    def step(self, seconds: float) -> None:
        lib.su_root_step(self._root, round(1000 * seconds))

    def new_handle(self, **tags: object) -> Handle:
        held = _Tags(**tags)
        return lib.nua_handle(self._nua, ffi.NULL, *held.arguments)

    def forget(self, handle: Handle) -> None:
        lib.nua_handle_destroy(handle)

    def do(self, operation: str, handle: Handle, **tags: object) -> None:
        """Such as "register", "bye" or "set_hparams"."""
        held = _Tags(**tags)
        getattr(lib, f"nua_{operation}")(handle, *held.arguments)

    def respond(self, handle: Handle, status: int, *, to_present: bool = False, **tags: object) -> None:
        """To the handle's INVITE, or `to_present`: to the request of the event that is being taken."""
        held = _Tags(nutag_with=lib.nua_current_request(self._nua) if to_present else None, **tags)
        lib.nua_respond(handle, status, ffi.NULL, *held.arguments)

    def _tell(self, kind: int, status: int, handle: Handle, has_message: bool) -> None:
        if kind == lib.nua_r_shutdown:
            self._is_shut = status >= 200
        elif handle:
            raw = lib.nua_current_request(self._nua) if has_message else None
            name = ffi.string(ffi.cast("nua_event_t", kind)).removeprefix("nua_")
            message, origin = (_message_in(raw), self._origin_of(raw)) if raw else (None, None)
            self._take(StackEvent(name, status, handle, message, origin))

    def _origin_of(self, raw: Any) -> Hop | None:
        info = lib.msg_addrinfo(raw)
        if not info.ai_addrlen:
            return None
        address = bytes(ffi.buffer(info.ai_addr, info.ai_addrlen))
        family, packed = (socket.AF_INET, address[4:8]) if len(address) == 16 else (socket.AF_INET6, address[8:24])
        transport = "udp" if info.ai_protocol == socket.IPPROTO_UDP else "tls" if self.transport == "tls" else "tcp"
        return Hop(socket.inet_ntop(family, packed), int.from_bytes(address[2:4]), transport)


def heap_bytes() -> int:
    """In use, which is nearly all the stack's."""
    return int(lib.heap_in_use())


class _Tags:
    """Keep it for as long as its `arguments` are in use. A tag whose value is None is left out."""

    def __init__(self, **tags: object) -> None:
        self._values = {
            name: ffi.new("char[]", value.encode()) if isinstance(value, str) else value
            for name, value in tags.items()
            if value is not None
        }
        items = [(getattr(lib, name), ffi.cast("intptr_t", value)) for name, value in self._values.items()]
        self._array = ffi.new("tagi_t[]", [*items, (ffi.NULL, 0)])
        self.arguments = lib.tag_next, ffi.cast("intptr_t", self._array)


def _message_in(raw: Any) -> SipMessage | None:
    length = ffi.new("size_t *")
    if not (text := lib.msg_as_string(ffi.NULL, raw, ffi.NULL, 0, length)):
        return None
    data = bytes(ffi.buffer(text, length[0]))
    lib.su_free(ffi.NULL, text)
    return read_message(data)


def _silence_library() -> None:
    """It writes about each bad message, and not only to its log, so any peer could fill the journal."""
    sys.stderr = os.fdopen(os.dup(2), "w", buffering=1)
    with open(os.devnull, "w") as nowhere:
        os.dup2(nowhere.fileno(), 2)


def _try_port(source: SourceSettings) -> None:
    """Sofia does not say why it cannot have a port. Raises OSError."""
    takes_udp = source.transport in (None, "udp")
    for kind in (socket.SOCK_STREAM, socket.SOCK_DGRAM) if takes_udp else (socket.SOCK_STREAM,):
        with socket.socket(family_of(source.address), kind) as trial:
            trial.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, kind == socket.SOCK_STREAM)
            trial.bind((source.address, source.port))


@ffi.def_extern()  # type: ignore[untyped-decorator]
def on_event(
    kind: int, status: int, _phrase: Any, _nua: Any, stack: Any, handle: Any, _: Any, sip: Any, _tags: Any
) -> None:
    ffi.from_handle(stack)._tell(kind, status, handle, bool(sip) and not lib.nta_sip_is_internal(sip))


@ffi.def_extern()  # type: ignore[untyped-decorator]
def on_readable(_root: Any, _wait: Any, stack: Any) -> int:
    ffi.from_handle(stack)._read_link()
    return 0
