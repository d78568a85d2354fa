"""What each form does. An action calls operations, and says in a sentence what came of it."""

from __future__ import annotations

import time
from collections.abc import Callable

from appliance.control import callers, health, history, lists, phrases, receivers, settings, thresholds
from appliance.control.backups import restore_backup
from appliance.control.operation import Control, Waiting
from appliance.errors import UserError
from appliance.speech.phrase_review import Review
from appliance.web.forms import Form

Action = Callable[[Control, Form], str]
ACTIONS: dict[str, Action] = {}


def _action(path: str) -> Callable[[Action], Action]:
    return lambda action: ACTIONS.setdefault(path, action)


def _edit(path: str) -> Callable[[Action], Action]:
    """An action that changes the config, and then saves it: nobody on a phone would know to."""

    def add(change: Action) -> Action:
        def change_and_save(control: Control, form: Form) -> str:
            outcome = change(control, form)
            try:
                settings.save(control)
            except UserError as error:
                raise UserError(f"the change is in force, but a restart would undo it: {error}") from error
            return outcome

        return _action(path)(change_and_save)

    return add


@_action("/mark")
def mark(control: Control, form: Form) -> str:
    moment = history.mark(control, form.whole("number"), form.text("wrong") == "yes")
    return "Marked as wrong." if moment.wrong else "The mark is taken back."


@_edit("/phrases/add")
def add_phrase(control: Control, form: Form) -> str:
    added = phrases.add_phrase(control, form.required("line"), form.required("text"))
    return f"Added “{added.phrase}”.{_warnings(added.review)}" if added.lines else f"“{added.phrase}” is there already."


@_edit("/phrases/remove")
def remove_phrase(control: Control, form: Form) -> str:
    removed = phrases.remove_phrase(control, form.required("line"), form.required("phrase"))
    return f"Removed “{removed.phrase}”." + "".join(f" It is still in the list {name}." for name in removed.lists)


@_edit("/threshold")
def set_threshold(control: Control, form: Form) -> str:
    thresholds.set_threshold(control, phrase := form.required("phrase"), threshold := form.number("threshold"))
    return f"“{phrase}” now has {'no threshold of its own' if threshold is None else f'the threshold {threshold}'}."


@_edit("/lists/use")
def use_list(control: Control, form: Form) -> str:
    line, name, used = form.required("line"), form.required("name"), form.text("used") == "yes"
    lists.use_list(control, line, name, used)
    return f"The list {name} is {'on' if used else 'off'} for {line}."


@_edit("/lists/add")
def add_to_list(control: Control, form: Form) -> str:
    name, text = form.required("name"), form.required("text")
    if form.text("exception"):
        changed = lists.add_exception(control, name, text)
    else:
        changed = lists.add_to_list(control, name, text, form.number("weight"))
    return f"Added “{text}” to {name}.{_warnings(changed.review)}"


@_edit("/lists/remove")
def remove_from_list(control: Control, form: Form) -> str:
    lists.remove_from_list(control, name := form.required("name"), phrase := form.required("phrase"))
    return f"Removed “{phrase}” from {name}."


@_edit("/lists/alert")
def set_alert(control: Control, form: Form) -> str:
    changed = lists.set_alert(control, form.required("name"), form.number("alert"))
    return f"{changed.about.name}: {changed.about.summary}."


@_edit("/callers/add")
def add_caller(control: Control, form: Form) -> str:
    kind: callers.Kind = "blocked" if form.text("kind") == "blocked" else "known"
    number, standing = callers.add_caller(control, kind, form.required("text"))
    return f"{number} is now {kind}." if standing == kind else _still(number, standing)


@_edit("/callers/remove")
def remove_caller(control: Control, form: Form) -> str:
    number, standing = callers.remove_caller(control, form.required("number"))
    return _still(number, standing) if standing else f"Removed {number}."


@_edit("/receivers/add")
def add_receiver(control: Control, form: Form) -> str:
    receivers.add_receiver(control, form.required("kind"), form.required("url"))
    return "Added. Send a test to see that it works."


@_edit("/receivers/events")
def choose_events(control: Control, form: Form) -> str:
    receivers.choose_events(control, form.required("receiver"), form.texts("events"))
    return "Saved."


@_edit("/receivers/remove")
def remove_receiver(control: Control, form: Form) -> str:
    receivers.remove_receiver(control, form.required("receiver"))
    return "Removed."


@_edit("/settings")
def set_box(control: Control, form: Form) -> str:
    if zone := form.text("timezone").strip():
        settings.set_setting(control, "timezone", zone)
    else:
        settings.unset_setting(control, "timezone")
    settings.set_setting(control, "clips.enabled", bool(form.text("clips")))
    return "Saved."


@_action("/test")
def send_test(control: Control, _: Form) -> str:
    for _step in (test := Waiting(health.send_test(control))):
        time.sleep(0.1)
    delivery = test.result
    outputs = [output for output in delivery.outputs if output.name not in ("json", "text")]
    if not delivery.delivered:
        stuck = (
            f"{each.target}: {each.problem or 'still waiting'}" for each in outputs if each.problem or each.waiting
        )
        raise UserError(f"the test did not get through. {'; '.join(stuck)}")
    if not outputs:
        raise UserError("there is nobody to send a test to; add a notification first")
    return f"The test was sent: {', '.join(output.target for output in outputs)}."


@_action("/restore")
def restore(control: Control, form: Form) -> str:
    restored = restore_backup(control, form.file("backup").decode(errors="replace"))
    return f"Restored the backup of {restored.made_on}."


def _still(number: str, standing: str | None) -> str:
    return f"{number} is still {standing}, through a file or another entry."


def _warnings(review: Review | None) -> str:
    return "".join(f" Note: {warning}." for warning in review.warnings) if review else ""
