"""The files that a config names: finds them for a backup, and puts a backup's in place."""

from __future__ import annotations

import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import appliance
from appliance.errors import UserError
from appliance.held_files import Held, holding
from appliance.service.config import Config, parse_config
from appliance.service.listening import Compiled, compile_config
from appliance.writing import write_atomically

REPLACED = ".before-restore"
_PACKAGE = Path(appliance.__file__).parent


class PutInPlace(NamedTuple):
    files: list[str]
    replaced: list[Path]  # where the earlier contents of files are now


def files_of(text: str, path: Path, previous: Compiled | None, *, with_web: bool) -> list[Path]:
    """Checks the config, and notes what that reads."""
    held: Held = {}
    with holding(held):
        config = compile_config(parse_config(text, path), previous).config
    paths = [*(key[1] for key in held), *(file for output in config.reporting.outputs for file in output.files())]
    paths += [file for line in config.lines for file in line.source.files.values()]
    if with_web and config.web:
        paths += filter(None, (config.web.cert_file, config.web.key_file))
    found = {Path(os.path.abspath(each)) for each in paths if each.is_absolute() and each.is_file()}
    return sorted(each for each in found if not each.is_relative_to(_PACKAGE))


def put_in_place(
    text: str, files: dict[str, bytes], old: Config, previous: Compiled | None, *, with_web: bool
) -> PutInPlace:
    """Nothing changes unless the whole passes the config's checks. Only the files that it uses are written."""
    try:
        with TemporaryDirectory(prefix="restoring-") as scratch:
            for name, data in files.items():
                (path := Path(scratch, name)).parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(data)
            try:
                used = set(files_of(text, Path(scratch, old.path.name), previous, with_web=with_web))
            except UserError as error:
                raise UserError(f"the backup cannot be used here: {str(error).replace(f'{scratch}/', '')}") from error
        names = [name for name in files if Path(scratch, name) in used]
        writes = {_place_for(name, old): files[name] for name in names}
        writes[old.path.resolve()] = text.encode()  # last, so that it never names a missing file
        return PutInPlace(names, [kept for path, data in writes.items() if (kept := _write(path, data))])
    except OSError as error:
        raise UserError(f"cannot write {error.filename or old.path.parent}: {error.strerror}") from error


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
