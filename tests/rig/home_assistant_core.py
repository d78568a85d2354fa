"""Runs Home Assistant's core with only MQTT and automations, in its own Python: FOLDER BROKER_PORT.

It prints each notification and each change of state as a line of JSON. A line on standard input lets it finish
starting, and the end of the input stops it.
"""

import asyncio
import json
import logging
import sys

from homeassistant import auth, bootstrap, config_entries, core, loader
from homeassistant.setup import async_setup_component

ENTITIES = ["event.box_desk_alert", "event.box_desk_phrase"]
INPUTS = {"lines": ENTITIES, "phrases": ["Operator"], "notify_action": "notify.phone"}
CONFIG = {
    "http": {"server_host": "127.0.0.1"},
    "automation": [{"id": "tipring", "use_blueprint": {"path": "tipring.yaml", "input": INPUTS}}],
}


def show(**fields):
    print(json.dumps(fields), flush=True)


@core.callback
def show_state(event):
    if state := event.data["new_state"]:
        show(entity=state.entity_id, state=state.state)


async def main(folder, port):
    hass = core.HomeAssistant(folder)
    hass.config.skip_pip = True
    loader.async_setup(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, CONFIG)
    await bootstrap.async_load_base_functionality(hass)
    hass.auth = await auth.auth_manager_from_config(hass, [], [])
    hass.services.async_register("notify", "phone", core.callback(lambda call: show(**call.data)))
    hass.bus.async_listen("state_changed", show_state)
    for domain in ("homeassistant", "automation", "mqtt"):
        assert await async_setup_component(hass, domain, CONFIG), domain
    if not hass.config_entries.async_entries("mqtt"):
        source = {"source": "user", "unique_id": None, "discovery_keys": {}, "subentries_data": None}
        data = {"broker": "127.0.0.1", "port": int(port), "protocol": "5"}
        entry = config_entries.ConfigEntry(
            domain="mqtt", title="MQTT", data=data, options={}, version=2, minor_version=1, **source
        )
        await hass.config_entries.async_add(entry)
    await asyncio.to_thread(sys.stdin.readline)
    await hass.async_start()
    await asyncio.to_thread(sys.stdin.read)
    await hass.async_stop()


logging.basicConfig(level=logging.WARNING)
asyncio.run(main(*sys.argv[1:]))
