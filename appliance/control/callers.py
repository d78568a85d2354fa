"""Known, blocked and remembered callers."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, NamedTuple

from appliance.callers.numbers import read_number
from appliance.control.operation import Control, operation
from appliance.errors import UserError
from appliance.service.config.dotted_keys import DottedKey

if TYPE_CHECKING:
    from appliance.service.config.document import Document

Kind = Literal["known", "blocked"]
KINDS: tuple[Kind, ...] = ("known", "blocked")


class AllCallers(NamedTuple):
    known: list[str]  # as they were typed, without those from files
    blocked: list[str]
    remembered: list[str]
    imported: dict[str, int]  # how many numbers each file holds


class ChangedCaller(NamedTuple):
    number: str
    standing: str | None  # now; a file may still hold a number that was removed


@operation
def list_callers(control: Control) -> AllCallers:
    known, blocked = (control.running.written.texts(_key(kind)) for kind in KINDS)
    return AllCallers(known, blocked, control.remembered.numbers(), dict(control.config.callers.imported))


@operation
def find_caller(control: Control, number: str) -> ChangedCaller | None:
    """None for what is no number."""
    return _changed(control, number) if read_number(number, control.config.country) else None


@operation
def add_caller(control: Control, kind: Kind, number: str) -> ChangedCaller:
    """It leaves the other kind."""
    from appliance.service.config.document import append_to_list

    number = _checked(control, number)
    with control.editing() as document:
        _take_out(control, document, number)
        append_to_list(control.running.written.table_to_edit(document, _key(kind)), kind, number)
    return _changed(control, number)


@operation
def remove_caller(control: Control, number: str) -> ChangedCaller:
    """From the known, the blocked and the remembered."""
    number = _checked(control, number)
    with control.editing() as document:
        was_typed = _take_out(control, document, number)
    if control.remembered.forget(number, control.config.country):
        try:
            control.remembered.save()
        except OSError as error:
            raise UserError(f"cannot write {control.remembered.path}: {error.strerror}") from error
    elif not was_typed:
        in_file = _changed(control, number).standing
        raise UserError(
            f"{number} is {in_file} through a file or another entry" if in_file else f"{number} is not listed"
        )
    return _changed(control, number)


def _checked(control: Control, number: str) -> str:
    if not read_number(number := " ".join(number.split()), control.config.country):
        raise UserError("that is not a telephone number; write it as you would dial it, or with + and its country")
    return number


def _take_out(control: Control, document: Document, number: str) -> bool:
    """Returns whether it was there."""
    from appliance.service.config.document import list_to_edit

    country, written, found = control.config.country, control.running.written, False
    wanted = read_number(number, country)
    for kind in KINDS:
        places = [at for at, text in enumerate(written.texts(_key(kind))) if read_number(text, country) == wanted]
        for at in reversed(places):
            del list_to_edit(written.table_to_edit(document, _key(kind)), kind)[at]
            found = True
    return found


def _changed(control: Control, number: str) -> ChangedCaller:
    book = control.config.callers.book(control.config.country)
    return ChangedCaller(number, book.standing(number) if book else None)


def _key(kind: Kind) -> DottedKey:
    return DottedKey("callers", None, kind)
