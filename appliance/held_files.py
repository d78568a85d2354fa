"""Holds on to what has been read from users' files, so that it stays in force whatever happens to the files."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

from appliance.errors import UserError

P = ParamSpec("P")
T = TypeVar("T")

MAX_MEGABYTES = 256

Held = dict[tuple[Any, ...], Any]  # by the function that read it, its file and any other arguments

_holders: ContextVar[tuple[Held, ...]] = ContextVar("holders", default=())


@contextmanager
def holding(held: Held) -> Iterator[None]:
    """Within it, a `held` function reads each file once. An inner holder only learns what is read within it."""
    token = _holders.set((*_holders.get(), held))
    try:
        yield
    finally:
        _holders.reset(token)


def held(read: Callable[Concatenate[Path, P], T]) -> Callable[Concatenate[Path, P], T]:
    """For every function that looks at a file which a config names. Its results must compare by value."""

    @wraps(read)
    def read_once(path: Path, /, *arguments: P.args, **options: P.kwargs) -> T:
        if not (holders := _holders.get()):
            return read(path, *arguments, **options)
        key = (read_once, path, arguments, tuple(options.items()))
        if key not in holders[0] and os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path)):
            raise UserError(f"{path}: is a device or a pipe, not a file")  # reading it might never end
        value: T = holders[0][key] if key in holders[0] else read(path, *arguments, **options)
        if key not in holders[0] and sum(map(_size, (value, *holders[0].values()))) > MAX_MEGABYTES << 20:
            raise UserError(f"{path}: the files that the config names are past the limit of {MAX_MEGABYTES} MB in all")
        for holder in holders:
            holder[key] = value
        return value

    return read_once


def _size(value: object) -> int:
    return sys.getsizeof(value) if isinstance(value, str | bytes) else 0


def reads_the_same(earlier: Held) -> bool:
    try:
        return all(read(path, *rest, **dict(named)) == value for (read, path, rest, named), value in earlier.items())
    except UserError:
        return False
