"""Reads the text files that users write."""

from __future__ import annotations

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from appliance.errors import UserError
from appliance.held_files import held

MAX_BYTES = 4 << 20
_BLOCK_CHARACTERS = 1 << 16


@held
def read_text(path: Path, encoding: str = "utf-8-sig", megabytes: int = MAX_BYTES >> 20) -> str:
    """UTF-8 with or without a byte-order mark, unless the file declares otherwise. Line endings become newlines."""
    with _opened(path, encoding) as file:
        text = file.read((megabytes << 20) + 1)
    _check(path, text, len(text), megabytes)
    return text


def text_lines(path: Path, megabytes: int) -> Iterator[str]:
    """Likewise, for a file that is too large to hold: one emoji makes each of a text's letters take four bytes."""
    size = 0
    with _opened(path, "utf-8-sig") as file:
        while lines := file.read(_BLOCK_CHARACTERS) + file.readline(megabytes << 20):
            _check(path, lines, size := size + len(lines), megabytes)
            yield from io.StringIO(lines)


@contextmanager
def _opened(path: Path, encoding: str) -> Iterator[TextIO]:
    try:
        with path.open(encoding=encoding) as file:
            yield file
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise UserError(f"{path}: is not UTF-8 text; save it as UTF-8") from error


def _check(path: Path, text: str, size: int, megabytes: int) -> None:
    if "\0" in text:
        raise UserError(f"{path}: is not UTF-8 text; save it as UTF-8")
    if size > megabytes << 20:
        raise UserError(f"{path}: is larger than the limit of {megabytes} MB")
