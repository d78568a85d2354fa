"""A backup: a ZIP archive in base64 between two marker lines, so that it also passes through a serial console."""

from __future__ import annotations

import base64
import io
import json
import re
import zipfile
import zlib
from pathlib import PurePosixPath
from typing import NamedTuple

from appliance.errors import UserError

VERSION = 1
BEGIN, END = "-----BEGIN TIPRING BACKUP-----", "-----END TIPRING BACKUP-----"
MAX_MEGABYTES = 50
MAX_CHARACTERS = (MAX_MEGABYTES << 20) * 3 // 2
MAX_FILES = 10_000
TOO_LARGE = f"a backup holds at most {MAX_FILES} files of {MAX_MEGABYTES} MB in all"
_MANIFEST, _CONFIG, _FILES = "backup.json", "tipring.toml", "files/"


class Backup(NamedTuple):
    box: str  # the name of the one that it was made on
    config: str
    files: dict[str, bytes]  # by their paths from the config's folder
    system: dict[str, list[str]] | None = None  # the network's and the clock's settings, if it was made on the image


def pack(backup: Backup) -> str:
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(_MANIFEST, json.dumps({"version": VERSION, "box": backup.box, "system": backup.system}))
        archive.writestr(_CONFIG, backup.config)
        for name, content in backup.files.items():
            archive.writestr(_FILES + name, content)
    return f"{BEGIN}\n{base64.encodebytes(data.getvalue()).decode()}{END}\n"


def unpack(text: str) -> Backup:
    """What stands around the markers, as in a terminal's log, is ignored."""
    text = text.replace("\0", "")  # a serial line's noise, or every other byte of a file that Windows saved as UTF-16
    body, end, _ = text.partition(BEGIN)[2].partition(END)
    if not end:
        raise UserError("the backup is cut short" if BEGIN in text else "that is not a tipring backup")
    try:
        with zipfile.ZipFile(io.BytesIO(base64.b64decode(body))) as archive:
            return _read(archive)
    except (ValueError, KeyError, TypeError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error):
        raise UserError("the backup is damaged; copy it again") from None


def _read(archive: zipfile.ZipFile) -> Backup:
    members = archive.infolist()
    if len(members) > MAX_FILES + 2 or sum(member.file_size for member in members) > MAX_MEGABYTES << 20:
        raise UserError(TOO_LARGE)
    if any(member.compress_type != zipfile.ZIP_DEFLATED for member in members):  # others unpack with no bound
        raise zipfile.BadZipFile
    contents = {}
    for member in members:
        with archive.open(member) as file:
            contents[member.filename] = file.read(member.file_size + 1)
    manifest = json.loads(contents[_MANIFEST])
    if manifest["version"] > VERSION:
        raise UserError(f"the backup has version {manifest['version']}, which needs a newer tipring")
    files = {name.removeprefix(_FILES): data for name, data in contents.items() if name.startswith(_FILES)}
    if any(re.match(r"/|$", name) or ".." in PurePosixPath(name).parts for name in files):
        raise UserError("the backup has a file outside the config's folder")
    return Backup(str(manifest["box"]), contents[_CONFIG].decode(), files, manifest.get("system"))
