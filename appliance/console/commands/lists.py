"""Lists, which weigh phrases and raise alerts."""

from __future__ import annotations

from collections.abc import Iterator

from appliance.console.command import Data, Group, Steps
from appliance.control import lists
from appliance.control.operation import Control
from appliance.errors import UserError

GROUP = Group("Lists")


@GROUP.command("list use LINE LIST", "listen for a list, such as scam", "list use home scam")
def use(control: Control, line: str, name: str) -> Steps:
    """The lists scam and cancellation are built in. No alert does not mean that a call is safe."""
    yield from _changed(lists.use_list(control, line, name))


@GROUP.command("list drop LINE LIST", "stop listening for a list", "list drop home scam")
def drop(control: Control, line: str, name: str) -> Steps:
    yield from _changed(lists.use_list(control, line, name, used=False))


@GROUP.command("list add LIST TEXT", "add a phrase to a list, or make a list", "list add orders (buy|order) more")
def add(control: Control, name: str, text: str) -> Steps:
    """A list alerts once it has a level: set list.NAME.alert 2 needs two of its phrases in one call."""
    yield from _changed(lists.add_to_list(control, name, text))


@GROUP.command("list weigh LIST WEIGHT TEXT", "give a phrase a weight", "list weigh scam 4 gold coins")
def weigh(control: Control, name: str, weight: str, text: str) -> Steps:
    """A weight below 0 speaks against an alert."""
    try:
        number = float(weight.replace(",", "."))
    except ValueError:
        raise UserError("the weight is a number, as in: list weigh scam 4 gold coins") from None
    yield from _changed(lists.add_to_list(control, name, text, number))


@GROUP.command("list except LIST TEXT", "cancel the hits that a phrase overlaps", "list except orders don't order")
def add_exception(control: Control, name: str, text: str) -> Steps:
    yield from _changed(lists.add_exception(control, name, text))


@GROUP.command("list remove LIST TEXT", "take a phrase or an exception out", "list remove orders don't order")
def remove(control: Control, name: str, text: str) -> Steps:
    yield from _changed(lists.remove_from_list(control, name, text))


@GROUP.command("list show [LIST]", "show the lists, or what one holds", "list show", "list show scam")
def show(control: Control, name: str = "") -> Steps:
    if not name:
        yield Data(found := lists.list_lists(control))
        yield from map(_about, found.lists)
        return
    yield Data(contents := lists.show_list(control, name))
    yield _about(contents.about)
    yield from _entries(contents)
    yield from (f"  except {text}" for text in contents.exceptions)


@GROUP.command("list check LIST", "show pronunciations and warnings", "list check orders")
def check(control: Control, name: str) -> Steps:
    yield Data(review := lists.check_list(control, name))
    yield from review.lines()


def _changed(change: lists.ChangedList) -> Steps:
    yield Data(change)
    if change.review:
        phrase, *details = change.review.lines()
        yield phrase if change.weight is None else f"{phrase} weighs {change.weight:g}"
        yield from details
    yield _about(change.about)


def _about(about: lists.ListSummary) -> str:
    used = f"on {', '.join(about.lines)}" if about.lines else f"on no line; see list use LINE {about.name}"
    return f"List {about.name}: {about.summary}; {used}"


def _entries(contents: lists.ListContents) -> Iterator[str]:
    weighted, sign = any(entry.weight != 1 for entry in contents.entries), None
    for entry in contents.entries:
        if entry.sign != sign:
            yield f"{(sign := entry.sign) or 'others'}:"
        yield f"  {entry.weight:4g}  {entry.text}" if weighted else f"  {entry.text}"
