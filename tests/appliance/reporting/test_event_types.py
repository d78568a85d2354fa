import re
from dataclasses import fields
from pathlib import Path

from appliance.reporting.event_types import EVENT_TYPES, CallerIdEvent, CallFacts, PhraseEvent

MANUAL = (Path(__file__).parents[3] / "docs/events.md").read_text()


def rows(heading):
    table = MANUAL.partition(heading)[2].partition("\n\n")[0]
    return [[re.findall(r"`(\w+)`", cell) for cell in row.split("|")[1:3]] for row in table.strip().splitlines()[1:]]


def names(declared):
    return {field.name for field in fields(declared)}


def test_the_manual_has_every_type_with_just_its_fields():
    documented = {name: set(more) for (name,), more in rows("| `type` | More fields |")}
    assert documented == {name: names(declared) for name, declared in EVENT_TYPES.items()}


def test_the_manual_has_every_fact_of_a_call():
    assert names(CallFacts) <= {name for listed, _ in rows("| Field | Meaning |") for name in listed}


def test_no_type_hides_a_field_that_all_events_have():
    common = names(CallFacts) | {"id", "type", "time", "line", "seq", "time_uncertain"}
    assert [name for name, declared in EVENT_TYPES.items() if names(declared) & common] == []


def test_only_fields_at_their_default_are_left_out(start):
    reporter = start()
    reporter.emit("desk", PhraseEvent("operator", 0.0, 0, 1), CallFacts(call="7"))
    reporter.emit("desk", CallerIdEvent(None, None, "private"))
    reporter.flush(60)
    assert [event.fields for event in reporter.history(2)] == [
        {"call": "7", "phrase": "operator", "confidence": 0.0, "start": 0, "end": 1},
        {"number": None, "name": None, "withheld": "private"},
    ]
