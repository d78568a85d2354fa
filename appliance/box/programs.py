"""Runs systemd's tools, and reads back the settings that were written for them."""

from __future__ import annotations

import re
import subprocess
from pathlib import Path

from appliance.errors import UserError


def call(*command: str) -> str:
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode:
        raise UserError(f"{command[0]} failed: {done.stderr.strip()}")
    return done.stdout


def saved_values(path: Path, key: str) -> list[str]:
    return re.findall(f"^{key}=(.*)", path.read_text(), re.MULTILINE) if path.exists() else []
