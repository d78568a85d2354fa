"""Secrets that are typed or pasted: the broker's certificates, and the passwords."""

from __future__ import annotations

from appliance.console.command import Ask, Data, Group, Pause, Steps
from appliance.console.commands.settings import show_change
from appliance.control.certificates import check_certificate_wanted, set_certificate
from appliance.control.operation import Control
from appliance.control.settings import set_setting
from appliance.control.web_access import web_access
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
    yield from _new_password(control, "console.password")


@GROUP.command("web password", "set the password of the web page, and turn it on")
def web_password(control: Control) -> Steps:
    """Only a hash is stored. Everybody is logged out. To turn the page off, type unset web."""
    yield from _new_password(control, "web.password")


@GROUP.command("web", "show the web page's address")
def web(control: Control) -> Steps:
    """To reach it from other devices, type set web.address 0.0.0.0"""
    yield Data(access := web_access(control))
    yield access.url + "  (it needs a password: type web password)" * (not access.has_password)
    if access.fingerprint:
        yield "A browser warns of its certificate once. Go on if the SHA-256 fingerprint is"
        yield from (f"  {access.fingerprint[start : start + 47]}" for start in (0, 48))


def _new_password(control: Control, key: str) -> Steps:
    typed = yield Ask("New password: ", secret=True)
    if typed != (yield Ask("Again: ", secret=True)):
        raise UserError("the two differ; nothing has changed")
    yield from show_change(set_setting(control, key, typed))
