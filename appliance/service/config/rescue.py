"""Makes what it can of a wrong config file, so that a box with no screen keeps its console, and its password."""

from __future__ import annotations

import os
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple

from appliance.errors import UserError
from appliance.password import HASH, hash_password
from appliance.service.config.document import Document
from appliance.service.config.dotted_keys import Written
from appliance.service.config.last_console import recall_console
from appliance.service.config.reading import KEYS, Config, read_config
from appliance.text_files import MAX_BYTES

LEFT_OUT = "# not TOML: "
NOT_FOR_NOW = ("line", "list", "action", "callers", "model", "console")
LOOSE_HEADER = re.compile(r"\s*\[+\s*([A-Za-z][^\]\s]*)")
LOOSE_KEY = re.compile(r"""\s*([\w.-]+)\s*[=:]\s*["'“”‘’]?(.*?)(?:["'“”‘’]|\s+#|\s*$)""")

Table = dict[str, Any]


class Rescued(NamedTuple):
    config: Config  # with no lines
    draft: str  # the file as valid TOML, with the console that is in force
    rows_left_out: list[int]


def rescue(path: Path) -> Rescued:
    path = Path(os.path.abspath(path))
    text = _read_anyhow(path)
    draft, left_out = _as_toml(text)
    top, loose = tomllib.loads(draft), _read_loosely(text)
    kept: Table = {}

    def keep(table: Table, key: str, value: object) -> None:
        before = dict(table)
        table[key] = value
        try:
            read_config(kept, "", path)
        except UserError:
            table.clear()
            table.update(before)

    if state_dir := _like("state_dir", loose.get("", {})):
        keep(kept, "state_dir", state_dir)
    for key, value in top.items():
        if key not in NOT_FOR_NOW and (key in KEYS or key in KEYS[""]):
            keep(kept, key, value)
    if "name" not in kept and _like("name", loose.get("", {})):
        kept.pop("mqtt", None)  # under another name, waiting events would reach nobody
    last = recall_console(read_config(kept, "", path).box.state_dir, path)
    console = kept["console"] = {}
    for key, value in _console_values(text, top, loose, last, intact=not left_out):
        keep(console, key, value)
    if "serial" not in kept and console.get("port") and _like("port", loose.get("serial", {})) == console["port"]:
        keep(console, "baud", _number(loose["serial"].get("baud")) or last.get("baud"))
    config = read_config(kept, "", path)
    reporting = replace(config.reporting, lines=tuple(Written(draft).names("line")), provisional=True)
    return Rescued(replace(config, reporting=reporting), _with_console(draft, top, console), left_out)


def _read_anyhow(path: Path) -> str:
    with suppress(OSError):
        if path.is_file():
            with path.open(encoding="utf-8-sig", errors="replace") as file:
                return file.read(MAX_BYTES).replace("\0", "").lstrip("\ufffd")
    return ""


def _as_toml(text: str) -> tuple[str, list[int]]:
    """Makes a comment of each row that stands in the way, and of the whole table below a header that does."""
    if _parsed(text) is not None:
        return text, []
    rows = text.split("\n")
    starts = [
        number for number, row in enumerate(rows) if not number or LOOSE_HEADER.match(row) or LOOSE_KEY.match(row)
    ]
    wrong: list[int] = []
    headers: set[str] = set()
    keys: set[str] | None = set()  # of the present table; None if its header is wrong
    for start, end in zip(starts, [*starts[1:], len(rows)], strict=True):
        good_end = next((stop for stop in (end, start + 1) if _parsed("\n".join(rows[start:stop])) is not None), start)
        said = _parsed("\n".join(rows[start:good_end])) or {}
        if header := LOOSE_HEADER.match(rows[start]):
            is_new = bool(said) and ("[[" in header[0] or header[1] not in headers)
            keys = set() if is_new else None
            headers.add(header[1])
        elif keys is not None and said:
            key = rows[start].partition("=")[0].strip()
            good_end = start if key in keys else good_end
            keys.add(key)
        wrong += range(start if keys is None else good_end, end)
    for attempt in (wrong, range(len(rows))):
        left_out = [number for number in attempt if _parsed(rows[number]) != {}]
        mended = rows.copy()
        for number in left_out:
            mended[number] = LEFT_OUT + "".join(letter if letter.isprintable() else " " for letter in rows[number])
        if _parsed(text := "\n".join(mended)) is not None:
            break
    return text, [number + 1 for number in left_out]


def _parsed(text: str) -> Table | None:
    with suppress(ValueError, RecursionError):
        return tomllib.loads(text)
    return None


def _read_loosely(text: str) -> dict[str, dict[str, str]]:
    """Each `key = value` under its header, whatever is wrong with the brackets and quotes."""
    tables: dict[str, dict[str, str]] = {"": {}}
    table = tables[""]
    for row in text.split("\n"):
        if header := LOOSE_HEADER.match(row):
            table = tables.setdefault(header[1].lower(), {})
        elif pair := LOOSE_KEY.match(row):
            table.setdefault(pair[1].lower(), pair[2])
    return tables


def _console_values(text: str, top: Table, loose: Table, last: Table, *, intact: bool) -> Iterator[tuple[str, object]]:
    """Later ones are better, where they are valid."""
    given = _like("console", loose) or {}
    given |= top["console"] if isinstance(top.get("console"), dict) else {}
    port = _like("port", given)
    if not (intact and port):
        yield from last.items()
    yield from (("port", port), ("baud", _number(_like("baud", given))), ("idle_seconds", given.get("idle_seconds")))
    password = next((str(value) for key, value in given.items() if key.lower().startswith("pas")), "")
    if found := HASH.search(password) or _stray_hash(text, top, loose):
        yield "password_hash", found[0]
    elif password:  # a damaged hash, or the password itself
        yield "password_hash", ("$" in password and last.get("password_hash")) or hash_password(password)


def _stray_hash(text: str, top: Table, loose: Table) -> re.Match[str] | None:
    """One that a broken header or key has parted from the console. The web page has a password of its own."""
    of_page = repr([top.get("web"), loose.get("web"), loose[""].get("web.password_hash")])
    rows = "\n".join(row for row in text.split("\n") if not row.lstrip().startswith("#"))
    return next((found for found in HASH.finditer(rows) if found[0] not in of_page), None)


def _with_console(draft: str, top: Table, console: Table) -> str:
    """So that mending and saving it cannot lose the port or the password."""
    written = top.get("console", {})
    if not isinstance(written, dict):
        top, written = {}, {}
    changes = {key: value for key, value in console.items() if key not in written or key == "password_hash"}
    if all(written.get(key) == value for key, value in changes.items()):
        return draft
    document = Document(draft)
    if "console" not in top:
        document.remove_table("console")
    document.table("console").update(changes)
    document.table("console").pop("password", None)
    return document.as_string()


def _like(name: str, table: Table) -> Any:
    return next((table[key] for key in get_close_matches(name, [key for key in table if len(key) < 20], 1, 0.75)), None)


def _number(value: object) -> int | None:
    return int(str(value)) if re.fullmatch(r"[0-9]{1,9}", str(value)) else None
