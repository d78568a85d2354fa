"""The [serial] table."""

from __future__ import annotations

from dataclasses import dataclass

from appliance.reporting.output import Output, OutputContext
from appliance.reporting.serial_link import open_port
from appliance.reporting.settings import BAUDS, DEFAULT_BAUD, OutputSettings
from firmware_iface.setting import setting


@dataclass(frozen=True)
class SerialSettings(OutputSettings, table="serial"):
    """8 data bits, no parity, one stop bit, no flow control."""

    port: str = setting("The port for events.")
    baud: int = setting("Bits a second.", DEFAULT_BAUD, range=BAUDS)

    def target(self, name: str) -> str:
        return f"serial port {self.port}"

    def make_output(self, context: OutputContext) -> Output:
        from appliance.reporting.outputs.serial.output import SerialOutput

        return SerialOutput(self, context)

    def probe(self) -> str:
        open_port(self.port, self.baud).close()
        return f"it opens at {self.baud} baud"
