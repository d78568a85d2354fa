"""Reads TOML tables into dataclasses. No message repeats a text, which may be a phrase or a password."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from difflib import get_close_matches
from os.path import abspath, expanduser, isfile
from pathlib import Path
from typing import Any, TypeVar

from appliance.errors import UserError
from appliance.speech.model import BUILT_IN
from firmware_iface.errors import SourceError
from firmware_iface.setting import invisible_in, settings_of

T = TypeVar("T")

MAX_NAME_CHARACTERS = 64
_DEEP_KEY = re.compile(r"^[ \t\[]*+(?:[\w-]++\.){100}", re.MULTILINE)


def parse_toml(text: str) -> dict[str, Any]:
    if _DEEP_KEY.search(text):  # tomllib's memory grows with the square of a key's parts
        raise UserError("is nested too deeply")
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise UserError("is nested too deeply") from None
    except ValueError as error:
        raise UserError(f"is not valid TOML: {error}{_advice(text, str(error))}") from error


def _advice(text: str, error: str) -> str:
    if place := re.search(r"at line (\d+), column (\d+)", error):
        rest = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :]
        if hidden := invisible_in(rest[:1]):
            return f"; there stands {hidden}"
        if rest.startswith("```"):
            return "; remove the rows of ```, which only frame it on a web page"
    return '; text goes in straight quotes, "like this"' if error.startswith("Invalid value") else ""


def read_table(table: type[T], values: object, folder: Path, prefix: str = "", others: Collection[str] = ()) -> T:
    """`prefix` goes before a key in messages. Keys in `others` are left for the caller; paths count from `folder`."""
    if not isinstance(values, dict):
        raise UserError(f"{prefix[:-1]} must be a table: write [{prefix[:-1]}] on a line, and its keys below it")
    declared: type = table
    keys, read = settings_of(declared), {}
    _refuse_unknown(values, [*keys, *others], prefix)
    for name, key in keys.items():
        if name in values:
            try:
                value = key.checked(prefix + name, values[name])
            except ValueError as error:
                raise UserError(str(error)) from None
            read[name] = resolve_path(value, folder) if key.kind is Path else value
        elif key.required:
            raise UserError(f"{prefix}{name} is missing")
    return table(**read)


def repeated_tables(tables: object, name: str, most: int) -> list[dict[str, Any]]:
    """Those that are written [[name]]."""
    if not (isinstance(tables, list) and all(isinstance(table, dict) for table in tables)):
        raise UserError(f"each {name} starts with [[{name}]], in two pairs of brackets")
    if len(tables) > most:
        raise UserError(f"{len(tables)} [[{name}]] tables are more than the limit of {most}")
    return tables


def refuse_later_version(values: Mapping[str, object], known: int) -> None:
    """Before any other check, as a later version may have keys that this one would call mistakes."""
    if type(version := values.get("version")) is int and version > known:
        raise UserError(f"has version {version}, which needs a newer tipring")


@contextmanager
def about(subject: str) -> Iterator[None]:
    """Puts the subject before the message of any mistake."""
    try:
        yield
    except (UserError, SourceError) as error:
        raise UserError(f"{subject}: {error}") from error


def resolve_path(text: str, folder: Path) -> Path:
    return Path(abspath(folder / expanduser(text)))


def resolve_model(text: str, folder: Path) -> str:
    """The name of a built-in model, or the path of any other."""
    name = text.strip()
    return name if "/" not in name and isfile(BUILT_IN / f"{name}.model") else str(resolve_path(name, folder))


def _refuse_unknown(values: Mapping[str, object], known: list[str], prefix: str) -> None:
    for key in values:
        if key not in known:
            similar = get_close_matches(key[:100].lower(), known, 1, 0.7)
            advice = f"did you mean {similar[0]}?" if similar else f"the keys here are {', '.join(known)}"
            raise UserError(f"unknown key {prefix + key[:100]!r}; {advice}")
