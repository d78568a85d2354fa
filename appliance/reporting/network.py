"""What the outputs that use the network share: TLS, and failures in words that hold no address."""

from __future__ import annotations

import socket
import ssl
from pathlib import Path

from appliance.reporting.output import OutputError


def tls_context(
    table: str, ca_file: Path | None, cert_file: Path | None = None, key_file: Path | None = None
) -> ssl.SSLContext:
    """Always verifies the peer's certificate and name. The files are read anew, so renewed ones are taken up."""
    keys = f"{table}.ca_file"
    wanted = "a certificate"
    try:
        context = ssl.create_default_context(cafile=ca_file)
        # From Python 3.13 on, the default would refuse the home-made authorities that most private servers have.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        if cert_file:
            keys, wanted = f"{table}.cert_file and {table}.key_file", "a certificate and its own, unencrypted key"
            context.load_cert_chain(cert_file, key_file, password="")  # never prompt
    except ssl.SSLError as error:
        raise OutputError(f"{keys} must hold {wanted}, in PEM form") from error
    except OSError as error:
        raise OutputError(f"cannot read {keys}: {error.strerror}") from error
    return context


def explain(error: BaseException, table: str, peer: str = "server") -> str:
    """It never repeats a library's message, which may quote the address with its token."""
    match error:
        case ssl.SSLCertVerificationError():
            cause = error.verify_message.rstrip(".")
            return f"its certificate is not trusted ({cause}); check {table}.ca_file, the host's name and the clock"
        case ssl.SSLError():
            return "the TLS handshake failed; check that the port is for TLS, and any client certificate"
        case ConnectionResetError():
            return "it hung up; check that the port is for TLS if the address asks for that, and not otherwise"
        case socket.gaierror():
            return f"the host's name was not found; check {table}.url and the network"
        case ConnectionRefusedError():
            return f"nothing listens there; is the {peer} running?"
        case TimeoutError():
            return "no answer; check the address, the network and any firewall"
        case OSError(strerror=str(text)):
            return text
    return f"its answer makes no sense; check the port in {table}.url"
