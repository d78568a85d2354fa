"""The console's commands over MQTT. Nothing more is imported until the config allows them."""

from __future__ import annotations

import threading

from appliance.control.following import Follower
from appliance.control.operation import Control
from appliance.reporting.outputs.mqtt import MqttSettings
from appliance.service.config import Config


def mqtt_commands(control: Control) -> Follower:
    return Follower(control, "commands", _version, _serve)


def _version(config: Config) -> object:
    mqtt = config.reporting.output(MqttSettings)
    return mqtt.version(config.reporting) if mqtt and mqtt.commands else None


def _serve(control: Control, config: Config, stop: threading.Event) -> None:
    from appliance.console.remote.listener import listen

    if mqtt := config.reporting.output(MqttSettings):
        listen(control, mqtt, config.box.name, stop)
