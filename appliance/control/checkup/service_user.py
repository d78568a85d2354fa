"""Whether the service's own user may open what the config names: all may work for root and fail under systemd."""

from __future__ import annotations

import grp
import os
import pwd
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from appliance.control.checkup.finding import Finding
from appliance.reporting.outputs.serial import SerialSettings
from appliance.service.config import Config
from appliance.service.paths import DEFAULT_PATH
from firmware_iface.behaviour import Address
from firmware_iface.discovery import find_modems, find_sound_cards, same_device

# As in systemd/tipring.service.
USER = "tipring"
UNIT_GROUPS = ("audio", "dialout")
READ_WRITE = os.R_OK | os.W_OK


def check_service_user(config: Config) -> Iterator[Finding]:
    if config.path != DEFAULT_PATH:
        return
    with suppress(KeyError):  # the service is not installed
        user = pwd.getpwnam(USER)
        groups = {*os.getgrouplist(USER, user.pw_gid), *(grp.getgrnam(name).gr_gid for name in UNIT_GROUPS)}
        yield from check_access(config, user.pw_uid, groups)


def check_access(config: Config, user: int, groups: set[int]) -> Iterator[Finding]:
    for path, access, advice in _needs(config):
        with suppress(OSError):  # other checks tell of what is missing
            closed = [folder for folder in path.resolve().parents if not _allows(folder, os.X_OK, user, groups)]
            if closed:
                yield Finding("PROBLEM", "permissions", f"user {USER} may not enter {closed[-1]}; move {path}")
            elif not _allows(path, access, user, groups):
                yield Finding("PROBLEM", "permissions", f"user {USER} may not use {path}; {advice}")


def _needs(config: Config) -> Iterator[tuple[Path, int, str]]:
    serial = config.reporting.output(SerialSettings)
    for path in (config.path, *(path for output in config.reporting.outputs for path in output.files())):
        yield path, os.R_OK, f"run: chown {USER} {path}"
    yield config.box.state_dir, READ_WRITE, f"run: chown -R {USER} {config.box.state_dir}"
    sources = [line.source for line in config.lines if line.source.behaviour.address is Address.SERIAL_PORT]
    modems = [source.path for source in sources]
    modems += [str(each.node) for each in find_modems() if any(same_device(str(own), each.source) for own in sources)]
    for port in {*modems, config.console.port, serial.port if serial else None}:
        if port:
            yield Path(port), READ_WRITE, "give it the group dialout and mode 0660 with a udev rule"
    if any(line.source.behaviour.address is Address.SOUND_CARD for line in config.lines):
        for card in find_sound_cards():
            yield card.node, READ_WRITE, "give it the group audio and mode 0660 with a udev rule"


def _allows(path: Path, access: int, user: int, groups: set[int]) -> bool:
    status = path.stat()
    shift = 6 if status.st_uid == user else 3 if status.st_gid in groups else 0
    return (status.st_mode >> shift) & access == access
