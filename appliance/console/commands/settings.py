"""Reading, changing and saving the config."""

from __future__ import annotations

from appliance.console.command import Data, Group, Leave, Steps
from appliance.console.typed_values import parse_value, show_value, split_assignment
from appliance.control import settings
from appliance.control.operation import Control
from appliance.errors import UserError

GROUP = Group("Settings")


@GROUP.command("get [KEY]", "show a setting, a table of them, or all", "get mqtt.url", "get line.reception")
def get(control: Control, key: str = "") -> Steps:
    yield Data(values := settings.get_settings(control, key))
    yield from map(show_value, values.settings)


@GROUP.command(
    "set KEY VALUE",
    "change a setting, at once",
    "set mqtt.url mqtts://broker.example.com",
    "set line.*.threshold 0.7",
    "set line.reception.phrases operator, calling card",
    as_typed=True,
)
def set_value(control: Control, typed: str) -> Steps:
    """A value that is refused changes nothing. Tab lists the keys. Type save to keep the change over a restart."""
    name, text, as_in_toml = split_assignment(typed)
    key = settings.find_keys(control, name)[0] if name else None
    if not (key and text):
        raise UserError("type set KEY VALUE, as in: set mqtt.url mqtts://broker.example.com")
    value = parse_value(key, text, as_in_toml)
    yield from show_change(settings.set_setting(control, name, value))


@GROUP.command("unset KEY", "go back to the default, or switch an output off", "unset mqtt.password", "unset mqtt")
def unset(control: Control, key: str) -> Steps:
    yield from show_change(settings.unset_setting(control, key))


@GROUP.command("save [force]", "write the settings to the config file")
def save(control: Control, force: str = "") -> Steps:
    """The file keeps its comments and order. If it has been edited meanwhile, save refuses: type reload to take up
    the edits, or save force to write over them."""
    if force.lower() not in ("", "force"):
        raise UserError("type save, or save force")
    yield Data(file := settings.save(control, overwrite=bool(force)))
    yield f"Saved to {file.path}"


@GROUP.command("reload", "read the files again, dropping unsaved changes")
def reload(control: Control) -> Steps:
    yield Data(file := settings.reload(control))
    yield f"Reloaded {file.path}"


@GROUP.command("exit", "close the console")
def leave(control: Control) -> Steps:
    yield Data(file := settings.config_file(control))
    if file.unsaved:
        yield "There are unsaved changes, which a restart would undo."
    yield Leave()


def show_change(change: settings.Changed) -> Steps:
    yield Data(change)
    yield from map(show_value, change.settings)
    if change.removed:
        dropped = f" The {change.events_dropped} events that waited for it will not be sent."
        yield f"[{change.removed}] is removed." + dropped * bool(change.events_dropped)
    if change.at_next_start:
        yield "This one takes effect after save and a restart."
    if change.trial_seconds:
        yield f"Type a command on the new port or speed within {change.trial_seconds} s, or this is undone."
