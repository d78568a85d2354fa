"""An [[action]] with its sounds and its dialog made ahead of time, so that an alert waits for nothing."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from appliance.service.config.actions import ActionSettings
from appliance.service.dialogs.dialog import Dialog
from appliance.service.dialogs.prompts import is_recording, joined, read_recording
from appliance.service.dialogs.synthesis import synthesise
from firmware_iface.audio import Samples


@dataclass(frozen=True, eq=False)
class AlertAction:
    settings: ActionSettings
    in_call: Samples | None  # said or whispered
    in_room: Samples | None
    dialog: Dialog | None


def sound_of(prompts: tuple[str, ...], voice: str, folder: Path) -> Samples:
    spoken = dict(synthesise({text for text in prompts if not is_recording(text)}, voice))
    return joined(spoken[text] if text in spoken else read_recording(folder / text) for text in prompts)
