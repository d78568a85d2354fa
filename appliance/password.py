"""The console's password, stored as a salted scrypt hash."""

from __future__ import annotations

import hashlib
import hmac
import re
import secrets
import unicodedata

SCHEME = "scrypt1"  # names the costs below, which a later scheme may raise
COST = {"n": 1 << 13, "r": 8, "p": 4}  # 8 MB, and an estimated half second on a Pi 3
HASH = re.compile(rf"{SCHEME}\$\w+\$[0-9a-f]{{64}}")


def hash_password(password: str) -> str:
    return _hashed(password, secrets.token_hex(16))


def check_password(stored: str, password: str) -> bool:
    salt = stored.partition("$")[2].partition("$")[0]
    return hmac.compare_digest(_hashed(password, salt).encode(), stored.encode())


def _hashed(password: str, salt: str) -> str:
    text = unicodedata.normalize("NFC", password.strip()).encode()
    return f"{SCHEME}${salt}${hashlib.scrypt(text, salt=salt.encode(), dklen=32, **COST).hex()}"
