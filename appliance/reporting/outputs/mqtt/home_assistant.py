"""The discovery messages that make each line a device in Home Assistant."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable

from appliance.reporting.outputs.mqtt.topics import availability_topic, event_topic

DIAGNOSTIC = {"entity_category": "diagnostic"}
COUNTER = {**DIAGNOSTIC, "state_class": "total_increasing"}
# An event may come twice, so an entity remembers the start of each id that it has had, even over a restart. Entities
# get events before automations start, so the Alert also keeps its last few, with the time of their arrival.
NEW_EVENT = """
    {% set had = this.attributes if this is defined else {} %}
    {% set seen, id = had.get('seen', ''), value_json.id[:8] ~ ' ' %}
    {% if id not in seen %}
        {% set event = dict(value_json, event_type=value_json.type, seen=(seen ~ id)[-1800:]) %}
        {% if value_json.type == 'alert' %}
            {% set words = value_json.get('heard') or value_json.get('phrases', []) %}
            {% set brief = dict(value_json, phrases=words[:6], heard=[], arrived=now().timestamp()) %}
            {% set event = dict(event, recent=had.get('recent', [])[-9:] + [brief]) %}
        {% endif %}
        {{ event | tojson }}
    {% endif %}
""".strip()
CALLER = (
    "{% if value_json.type in ('call_start', 'caller_id') %}"
    "{{ (value_json.get('caller') or value_json.get('number') or value_json.get('name') or 'None')[:255] }}"
    "{% else %}{{ this.state if this.state not in ('unknown', 'unavailable') else 'None' }}{% endif %}"
)
EVENT_ENTITIES = {"phrase": "mdi:phone-in-talk", "alert": "mdi:phone-alert"}
# By key: the platform, the type of event that feeds it, and its options. Home Assistant drops event types that
# were not announced, so each entity has one, and the phrase or the list is an attribute.
ENTITIES: dict[str, tuple[str, str, dict[str, object]]] = {
    **{
        name: ("event", name, {"name": name.title(), "icon": icon, "event_types": [name], "value_template": NEW_EVENT})
        for name, icon in EVENT_ENTITIES.items()
    },
    "caller": ("sensor", "+", {"name": "Caller", "icon": "mdi:phone-incoming", "value_template": CALLER}),
    "problem": (
        "binary_sensor",
        "status",
        {
            **DIAGNOSTIC,
            "name": "Problem",
            "device_class": "problem",
            "value_template": "{{ 'ON' if value_json.faults else 'OFF' }}",
            "json_attributes_template": "{{ {'faults': value_json.faults} | tojson }}",
        },
    ),
    "late": ("sensor", "status", {**COUNTER, "name": "Late frames", "value_template": "{{ value_json.late_frames }}"}),
    "lost": ("sensor", "status", {**COUNTER, "name": "Lost frames", "value_template": "{{ value_json.lost_frames }}"}),
}


def birth_topic(prefix: str) -> str:
    """Home Assistant says `online` here when it starts."""
    return f"{prefix}/status"


def own_announcements(prefix: str, box: str) -> str:
    """The filter that matches whatever this box has announced."""
    return f"{prefix}/+/{_node(box)}/+/config"


def announcements(prefix: str, box: str, lines: Iterable[str]) -> dict[str, str]:
    """Payloads by topic."""
    messages = {}
    for line in lines:
        device_id = f"{_node(box)}_{_identifier(line)}"
        device = {"identifiers": [device_id], "name": f"{box} {line}", "manufacturer": "tipring", "model": "Phone line"}
        for key, (platform, event_type, options) in ENTITIES.items():
            topic = event_topic(box, line, event_type)
            config = {
                **options,
                "unique_id": f"{device_id}_{key}",
                "state_topic": topic,
                "availability_topic": availability_topic(box),
                "qos": 1,
                "device": device,
                "origin": {"name": "tipring"},
            }
            if "json_attributes_template" in options:
                config["json_attributes_topic"] = topic
            messages[f"{prefix}/{platform}/{_node(box)}/{_identifier(line)}_{key}/config"] = json.dumps(config)
    return messages


def _node(box: str) -> str:
    return f"tipring_{_identifier(box)}"


def _identifier(name: str) -> str:
    """Only the characters that an id may hold, and never the same for two names."""
    return re.sub(r"[^A-Za-z0-9]", lambda found: f"-{ord(found[0]):x}-", name)
