"""Writes the tables of keys in docs/config.md from their declarations: `python -m appliance.service.config.manual`."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path

from appliance.service.config.reading import KEYS
from firmware_iface.setting import ANY_COUNT, Setting

PAGE = Path(__file__).parents[3] / "docs" / "config.md"
TABLE = re.compile(r"^(<!-- keys: ?(\w*) -->\n)(?:\|.*\n)*", re.MULTILINE)


def with_tables(page: str) -> str:
    """Each follows a line such as `<!-- keys: mqtt -->`. A table of the config that has none goes before the limits."""
    missing = KEYS.keys() - {table for _, table in TABLE.findall(page)}
    added = "".join(f"## `[{table}]`\n\n<!-- keys: {table} -->\n\n" for table in sorted(missing))
    page = page.replace("## Limits\n", f"{added}## Limits\n")
    return TABLE.sub(lambda found: found[1] + _table(KEYS[found[2]]), page)


def _table(keys: Mapping[str, Setting]) -> str:
    rows = (f"| `{name}` | {_default(key)} | {_values(key)} | {key.help} |\n" for name, key in keys.items())
    return "| Key | Default | Values | Meaning |\n|---|---|---|---|\n" + "".join(rows)


def _default(key: Setting) -> str:
    if key.required or key.unset:
        return key.unset or "required"
    if key.default_value in (None, ()):
        return "none"
    return _written(key.default_value)


def _values(key: Setting) -> str:
    if key.choices:
        return ", ".join(map(_written, key.choices))
    if key.kind in (int, float) and key.range != ANY_COUNT:
        return " to ".join(map(_written, key.range))
    return {bool: "true or false", int: "number", float: "number", tuple: "list", Path: "path"}.get(key.kind, "text")


def _written(value: object) -> str:
    if isinstance(value, tuple):
        return ", ".join(map(_written, value))
    if isinstance(value, bool):
        return f"`{str(value).lower()}`"
    return str(value) if isinstance(value, int | float) else f"`{value}`"


if __name__ == "__main__":
    PAGE.write_text(with_tables(PAGE.read_text()))
