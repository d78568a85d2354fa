"""Takes up what a user has put on the boot partition. It runs before the daemon starts, and prints what it does."""

from __future__ import annotations

import os
import pwd
import re
import shutil
import socket
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from appliance.box import system_settings
from appliance.control import backup_file
from appliance.control.backups import OWN_TABLES, with_own
from appliance.control.config_files import put_in_place
from appliance.errors import UserError
from appliance.service.config import parse_config
from appliance.service.config.document import Document
from appliance.service.config.rescue import rescue
from appliance.service.config.tables import parse_toml
from appliance.service.listening import compile_config
from appliance.service.paths import DEFAULT_PATH
from appliance.text_files import read_text
from appliance.writing import remove_durably, write_atomically

CONSOLE_PORT = "/dev/serial0"
MAX_FILE_BYTES = 128 << 20
USER = "tipring"
REFUSED = "refused-backups"  # the folder for them, beside the config

Submit = Callable[..., object]  # calls a function as the daemon's user, who owns the config's folder


def take_up(card: Path, config: Path, as_user: Submit) -> Iterator[str]:
    """Each is removed only once it is safely in place, so that a power cut loses nothing."""
    backups = _named(card, r"([^.].*)?backup")  # macOS adds hidden twins
    steps: list[tuple[list[Path], Callable[[Path, Path, Submit], str]]] = [
        (backups, _take_backup if len(backups) == 1 else _refuse_rivals),
        (_named(card, "tipring-files"), _take_files),
        (_named(card, r"tipring\.toml"), _take_config),
        (_named(card, "reset-password"), _reset_password),
    ]
    for paths, step in steps:
        for path in paths:
            try:
                yield f"{path.name}: {step(path, config, as_user)}"
            except (UserError, OSError) as error:
                yield f"{path.name} is not taken up: {error}"


def _named(card: Path, pattern: str) -> list[Path]:
    """Windows hides the .txt that Notepad adds."""
    return [path for path in sorted(card.iterdir()) if re.fullmatch(pattern, path.name.lower().removesuffix(".txt"))]


def _take_backup(path: Path, config: Path, as_user: Submit) -> str:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise UserError(backup_file.TOO_LARGE)
    try:
        backup = backup_file.unpack(path.read_bytes().decode(errors="replace"))
        system_files = None if backup.system is None else system_settings.checked_files(backup.system)
        as_user(_become, backup, config)
    except UserError as error:
        raise UserError(f"{error}. {_set_aside(path, config, as_user)}") from error
    if system_files:
        system_settings.put_in_force(system_files)
    _erase(path)
    return f"this box is now {backup.box}" + ("" if system_files else "; the backup had no network settings")


def _refuse_rivals(path: Path, config: Path, as_user: Submit) -> str:
    raise UserError(f"there are several backups; copy only the one that you want. {_set_aside(path, config, as_user)}")


def _set_aside(backup: Path, config: Path, as_user: Submit) -> str:
    as_user(_store, kept := config.parent / REFUSED / backup.name, backup.read_bytes())
    _erase(backup)
    return f"As it may hold passwords, it is moved to {kept}"


def _take_files(folder: Path, config: Path, as_user: Submit) -> str:
    files = [path for path in folder.rglob("*") if path.is_file() and not path.name.startswith(".")]
    for path in files:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise UserError(f"{path.name} is larger than the limit of {MAX_FILE_BYTES >> 20} MB")
        if str(path.relative_to(folder)).lower() == config.name:
            raise UserError(f"{path.name} belongs beside this folder, not in it")
    for path in files:
        as_user(_store, config.parent / path.relative_to(folder), path.read_bytes())
    for path in files:
        _erase(path)
    shutil.rmtree(folder)
    return f"copied to {config.parent}"


def _take_config(path: Path, config: Path, as_user: Submit) -> str:
    as_user(_replace_config, config, read_text(path))
    _erase(path)
    return "it is now the config"


def _reset_password(path: Path, config: Path, as_user: Submit) -> str:
    as_user(_remove_password, config)
    path.unlink()
    return "the console has no password now"


def _erase(path: Path) -> None:
    """It may hold passwords, and any computer can undelete a file here. The name goes first, so that no power cut
    leaves a blanked file to be taken up."""
    with path.open("r+b") as file:
        remove_durably(path)
        file.write(bytes(os.fstat(file.fileno()).st_size))
        file.flush()
        os.fsync(file.fileno())


def _store(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, data, 0o640)


def _replace_config(config: Path, text: str) -> None:
    if not parse_toml(text):
        raise UserError("it is empty")
    text = _with_console(text)
    compile_config(parse_config(text, config))
    _store(config, text.encode())


def _become(backup: backup_file.Backup, config: Path) -> None:
    """The card keeps its own state_dir, and its [console] or [web] where the backup has none."""
    top, old = parse_toml(backup.config), rescue(config)
    kept = ["state_dir", *(name for name in OWN_TABLES if name not in top)]
    document = Document(with_own(backup.config, old.draft, kept))
    if backup.box != socket.gethostname():  # which was its name on another Pi, or in a backup with no name
        document.table()["name"] = backup.box
    put_in_place(_with_console(document.as_string()), backup.files, old.config, None, with_web=True)


def _with_console(text: str) -> str:
    """Without a port, the box could not be reached at all."""
    console = parse_toml(text).get("console", {})
    if not isinstance(console, dict) or console.get("port"):
        return text
    document = Document(text)
    document.table("console")["port"] = CONSOLE_PORT
    return document.as_string()


def _remove_password(config: Path) -> None:
    """Also brings the console back to the cable, and works on a config that is damaged or lost."""
    document = Document(rescue(config).draft)
    console = document.table("console")
    console.pop("password_hash", None)
    console["port"] = CONSOLE_PORT
    _store(config, document.as_string().encode())


def _become_user() -> None:
    user = pwd.getpwnam(USER)
    os.setgroups([])
    os.setgid(user.pw_gid)
    os.setuid(user.pw_uid)


if __name__ == "__main__":
    with ProcessPoolExecutor(1, initializer=_become_user) as child:
        for line in take_up(Path(sys.argv[1]), DEFAULT_PATH, lambda *call: child.submit(*call).result()):
            print(line, flush=True)
