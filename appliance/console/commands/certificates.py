"""Secrets that are typed or pasted: the broker's certificates, and the console's password."""

from __future__ import annotations

from appliance.console.command import Ask, Group, Pause, Steps
from appliance.console.commands.settings import show_change
from appliance.control.certificates import check_certificate_wanted, set_certificate
from appliance.control.operation import Control
from appliance.control.settings import set_setting
from appliance.errors import UserError

GROUP = Group("Security")
MAX_PASTED_LINES = 2000
TICKS_BETWEEN_BLOCKS = 5


@GROUP.command("certificate KIND", "paste in a certificate or key for the broker", "certificate ca")
def certificate(control: Control, kind: str) -> Steps:
    """KIND is ca for the authority that vouches for the broker, client for this box's certificate, or key for that
    certificate's key. Paste it in PEM form, from its BEGIN line to its END line. Set an mqtts:// URL first."""
    check_certificate_wanted(control, kind.lower())
    yield "Paste it now, or press Ctrl-C."
    lines: list[str] = []
    more = True
    while more:
        line = (yield Ask("", secret=True)).strip()
        if len(lines) > MAX_PASTED_LINES:
            raise UserError(f"that is more than the limit of {MAX_PASTED_LINES} lines")
        if line.startswith("-----BEGIN") or (line and lines):
            lines.append(line)
        if line.startswith("-----END"):
            for _ in range(TICKS_BETWEEN_BLOCKS):
                more = (yield Pause()).lstrip().startswith("-----")  # the next of a chain
    yield from show_change(set_certificate(control, kind.lower(), "\n".join(lines) + "\n"))


@GROUP.command("password", "set the password of the console on the serial port")
def password(control: Control) -> Steps:
    """Only a hash is stored. To do without a password, type unset console.password."""
    typed = yield Ask("New password: ", secret=True)
    if typed != (yield Ask("Again: ", secret=True)):
        raise UserError("the two differ; nothing has changed")
    yield from show_change(set_setting(control, "console.password", typed))
