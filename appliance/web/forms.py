"""The fields of a form or of an address."""

from __future__ import annotations

from collections.abc import Iterable

from aiohttp.web import FileField

from appliance.control.typed_numbers import read_decimal, read_whole
from appliance.errors import UserError


class Form:
    def __init__(self, fields: Iterable[tuple[str, object]]) -> None:
        self._fields = list(fields)

    def texts(self, name: str) -> list[str]:
        values = (value for key, value in self._fields if key == name and isinstance(value, str))
        return [value.encode(errors="replace").decode() for value in values]

    def text(self, name: str) -> str:
        return next(iter(self.texts(name)), "")

    def required(self, name: str) -> str:
        if not (text := self.text(name).strip()):
            raise UserError("a field was left empty")
        return text

    def whole(self, name: str) -> int:
        if (number := read_whole(self.text(name))) is None:
            raise UserError("there is nothing at this address")
        return number

    def number(self, name: str) -> float | None:
        """None where it is left empty."""
        if not (text := self.text(name).strip()):
            return None
        if (number := read_decimal(text)) is None:
            raise UserError(f"the {name} must be a number")
        return number

    def file(self, name: str) -> bytes:
        for key, value in self._fields:
            if key == name and isinstance(value, FileField):
                with value.file:
                    return value.file.read()
        raise UserError("choose a file first")
