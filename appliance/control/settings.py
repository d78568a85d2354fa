"""Reading, changing and saving the config."""

from __future__ import annotations

import logging
import os
import re
from pathlib import Path
from typing import NamedTuple

from appliance.control.cable import TRIAL_SECONDS
from appliance.control.operation import Control, operation
from appliance.errors import UserError
from appliance.password import hash_password
from appliance.reporting.events import BOX
from appliance.service import journal
from appliance.service.config.dotted_keys import NAMED_TABLES, PASSWORDS, DottedKey, Written
from appliance.service.config.tables import resolve_path

AT_NEXT_START = ("state_dir", "realtime")
SHORTEST_WEB_PASSWORD = 8
LOGIN_IN_URL = re.compile(r"(?<=://).*(?=@)")

log = logging.getLogger(__name__)


class KeyValue(NamedTuple):
    key: str
    value: object  # None where it is hidden, or has no value
    written: bool  # the config gives it; if not, the value is the default
    hidden: bool


class KeyValues(NamedTuple):
    settings: list[KeyValue]


class Changed(NamedTuple):
    settings: list[KeyValue]
    removed: str | None = None  # a whole table
    events_dropped: int = 0  # that waited for the output which is removed
    at_next_start: bool = False
    trial_seconds: int | None = None  # the console has moved, and comes back unless it is used within this time


class ConfigFile(NamedTuple):
    path: Path
    unsaved: bool


@operation
def get_settings(control: Control, key: str = "") -> KeyValues:
    """One key, those of a table, or all."""
    written = control.running.written
    below = [each for each in written.all_keys() if not key or str(each).lower().startswith(f"{key.lower()}.")]
    return KeyValues(_values(control, below or written.find(key)))


@operation
def find_keys(control: Control, key: str) -> list[DottedKey]:
    """Several only for `line.*.KEY`."""
    return control.running.written.find(key)


@operation
def set_setting(control: Control, key: str, value: object) -> Changed:
    """A password is given plain."""
    written = control.running.written
    keys = written.find(key)
    if keys[0] in PASSWORDS:
        if not (isinstance(value, str) and value.strip()):
            raise UserError(f"the password is empty; to remove it, type unset {keys[0]}")
        if keys[0].table == "web" and len(value.strip()) < SHORTEST_WEB_PASSWORD:
            raise UserError(f"the page's password needs at least {SHORTEST_WEB_PASSWORD} characters")
        value = hash_password(value)
    if str(keys[0]) == "console.port" and not os.path.exists(resolve_path(str(value), control.config.path.parent)):
        raise UserError("there is no such port, and moving the console there would lock you out")
    with control.editing() as document:
        for each in keys:
            written.table_to_edit(document, each)[each.key] = value
    if keys[0].table == "line" and keys[0].key == "name":
        keys = [keys[0]._replace(name=str(value).strip())]
    return _changed(control, keys)


@operation
def unset_setting(control: Control, key: str) -> Changed:
    """A key goes back to its default. A table, or the key that it cannot do without, removes the table."""
    written = control.running.written
    if table := written.find_table(key) or _only_table(written, key.lower()):
        dropped = sum(output.waiting for output in control.reporter.health().outputs if output.name == str(table))
        with control.editing() as document:
            written.remove_table(document, table)
        return _changed(control, [])._replace(removed=str(table), events_dropped=dropped)
    keys = written.find(key, undeclared=True)
    with control.editing() as document:
        for each in keys:
            if written.value(each) is not None:
                del written.table_to_edit(document, each)[each.key]
    return _changed(control, [each for each in keys if each.is_declared])


@operation
def config_file(control: Control) -> ConfigFile:
    return ConfigFile(control.config.path, control.running.unsaved)


@operation
def save(control: Control, *, overwrite: bool = False) -> ConfigFile:
    """Without `overwrite`, it refuses if the file has been edited meanwhile."""
    control.check_cable()
    if control.running.mistake:  # leaving out the rows that were not TOML may be all that it needs
        with control.editing():
            pass
    control.running.save(overwrite=overwrite)
    control.note_file()
    return config_file(control)


@operation
def reload(control: Control) -> ConfigFile:
    """Takes up the file, and all that it names, in place of any unsaved changes."""
    faults = control.reporter.faults
    try:
        control.running.reload(control.check_change)
    except UserError as error:
        faults.end(BOX, "config")  # so that each failed try is told
        if control.running.mistake:
            control.tell_mistake()
        else:
            faults.begin(BOX, "config", f"{journal.loggable(error)}; the running config stays in force")
        raise
    control.note_file()
    log.info("reloaded %s", control.config.path)
    return config_file(control)


def _only_table(written: Written, kind: str) -> DottedKey | None:
    """Of a kind of which there may be several."""
    if kind not in NAMED_TABLES or not (names := written.names(kind)):
        return None
    if kind == "line":
        raise UserError("type line remove LINE")
    if kind == "list" or len(names) > 1:
        raise UserError(f"say which, as in: unset {kind}.{names[0]}")
    return DottedKey(kind, names[0], "")


def _changed(control: Control, keys: list[DottedKey]) -> Changed:
    moved = control.cable and not control.cable.reaches(control.config)
    later = any(str(key) in AT_NEXT_START for key in keys)
    return Changed(_values(control, keys), at_next_start=later, trial_seconds=TRIAL_SECONDS if moved else None)


def _values(control: Control, keys: list[DottedKey]) -> list[KeyValue]:
    values = []
    for key in keys:
        if (value := control.running.written.value(key)) is None:
            values.append(KeyValue(str(key), key.setting.default_value, written=False, hidden=False))
        elif key.setting.secret or (isinstance(value, str) and LOGIN_IN_URL.search(value)):
            values.append(KeyValue(str(key), None, written=True, hidden=True))
        else:
            values.append(KeyValue(str(key), value, written=True, hidden=False))
    return values
