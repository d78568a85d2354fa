"""The console of the last good config file, kept in the state folder for when that file is lost or damaged."""

from __future__ import annotations

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from appliance.writing import write_atomically

NAME = "console.json"
VERSION = 1


def remember_console(state_dir: Path, config: Path, values: dict[str, Any]) -> None:
    with suppress(OSError):  # the outbox reports a folder that cannot be used
        if values != recall_console(state_dir, config):
            stored = {"version": VERSION, "config": str(config), "console": values}
            write_atomically(state_dir / NAME, json.dumps(stored).encode(), 0o600)


def recall_console(state_dir: Path, config: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError, KeyError, TypeError):
        stored = json.loads((state_dir / NAME).read_bytes())
        if (stored["version"], stored["config"]) == (VERSION, str(config)):
            return dict(stored["console"])
    return {}
