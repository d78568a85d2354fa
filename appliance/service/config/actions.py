"""The [[action]] tables: what the box does when a list alerts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from appliance.errors import UserError
from appliance.service.config.lines import LineConfig
from appliance.service.config.tables import MAX_NAME_CHARACTERS, about, read_table, repeated_tables
from firmware_iface.behaviour import Ability
from firmware_iface.gpio import Pin
from firmware_iface.setting import listed, setting

MAX_ACTIONS = 200


@dataclass(frozen=True)
class ActionSettings:
    list: str = setting("The list whose alert sets it off.", longest=MAX_NAME_CHARACTERS)
    lines: tuple[str, ...] = setting("The lines on which it does.", (), unset="all with that list", tidy=listed)
    say: tuple[str, ...] = setting("Texts or recordings to play into the call.", (), tidy=listed, sentences=True)
    whisper: tuple[str, ...] = setting(
        "audiosocket: the same, but for the callee's ear alone.", (), tidy=listed, sentences=True
    )
    dialog: Path | None = setting("A dialog file to run in the call.", None)
    hang_up: bool = setting("End the call, after any `say` or `dialog`.", False)
    announce: tuple[str, ...] = setting("Texts or recordings to play in the room.", (), tidy=listed, sentences=True)
    speaker: str = setting("The ALSA device for `announce`.", "default")
    voice: str | None = setting("espeak-ng's voice for the texts.", None, unset="that of the line's language")
    pin: int | None = setting("A GPIO to switch on: on a Pi, its BCM number.", None, range=(0, 1023))
    pin_seconds: float = setting("How long it stays on.", 30, range=(0.05, 86_400))
    pin_active_low: bool = setting("On is 0 V, as many relay boards want.", False)
    pin_chip: Path = setting("The pin's controller.", Path("/dev/gpiochip0"))

    def __post_init__(self) -> None:
        if sum(map(bool, (self.say, self.whisper, self.dialog))) > 1:
            raise UserError("say, whisper and dialog would talk over each other; choose one")
        if self.whisper and self.hang_up:
            raise UserError("hang_up would cut the whisper off; use say")

    @property
    def acts_in_call(self) -> bool:
        return bool(self.say or self.whisper or self.dialog or self.hang_up)

    @property
    def gpio(self) -> Pin | None:
        return None if self.pin is None else Pin(str(self.pin_chip), self.pin, self.pin_active_low)


def read_actions(tables: object, lines: Sequence[LineConfig], folder: Path) -> tuple[ActionSettings, ...]:
    """Each comes back with the `lines` that it applies to."""
    actions: list[ActionSettings] = []
    for number, values in enumerate(repeated_tables(tables, "action", MAX_ACTIONS), 1):
        with about(f"[[action]] number {number}"):
            action = read_table(ActionSettings, values, folder, "action.")
            action = replace(action, lines=tuple(_checked(action, line) for line in _lines_of(action, lines)))
            for earlier in actions:
                _check_pair(earlier, action)
            actions.append(action)
    return tuple(actions)


def _lines_of(action: ActionSettings, lines: Sequence[LineConfig]) -> list[LineConfig]:
    alerting = {
        line.name: line
        for line in lines
        if any(each.name == action.list and (each.alert or each.expect_within) for each in line.lists)
    }
    if not alerting:
        raise UserError(f"no line has a list {action.list!r} that raises alerts")
    if wrong := [name for name in action.lines if name not in alerting]:
        raise UserError(f"there is no line {wrong[0][:MAX_NAME_CHARACTERS]!r} with the list {action.list!r}")
    return [alerting[name] for name in dict.fromkeys(action.lines or alerting)]


def _checked(action: ActionSettings, line: LineConfig) -> str:
    needs = {"say": Ability.PLAY, "dialog": Ability.PLAY, "whisper": Ability.WHISPER, "hang_up": Ability.HANG_UP}
    for key, ability in needs.items():
        if getattr(action, key) and ability not in line.source.behaviour.can:
            raise UserError(f"{key} cannot be done on line {line.name!r}, whose source is {line.source.kind}:")
    if action.dialog and line.grammars:
        raise UserError(f"a dialog brings its own grammars, and line {line.name!r} has one")
    return line.name


def _check_pair(earlier: ActionSettings, action: ActionSettings) -> None:
    same_alerts = earlier.list == action.list and {*earlier.lines} & {*action.lines}
    if same_alerts and earlier.acts_in_call and action.acts_in_call:
        raise UserError(f"an earlier one acts in the same calls for the list {action.list!r}; join the two")
    if earlier.gpio and action.gpio and earlier.gpio[:2] == action.gpio[:2] and earlier.gpio != action.gpio:
        raise UserError("an earlier one has the same pin, but another pin_active_low")
