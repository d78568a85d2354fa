"""An [[action]] with its sounds and its dialog made ahead of time, so that an alert waits for nothing."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from appliance.service.config.actions import ActionSettings
from firmware_iface.audio import Samples

if TYPE_CHECKING:
    from appliance.service.dialogs.dialog import Dialog


@dataclass(frozen=True, eq=False)
class AlertAction:
    settings: ActionSettings
    in_call: Samples | None  # said or whispered
    in_room: Samples | None
    dialog: Dialog | None
