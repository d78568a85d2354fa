"""Saves the config file."""

from __future__ import annotations

import os
import stat
from contextlib import suppress
from pathlib import Path

from appliance.errors import UserError
from appliance.service.config import Config
from appliance.writing import write_atomically


def save_config(config: Config) -> None:
    """Keeps the file's owner and permissions, except that a file with a secret is closed to other users."""
    path = Path(os.path.realpath(config.path))
    mode, owner = 0o600, None
    try:
        with suppress(FileNotFoundError):
            old = path.stat()
            mode = stat.S_IMODE(old.st_mode) & ~(stat.S_IRWXO if config.has_secret else 0)
            owner = (old.st_uid, old.st_gid) if os.geteuid() == 0 else None  # no one else may give a file away
        write_atomically(path, config.text.encode(), mode, owner)
    except OSError as error:
        raise UserError(f"cannot save {path}: {error.strerror}") from error
