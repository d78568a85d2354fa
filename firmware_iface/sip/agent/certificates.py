"""A line's files for TLS, and the check of its registrar's certificate. Each raises SourceError."""

import socket
import ssl
from pathlib import Path
from typing import Any

from firmware_iface.errors import SourceError
from firmware_iface.settings import SourceSettings

_PATIENCE_SECONDS = 4.0


def lay_out_certificates(source: SourceSettings, folder: Path) -> None:
    """Under Sofia's fixed names. It sends the certificates above our own only if they are among the authorities."""
    if not (source.cert_file or source.registrar):
        raise SourceError("to take calls by TLS, it needs a cert_file or a registrar")
    _context(source)  # Sofia would not say what is wrong with them.
    own, key = _read(source.cert_file), _read(source.key_file)
    (folder / "cafile.pem").write_bytes(_read(_authorities_file(source)) + b"\n" + own)
    (folder / "agent.pem").write_bytes(own + b"\n" + key)


def certified_name(source: SourceSettings, name: str, host: str, port: int) -> str:
    """Checks the server as a browser would, and gives a name by which Sofia will know the same certificate.

    Sofia reads neither wildcards nor addresses in one, and does not say what is wrong with it.
    """
    context = _context(source)
    try:
        with (
            socket.create_connection((host, port), _PATIENCE_SECONDS) as plain,
            context.wrap_socket(plain, server_hostname=name) as secured,
        ):
            certificate: Any = secured.getpeercert()
    except ssl.SSLCertVerificationError as error:
        cause = error.verify_message.rstrip(".")
        raise SourceError(f"its certificate is refused ({cause}); check ca_file, its name and the clock") from error
    except OSError as error:
        raise SourceError(f"TLS to port {port} failed ({error.strerror or 'no answer'})") from error
    names = [value for kind, value in certificate.get("subjectAltName", ()) if kind == "DNS"]
    if not (exact := [each for each in names if "*" not in each]) and names:
        raise SourceError("its certificate has only wildcard names, which SIP does not allow (RFC 5922)")
    return name if name in exact or not exact else str(exact[0])


def _context(source: SourceSettings) -> ssl.SSLContext:
    authorities = _authorities_file(source)
    for path in (authorities, source.cert_file, source.key_file):
        _read(path)  # OpenSSL would not name one that cannot be read.
    try:
        context = ssl.create_default_context(cafile=authorities)
        if source.cert_file:
            context.load_cert_chain(source.cert_file, source.key_file, password="")
    except ssl.SSLError as error:
        raise SourceError(
            "ca_file, cert_file and key_file must be PEM, with a key that fits and has no password"
        ) from error
    return context


def _authorities_file(source: SourceSettings) -> Path:
    return source.ca_file or Path(ssl.get_default_verify_paths().cafile or "/etc/ssl/certs/ca-certificates.crt")


def _read(path: Path | None) -> bytes:
    try:
        return path.read_bytes() if path else b""
    except OSError as error:
        raise SourceError(f"cannot read {path}: {error.strerror}") from error
