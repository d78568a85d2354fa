"""Takes up what a user has put on the boot partition. It runs before the daemon starts, and prints what it does."""

from __future__ import annotations

import os
import pwd
import shutil
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from appliance.errors import UserError
from appliance.service.config import parse_config
from appliance.service.config.document import Document
from appliance.service.config.rescue import rescue
from appliance.service.config.tables import parse_toml
from appliance.service.listening import compile_config
from appliance.service.paths import DEFAULT_PATH
from appliance.text_files import read_text
from appliance.writing import write_atomically

CONSOLE_PORT = "/dev/serial0"
MAX_FILE_BYTES = 128 << 20
USER = "tipring"

Submit = Callable[..., object]  # calls a function as the daemon's user, who owns the config's folder


def take_up(card: Path, config: Path, as_user: Submit) -> Iterator[str]:
    """Each is removed only once it is safely in place, so that a power cut loses nothing."""
    steps = {"tipring-files": _take_files, "tipring.toml": _take_config, "reset-password": _reset_password}
    for name, step in steps.items():
        # Windows hides the .txt that Notepad adds.
        for path in [path for path in sorted(card.iterdir()) if path.name.lower().removesuffix(".txt") == name]:
            try:
                yield f"{path.name}: {step(path, config, as_user)}"
            except (UserError, OSError) as error:
                yield f"{path.name} is not taken up: {error}"


def _take_files(folder: Path, config: Path, as_user: Submit) -> str:
    files = [path for path in folder.rglob("*") if path.is_file() and not path.name.startswith(".")]
    for path in files:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise UserError(f"{path.name} is larger than the limit of {MAX_FILE_BYTES >> 20} MB")
        if str(path.relative_to(folder)).lower() == config.name:
            raise UserError(f"{path.name} belongs beside this folder, not in it")
    for path in files:
        as_user(_store, config.parent / path.relative_to(folder), path.read_bytes())
    shutil.rmtree(folder)
    return f"copied to {config.parent}"


def _take_config(path: Path, config: Path, as_user: Submit) -> str:
    as_user(_replace_config, config, read_text(path))
    path.unlink()  # it may hold passwords, which any computer could read here
    return "it is now the config"


def _reset_password(path: Path, config: Path, as_user: Submit) -> str:
    as_user(_remove_password, config)
    path.unlink()
    return "the console has no password now"


def _store(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, data, 0o640)


def _replace_config(config: Path, text: str) -> None:
    if not parse_toml(text):
        raise UserError("it is empty")
    if not parse_config(text, config).console.port:  # else the box could not be reached at all
        document = Document(text)
        document.table("console")["port"] = CONSOLE_PORT
        text = document.as_string()
    compile_config(parse_config(text, config))
    _store(config, text.encode())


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
