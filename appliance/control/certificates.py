"""The broker's certificates."""

from __future__ import annotations

import hashlib
import re

from appliance.control.operation import Control, operation
from appliance.control.settings import Changed, set_setting
from appliance.errors import UserError
from appliance.service.config.dotted_keys import DottedKey
from appliance.writing import write_atomically

KINDS = {"ca": "ca_file", "client": "cert_file", "key": "key_file"}
PLAIN_KEY = re.compile(r"-----BEGIN (RSA |EC )?PRIVATE KEY-----\n[A-Za-z0-9+/=\n]+-----END (RSA |EC )?PRIVATE KEY-----")


@operation
def check_certificate_wanted(control: Control, kind: str) -> None:
    if kind not in KINDS:
        raise UserError("type certificate ca, certificate client or certificate key")
    if not str(control.running.written.value(DottedKey("mqtt", None, "url"))).strip().lower().startswith("mqtts:"):
        raise UserError("first type set mqtt.url mqtts://HOST")


@operation
def set_certificate(control: Control, kind: str, pem: str) -> Changed:
    check_certificate_wanted(control, kind)
    _check(kind, pem)
    # Named by its content, so that the file which the saved config names is never written over.
    name = f"mqtt-{kind}-{hashlib.sha256(pem.encode()).hexdigest()[:8]}.pem"
    write_atomically(control.config.path.with_name(name), pem.encode(), 0o600)
    return set_setting(control, f"mqtt.{KINDS[kind]}", name)


def _check(kind: str, pem: str) -> None:
    import ssl

    if kind == "key":
        if not PLAIN_KEY.search(pem):
            raise UserError("that is not a private key in PEM form, without a passphrase")
        return
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=pem)
    except (ssl.SSLError, TypeError) as error:  # TypeError: not ASCII
        raise UserError("that is not a whole certificate in PEM form; paste it again") from error
