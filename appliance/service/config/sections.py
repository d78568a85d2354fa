"""The keys of the box itself, of the console and of clips."""

from __future__ import annotations

import socket
from dataclasses import dataclass
from pathlib import Path

from appliance.errors import UserError
from appliance.password import HASH
from appliance.reporting.settings import BAUDS, DEFAULT_BAUD
from appliance.reporting.zones import find_zone
from appliance.service.config.tables import MAX_NAME_CHARACTERS
from appliance.service.paths import default_state_dir
from appliance.speech.model import DEFAULT_MODEL
from firmware_iface.setting import setting

VERSION = 1
DAY_SECONDS = 86_400


@dataclass(frozen=True)
class BoxSettings:
    """The keys above the first table."""

    version: int = setting("The file's format. A later one is refused.", VERSION)
    name: str = setting(
        "Stands in MQTT topics.", factory=socket.gethostname, unset="the host name", longest=MAX_NAME_CHARACTERS
    )
    state_dir: Path = setting(
        "Holds the outbox, the history, clips and the console's socket; made if missing. A user who cannot write the "
        "default gets `~/.local/state/tipring`. Two daemons cannot share one.",
        factory=default_state_dir,
        unset="`/var/lib/tipring`",
    )
    model: str = setting("A built-in model's name, or a model file, for the lines that name none.", DEFAULT_MODEL)
    language: str = setting("For the lines that name none.", "", longest=MAX_NAME_CHARACTERS, unset="the model's")
    workers: int | None = setting(
        "How many processes the lines are spread over: at most 16, or as many as there are cores. A change applies to "
        "lines that are added later.",
        None,
        range=(1, 256),
        unset="one for each four lines, up to the usable cores",
    )
    realtime: bool = setting("Workers ask for real-time priority and locked memory.", True)
    status_seconds: float = setting("The time between a line's `status` events.", 60, range=(1, DAY_SECONDS))
    timezone: str | None = setting(
        "For the times that people read, such as `Europe/London`. Events stay in UTC.", None, unset="the system's"
    )

    def __post_init__(self) -> None:
        find_zone("timezone", self.timezone)


@dataclass(frozen=True)
class ConsoleSettings:
    port: str | None = setting("The port for the console; it may be the same as for events.", None)
    baud: int = setting("Bits a second. On the port of `[serial]`, that table's counts.", DEFAULT_BAUD, range=BAUDS)
    password_hash: str | None = setting("The console's `password` command sets it.", None, secret=True)
    idle_seconds: float = setting("An idle console closes after this time.", 300, range=(1, DAY_SECONDS))

    def __post_init__(self) -> None:
        if self.password_hash and not HASH.fullmatch(self.password_hash):  # it would lock everyone out
            raise UserError("console.password_hash must be a hash; the console's `password` command makes one")


@dataclass(frozen=True)
class ClipSettings:
    enabled: bool = setting(
        "Keep each hit, with up to half a second on either side, as a WAV file in `clips/` under `state_dir`.", False
    )
    keep_days: float = setting("Older clips are deleted, also once clips are turned off.", 7, range=(0, 3650))
    max_megabytes: float = setting("Past this, the oldest are deleted.", 100, range=(1, 1_000_000))
