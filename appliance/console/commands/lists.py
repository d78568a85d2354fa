"""Lists, which weigh phrases and raise alerts."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from appliance.console.command import Data, Group, Steps, quoted
from appliance.control import lists
from appliance.control.operation import Control
from appliance.control.own_phrases import MOST_SHOWN
from appliance.control.typed_numbers import read_decimal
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
    if (number := read_decimal(weight)) is None:
        raise UserError("the weight is a number, as in: list weigh scam 4 gold coins")
    yield from _changed(lists.add_to_list(control, name, text, number))


@GROUP.command("list except LIST TEXT", "cancel the hits that a phrase overlaps", "list except orders don't order")
def add_exception(control: Control, name: str, text: str) -> Steps:
    yield from _changed(lists.add_exception(control, name, text))


@GROUP.command("list remove LIST TEXT", "take a phrase or an exception out", "list remove orders don't order")
def remove(control: Control, name: str, text: str) -> Steps:
    yield from _changed(lists.remove_from_list(control, name, text))


@GROUP.command("list show [LIST]", "show the lists, or what one holds", "list show", "list show scam")
def show(control: Control, name: str = "") -> Steps:
    """Of a long list, it shows the signs, and what you have added to a built-in one."""
    if not name:
        yield Data(found := lists.list_lists(control))
        yield from map(_about, found.lists)
        return
    yield Data(contents := lists.show_list(control, name))
    yield _about(contents.about)
    if len(contents.entries) <= MOST_SHOWN:
        yield from _entries(contents)
        return
    if any(signs := Counter(entry.sign for entry in contents.entries)):
        yield from (f"  {count:5}  {sign or 'others'}" for sign, count in signs.items())
    if (own := lists.show_own_part(control, name)) and (own.entries or own.exceptions):
        yield "Of your own:"
        yield from _first_entries(own)
    typed = quoted(name)
    yield f"To look phrases up: list find {typed} TEXT. For all: list find {typed} *"


@GROUP.command("list find LIST TEXT", "look phrases up in a list", "list find scam gift card", "list find scam secrecy")
def find(control: Control, name: str, text: str) -> Steps:
    """It shows the phrases that hold each of the words, or else those of such a sign. With * it shows all."""
    yield Data(found := lists.show_list(control, name, "" if text == "*" else text))
    yield from _entries(found) if text == "*" else _first_entries(found)
    if not (found.entries or found.exceptions):
        yield f"Nothing in {name} fits."


@GROUP.command("list check LIST", "show pronunciations and warnings", "list check orders")
def check(control: Control, name: str) -> Steps:
    """It leaves out built-in phrases, and in a long list those with no warning. For any one, type phrase check TEXT."""
    yield Data(review := lists.check_list(control, name))
    if len(review.phrases) <= MOST_SHOWN:
        yield from review.lines()
        return
    doubtful = [each for each in review.phrases if each.warnings]
    yield from review._replace(phrases=doubtful[:MOST_SHOWN]).lines()
    cut = f", and the first {MOST_SHOWN} are shown" if len(doubtful) > MOST_SHOWN else ""
    yield f"{len(doubtful)} of the phrases have a warning{cut}. For any other: phrase check TEXT"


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


def _first_entries(contents: lists.ListContents) -> Iterator[str]:
    entries, exceptions = contents.entries[:MOST_SHOWN], contents.exceptions[:MOST_SHOWN]
    yield from _entries(contents._replace(entries=entries, exceptions=exceptions))
    if more := len(contents.entries) - len(entries) + len(contents.exceptions) - len(exceptions):
        yield f"{more} more fit; add words to list find {quoted(contents.about.name)} TEXT"


def _entries(contents: lists.ListContents) -> Iterator[str]:
    sign = None
    for entry in contents.entries:
        if entry.sign != sign:
            yield f"{(sign := entry.sign) or 'others'}:"
        yield f"  {entry.weight:4g}  {entry.text}" if contents.weighted else f"  {entry.text}"
    yield from (f"  except {text}" for text in contents.exceptions)
