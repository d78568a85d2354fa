"""How a setting is typed and shown. Whatever `get` prints can be typed after `set`."""

from __future__ import annotations

import json
import re
import tomllib
from contextlib import suppress
from typing import NamedTuple

from appliance.console.command import FIRST_WORD, unquoted
from appliance.control.settings import KeyValue
from appliance.control.typed_numbers import read_decimal
from appliance.errors import UserError
from appliance.service.config.dotted_keys import DottedKey

TRUTHS = dict.fromkeys(["true", "yes", "on"], True) | dict.fromkeys(["false", "no", "off"], False)
HIDDEN = "(hidden)"
DEFAULT_NOTE = "  # default"
KEY_END = re.compile(r"\s*=|:|\s|$")


class Assignment(NamedTuple):
    key: str
    text: str
    as_in_toml: bool = False  # it follows an `=`, so a backslash within quotes is an escape


def split_assignment(typed: str) -> Assignment:
    """Before an `=`, a key needs no quotes for its spaces."""
    word = FIRST_WORD.match(typed)
    first = word[0] if word else ""
    for end in KEY_END.finditer(typed):
        key, assigns = unquoted(typed[: end.start()]), end[0].strip()
        if (assigns or end.start() == len(first)) and DottedKey.read(key).is_declared:
            return Assignment(key, typed[end.end() :].removesuffix(DEFAULT_NOTE).strip(), assigns == "=")
    return Assignment(unquoted(first).partition("=")[0], typed[len(first) :].strip())


def parse_value(key: DottedKey, text: str, as_in_toml: bool = False) -> object:
    """No quotes are needed, as the key says what kind of value it takes. The config's own checks follow."""
    kind = key.setting.kind
    if kind is tuple:
        if not text.startswith(("[", '"')):
            items = [text] if key.setting.sentences else unquoted(text).split(",")
            return [item.strip() for item in items if item.strip()]
        with suppress(ValueError, RecursionError):
            return tomllib.loads(f"value = {text if text.startswith('[') else f'[{text}]'}")["value"]
        raise UserError(f'{key} takes a list, as in: one, two or ["one", "two"]')
    if key.setting.secret and text == HIDDEN:
        raise UserError(f"{HIDDEN} only stands for the secret; type the secret itself")
    text = _text(text, as_in_toml)
    if kind in (bool, int) and text.lower() in TRUTHS:
        return TRUTHS[text.lower()]
    if kind is bool:
        raise UserError(f"{key} takes true or false")
    if kind not in (int, float):
        return text
    if (number := read_decimal(text)) is None:
        raise UserError(f"{key} takes a number")
    return number


def _text(typed: str, as_in_toml: bool) -> str:
    if as_in_toml and typed.startswith('"'):
        with suppress(ValueError):
            return str(tomllib.loads(f"value = {typed}")["value"])
    return unquoted(typed)


def show_value(setting: KeyValue) -> str:
    if setting.hidden:
        return f"{setting.key} = {HIDDEN}"
    if setting.value is None:
        return f"{setting.key} is not set"
    written = json.dumps(setting.value, ensure_ascii=False, default=str)
    return f"{setting.key} = {written}" + DEFAULT_NOTE * (not setting.written)
