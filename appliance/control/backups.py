"""Backs up the config with its files, and restores them, on this box or another."""

from __future__ import annotations

import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from appliance.control import backup_file
from appliance.control.backup_file import Backup
from appliance.control.box import system_settings
from appliance.control.config_files import files_of, put_in_place
from appliance.control.operation import Control, operation
from appliance.control.settings import reload
from appliance.errors import UserError
from appliance.service.config.document import Document
from appliance.service.config.dotted_keys import Written
from appliance.service.config.tables import parse_toml, resolve_path

# What makes a box itself, and the ways into it. A restore leaves them alone; a new card takes them from the backup.
OWN_KEYS, OWN_TABLES = ("name", "state_dir"), ("console", "web")
IMPORTED = "imported"  # the folder for files from outside the config's


class BackupText(NamedTuple):
    """The one result that holds secrets: those of the outputs, the SIP lines and Wi-Fi, and the passwords' hashes."""

    box: str
    text: str


class Restored(NamedTuple):
    made_on: str
    files: list[str]
    replaced: list[Path]  # where the earlier contents of files are now


@operation
def make_backup(control: Control) -> BackupText:
    """Of the config that is in force, saved or not, and its files as they are on the disk."""
    if control.running.mistake:
        raise UserError(f"the config is wrong: {control.running.mistake}")
    config, folder = control.config, control.config.path.parent
    paths = files_of(config.text, config.path, control.running.compiled, with_web=True)
    names = {path: _name_of(path, folder) for path in paths}
    size = len(config.text.encode()) + sum(path.stat().st_size for path in names)
    if len(names) > backup_file.MAX_FILES or size >= (backup_file.MAX_MEGABYTES << 20) - 1000:
        raise UserError(backup_file.TOO_LARGE)
    document = Document(config.text)
    _name_from_folder(document, Written(config.text), names, folder)
    files = {name: path.read_bytes() for path, name in names.items()}
    backup = Backup(config.box.name, document.as_string(), files, system_settings(control))
    return BackupText(backup.box, backup_file.pack(backup))


@operation
def restore_backup(control: Control, text: str) -> Restored:
    """Nothing changes unless the whole of it passes the config's checks."""
    control.check_cable()
    backup = backup_file.unpack(text)
    parse_toml(backup.config)
    config_text = with_own(backup.config, control.running.text, OWN_KEYS + OWN_TABLES)
    placed = put_in_place(config_text, backup.files, control.config, control.running.compiled, with_web=False)
    reload(control)
    return Restored(backup.box, placed.files, placed.replaced)


def _name_of(path: Path, folder: Path) -> str:
    """Files from elsewhere keep their tree, so that they still find each other."""
    return str(path.relative_to(folder)) if path.is_relative_to(folder) else f"{IMPORTED}{path}"


def _name_from_folder(document: Document, written: Written, names: dict[Path, str], folder: Path) -> None:
    def renamed(text: str) -> str:
        file, mark, rule = text.partition("#")
        for path, rest in ((text, ""), (file, mark + rule)):
            if ("/" in path or "~" in path) and (name := names.get(resolve_path(path, folder))):
                return name + rest
        return text

    for key in written.all_keys():
        if isinstance(value := written.value(key), str | list):
            new = renamed(value) if isinstance(value, str) else [renamed(str(item)) for item in value]
            if new != value:
                written.table_to_edit(document, key)[key.key] = new


def with_own(text: str, own_text: str, kept: Iterable[str]) -> str:
    """The config `text`, but for the keys and tables in `kept`, which are as in `own_text`."""
    document, own = Document(text), tomllib.loads(own_text)
    for name in kept:
        if name in OWN_TABLES:
            document.remove_table(name)
            if isinstance(own.get(name), dict):
                document.table(name).update(own[name])
        else:
            document.table().pop(name, None)
            if name in own:
                document.table()[name] = own[name]
    return document.as_string()
