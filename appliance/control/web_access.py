"""The way into the web page: its password, and its certificate."""

from __future__ import annotations

import hashlib
import socket
from pathlib import Path
from typing import NamedTuple

from appliance.control.operation import Control, operation
from appliance.errors import UserError
from appliance.service.config.web import WebSettings
from appliance.writing import write_atomically

OWN_CERTIFICATE = "web-certificate.pem"  # with its key
_DAYS = 3650


class WebAccess(NamedTuple):
    url: str
    has_password: bool
    fingerprint: str | None  # SHA-256, of a certificate that the box made itself


@operation
def web_access(control: Control) -> WebAccess:
    if not (web := control.config.web):
        raise UserError("the web page is off; to turn it on, type set web.port 8080")
    fingerprint = None
    if web.uses_tls and not web.cert_file:
        import ssl

        pem = own_certificate(control.state_dir).read_text()
        der = ssl.PEM_cert_to_DER_cert(pem[pem.index(ssl.PEM_HEADER) :])
        fingerprint = hashlib.sha256(der).digest().hex(":").upper()
    return WebAccess(_url(web), bool(web.password_hash), fingerprint)


@operation
def certificate_files(control: Control, web: WebSettings) -> tuple[Path, Path | None]:
    return (web.cert_file, web.key_file) if web.cert_file else (own_certificate(control.state_dir), None)


def own_certificate(state_dir: Path) -> Path:
    """Made once, so that a browser which has been told to trust it goes on doing so."""
    if not (path := state_dir / OWN_CERTIFICATE).exists():
        import subprocess

        host = socket.gethostname()
        command = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
        command += ["-days", str(_DAYS), "-subj", "/CN=tipring", "-keyout", "-", "-out", "-"]
        command += ["-addext", f"subjectAltName=DNS:{host},DNS:{_local_name()},DNS:localhost,IP:127.0.0.1"]
        command += ["-addext", "basicConstraints=critical,CA:FALSE", "-addext", "extendedKeyUsage=serverAuth"]
        try:
            write_atomically(path, subprocess.run(command, check=True, capture_output=True).stdout, 0o600)
        except (OSError, subprocess.CalledProcessError) as error:
            raise UserError(f"cannot make {path} with openssl; name a certificate in web.cert_file") from error
    return path


def _local_name() -> str:
    """As multicast DNS announces it, which is without any domain."""
    return f"{socket.gethostname().partition('.')[0]}.local"


def _url(web: WebSettings) -> str:
    scheme, address = "https" if web.uses_tls else "http", f"[{web.ip}]" if web.ip.version == 6 else str(web.ip)
    return f"{scheme}://{_local_name() if web.ip.is_unspecified else address}:{web.port}/"
