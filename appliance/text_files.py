"""Reads the text files that users write."""

from __future__ import annotations

from pathlib import Path

from appliance.errors import UserError
from appliance.held_files import held

MAX_BYTES = 4 << 20


@held
def read_text(path: Path, encoding: str = "utf-8-sig", megabytes: int = MAX_BYTES >> 20) -> str:
    """UTF-8 with or without a byte-order mark, unless the file declares otherwise. Line endings become newlines."""
    try:
        with path.open(encoding=encoding) as file:
            text = file.read((megabytes << 20) + 1)
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise UserError(f"{path}: is not UTF-8 text; save it as UTF-8") from error
    if "\0" in text:
        raise UserError(f"{path}: is not UTF-8 text; save it as UTF-8")
    if len(text) > megabytes << 20:
        raise UserError(f"{path}: is larger than the limit of {megabytes} MB")
    return text
