"""Backs up the config with its files, and restores them, on this box or another."""

from __future__ import annotations

import os
import tomllib
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import appliance
from appliance.control import backup_file
from appliance.control.backup_file import Backup
from appliance.control.operation import Control, operation
from appliance.control.settings import reload
from appliance.errors import UserError
from appliance.held_files import Held, holding
from appliance.service.config import Config, parse_config
from appliance.service.config.document import Document
from appliance.service.config.dotted_keys import Written
from appliance.service.config.tables import parse_toml, resolve_path
from appliance.service.listening import compile_config
from appliance.writing import write_atomically

# What makes a box itself, and the ways into it. A backup has none of these, and a restore leaves them alone.
OWN_KEYS, OWN_TABLES = ("name", "state_dir"), ("console", "web")
IMPORTED = "imported"  # the folder for files from outside the config's
REPLACED = ".before-restore"
_PACKAGE = Path(appliance.__file__).parent


class BackupText(NamedTuple):
    """The one result that holds secrets: those of the outputs and the SIP lines."""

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
    names = {path: _name_of(path, folder) for path in _files_of(control, config.text, config.path)}
    size = len(config.text.encode()) + sum(path.stat().st_size for path in names)
    if len(names) > backup_file.MAX_FILES or size >= (backup_file.MAX_MEGABYTES << 20) - 1000:
        raise UserError(backup_file.TOO_LARGE)
    document = Document(config.text)
    _name_from_folder(document, Written(config.text), names, folder)
    _take_own(document, "")
    files = {name: path.read_bytes() for path, name in names.items()}
    return BackupText(config.box.name, backup_file.pack(Backup(config.box.name, document.as_string(), files)))


@operation
def restore_backup(control: Control, text: str) -> Restored:
    """Nothing changes unless the whole of it passes the config's checks."""
    control.check_cable()
    backup, config = backup_file.unpack(text), control.config
    parse_toml(backup.config)
    _take_own(document := Document(backup.config), control.running.text)
    config_text = document.as_string()
    try:
        names = _try_out(control, config_text, backup.files)
        writes = {_place_for(name, config): backup.files[name] for name in names}
        writes[config.path.resolve()] = config_text.encode()  # last, so that it never names a missing file
        replaced = [kept for path, data in writes.items() if (kept := _write(path, data))]
    except OSError as error:
        raise UserError(f"cannot write {error.filename or config.path.parent}: {error.strerror}") from error
    reload(control)
    return Restored(backup.box, names, replaced)


def _files_of(control: Control, text: str, path: Path) -> list[Path]:
    """Checks the config, and notes what that reads."""
    held: Held = {}
    with holding(held):
        config = compile_config(parse_config(text, path), control.running.compiled).config
    paths = [*(key[1] for key in held), *(file for output in config.reporting.outputs for file in output.files())]
    paths += [file for line in config.lines for file in line.source.files.values()]
    found = {Path(os.path.abspath(each)) for each in paths if each.is_absolute() and each.is_file()}
    return sorted(each for each in found if not each.is_relative_to(_PACKAGE))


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


def _take_own(document: Document, own_text: str) -> None:
    own = tomllib.loads(own_text)
    for name in OWN_TABLES:
        document.remove_table(name)
        if isinstance(own.get(name), dict):
            document.table(name).update(own[name])
    for name in OWN_KEYS:
        document.table().pop(name, None)
        if name in own:
            document.table()[name] = own[name]


def _try_out(control: Control, text: str, files: dict[str, bytes]) -> list[str]:
    """Gives the files that the config uses; no other is restored."""
    with TemporaryDirectory(prefix="restoring-", dir=control.state_dir) as scratch:
        for name, data in files.items():
            (path := Path(scratch, name)).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
        try:
            used = set(_files_of(control, text, Path(scratch, control.config.path.name)))
        except UserError as error:
            raise UserError(f"the backup cannot be used here: {str(error).replace(f'{scratch}/', '')}") from error
        return [name for name in files if Path(scratch, name) in used]


def _place_for(name: str, config: Config) -> Path:
    folder = config.path.parent.resolve()
    path, state_dir = (folder / name).resolve(), config.box.state_dir.resolve()
    is_state = path.is_relative_to(state_dir) and (state_dir != folder or "sqlite" in name)
    if is_state or name.startswith(".") or not path.is_relative_to(folder) or path == config.path.resolve():
        raise UserError(f"the backup cannot be used here: its file {name} would take the place of one of this box's")
    return path


def _write(path: Path, data: bytes) -> Path | None:
    kept, owner = None, None
    if path.exists():
        if (old := path.read_bytes()) == data:
            return None
        owner = (path.stat().st_uid, path.stat().st_gid) if os.geteuid() == 0 else None
        write_atomically(kept := path.with_name(path.name + REPLACED), old, 0o600)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, data, 0o600, owner)
    return kept
