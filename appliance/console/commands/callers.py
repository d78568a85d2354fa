"""Who is trusted, and who is turned away."""

from __future__ import annotations

from appliance.console.command import Data, Group, Steps
from appliance.control import callers
from appliance.control.operation import Control

GROUP = Group("Callers")


@GROUP.command("caller add NUMBER", "know a caller, who is then not listened to", "caller add (202) 555-0123")
def add(control: Control, number: str) -> Steps:
    """For a phone's whole address book, set callers.known_files to its vCard or CSV export."""
    yield from _tell(callers.add_caller(control, "known", number), "known")


@GROUP.command("caller block NUMBER", "turn a caller away", "caller block +1 202 555 0199")
def block(control: Control, number: str) -> Steps:
    yield from _tell(callers.add_caller(control, "blocked", number), "blocked")


@GROUP.command("caller remove NUMBER", "treat a caller like any other", "caller remove 202 555 0123")
def remove(control: Control, number: str) -> Steps:
    yield from _tell(callers.remove_caller(control, number), None)


@GROUP.command("caller list", "show the known, blocked and remembered callers")
def list_callers(control: Control) -> Steps:
    yield Data(found := callers.list_callers(control))
    for kind, numbers in (("known", found.known), ("blocked", found.blocked), ("remembered", found.remembered)):
        yield f"{kind}:" + " none" * (not numbers)
        yield from (f"  {number}" for number in numbers)
    yield from (f"{count} more in {name}" for name, count in found.imported.items())


def _tell(changed: callers.ChangedCaller, wanted: str | None) -> Steps:
    yield Data(changed)
    if changed.standing == wanted:
        yield f"{changed.number} is now {wanted or 'like any other caller'}."
    else:
        yield f"{changed.number} is still {changed.standing}, through a file or another entry; see caller list."
