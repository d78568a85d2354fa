"""Declares a key of a settings file on its dataclass field: its type, range and help, and whether it is secret.

The config's reader, the console and the manual's tables all follow from these. It is here so that boards can use it.
"""

from __future__ import annotations

import unicodedata
from collections.abc import Callable, Collection, Mapping
from dataclasses import MISSING, dataclass, field, fields, replace
from enum import StrEnum
from functools import cache
from pathlib import Path
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

from firmware_iface.errors import SourceError

MAX_TEXT_CHARACTERS = 1000
ANY_COUNT = (0, 2**31 - 1)


@dataclass(frozen=True)
class Setting:
    help: str
    default: Any = MISSING
    factory: Callable[[], Any] | None = None
    range: tuple[float, float] = ANY_COUNT
    choices: Collection[Any] = ()
    longest: int = MAX_TEXT_CHARACTERS
    secret: bool = False
    unset: str = ""
    tidy: Callable[[Any], Any] | None = None
    sentences: bool = False
    kind: type = str
    """From the field's annotation: bool, int, float, str, Path, a StrEnum, or tuple (of texts)."""

    @property
    def required(self) -> bool:
        return self.default is MISSING and not self.factory

    @property
    def default_value(self) -> Any:
        return self.factory() if self.factory else None if self.required else self.default

    def checked(self, key: str, value: Any) -> Any:
        """The value as its field holds it. The ValueError repeats no text, which may be a phrase or a password."""
        if self.tidy:
            value = self.tidy(value)
        if self.kind is bool:
            if not isinstance(value, bool):
                raise ValueError(f"{key} must be true or false, without quotes")
        elif self.kind is tuple:
            if not (isinstance(value, list | tuple) and all(isinstance(item, str) for item in value)):
                raise ValueError(f'{key} must be a list of texts in quotes, such as ["one", "two"]')
            value = tuple(" ".join(item.split()) for item in value)
        elif self.kind in (int, float):
            self._check_number(key, value)
        else:
            self._check_text(key, str(value) if isinstance(value, Path) else value)
        if self.choices and any(item not in self.choices for item in (value if self.kind is tuple else [value])):
            raise ValueError(f"{key} must be {one_of(self.choices)}")
        return self.kind(value) if issubclass(self.kind, StrEnum) else value

    def _check_number(self, key: str, value: Any) -> None:
        lowest, highest = self.range
        if type(value) not in (int, self.kind) or not lowest <= value <= highest:
            wanted = f"a {'whole ' * (self.kind is int)}number from {lowest} to {highest}"
            given = f"not {value}" if type(value) in (int, float) else "without quotes"
            raise ValueError(f"{key} must be {one_of(self.choices) if self.choices else wanted}, {given}")

    def _check_text(self, key: str, value: object) -> None:
        if not isinstance(value, str):
            raise ValueError(f"{key} must be text in quotes")
        if hidden := invisible_in(value):
            raise ValueError(f"{key} holds {hidden}; type it afresh")
        if not value.strip() or len(value) > self.longest:
            raise ValueError(f"{key} must be one line of 1 to {self.longest} printable characters")


def setting(
    help: str,
    default: Any = MISSING,
    *,
    factory: Callable[[], Any] | None = None,
    range: tuple[float, float] = ANY_COUNT,
    choices: Collection[Any] = (),
    longest: int = MAX_TEXT_CHARACTERS,
    secret: bool = False,
    unset: str = "",
    tidy: Callable[[Any], Any] | None = None,
    sentences: bool = False,
) -> Any:
    """A field that is a key. With no default and no factory it is required.

    `unset` describes the default where its value would not. `tidy` takes whatever was written, before any check, and
    turns other spellings into the usual one; it may raise ValueError with a whole message. With `sentences`, a comma
    that is typed at the console is part of the text, and does not begin the next one.
    """
    metadata = {Setting: Setting(help, default, factory, range, choices, longest, secret, unset, tidy, sentences)}
    if factory:
        return field(default_factory=factory, repr=not secret, metadata=metadata)
    return field(default=default, repr=not secret, metadata=metadata)


@cache
def settings_of(table: type) -> Mapping[str, Setting]:
    """A dataclass's keys, in order."""
    hints, keys = get_type_hints(table), {}
    for declared in fields(table):
        if Setting in declared.metadata:
            hint = hints[declared.name]
            hint = get_args(hint)[0] if get_origin(hint) is UnionType else hint
            key = replace(declared.metadata[Setting], kind=get_origin(hint) or hint)
            keys[declared.name] = replace(key, choices=tuple(hint)) if issubclass(key.kind, StrEnum) else key
    return keys


def check_settings(settings: Any) -> None:
    """For the `__post_init__` of settings that are also made without a file. Raises SourceError."""
    for name, key in settings_of(settings.__class__).items():
        if (value := getattr(settings, name)) is not None:
            try:
                object.__setattr__(settings, name, key.checked(name, value))
            except ValueError as error:
                raise SourceError(str(error)) from None


def listed(value: object) -> object:
    """A `tidy` that lets one text stand for a list of one."""
    return [value] if isinstance(value, str) else value


def invisible_in(text: str) -> str | None:
    """Names the first character that cannot be seen, such as comes with a paste from a web page."""
    for letter in "" if text.isprintable() else text:
        if not letter.isprintable():
            return f"an invisible character, U+{ord(letter):04X} ({unicodedata.name(letter, 'control code').lower()})"
    return None


def one_of(choices: Collection[object]) -> str:
    return " or ".join(map(str, choices)) if len(choices) < 3 else f"one of {', '.join(map(str, choices))}"
