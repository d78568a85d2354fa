"""The network, the clock and restarting."""

from __future__ import annotations

from collections.abc import Generator

from appliance.console.command import Ask, Data, Group, Steps
from appliance.console.commands.live import result_of
from appliance.control import box
from appliance.control.operation import Control
from appliance.errors import UserError

GROUP = Group("Box")


@GROUP.command("network", "show the addresses")
def network(control: Control) -> Steps:
    yield from _show(box.ask_helper(control, "network"))


@GROUP.command(
    "network set LINK ADDRESS [GATEWAY] [DNS]",
    "fix an address, or use dhcp",
    "network set wired 192.168.1.50/24 192.168.1.1",
    "network set wifi dhcp",
)
def set_address(control: Control, *arguments: str) -> Steps:
    """LINK is wired or wifi. DNS is one or more name servers; without it, the gateway is asked."""
    yield from _show(box.ask_helper(control, "network set", *arguments))


@GROUP.command("wifi", "show the Wi-Fi network")
def wifi(control: Control) -> Steps:
    yield from _show(box.ask_helper(control, "wifi"))


@GROUP.command("wifi join COUNTRY NAME", "join a Wi-Fi network", "wifi join US Front Office")
def join_wifi(control: Control, country: str, name: str) -> Steps:
    """Asks for the WPA2 password; just press Enter for an open network. The country decides the legal channels."""
    password = yield Ask("Wi-Fi password: ", secret=True)
    yield from _show(box.ask_helper(control, "wifi join", country, name, password))


@GROUP.command("wifi off", "leave the Wi-Fi network, and forget it")
def leave_wifi(control: Control) -> Steps:
    yield from _show(box.ask_helper(control, "wifi off"))


@GROUP.command("time", "show the time, and where it comes from")
def show_time(control: Control) -> Steps:
    yield Data(now := box.box_time(control))
    by_hand = "not set: type help time" if now.uncertain else "set by hand"
    yield f"{now.time.astimezone():%Y-%m-%d %H:%M:%S %Z}, {f'from {now.source}' if now.source else by_hand}"


@GROUP.command("time set TIME", "set the clock", "time set 2027-03-31 14:05", "time set 2027-03-31 10:05 -04:00")
def set_time(control: Control, text: str) -> Steps:
    """In UTC, unless an offset follows. A Pi's clock stops while it is off, so prefer a time server."""
    yield from _show(box.ask_helper(control, "time set", text))


@GROUP.command("time server HOST", "choose the time server", "time server 192.168.1.1", "time server default")
def set_time_server(control: Control, host: str) -> Steps:
    """The default is the server that DHCP names, or else Debian's."""
    yield from _show(box.ask_helper(control, "time server", host))


@GROUP.command("reboot [force]", "restart the box")
def reboot(control: Control, force: str = "") -> Steps:
    if force.lower() not in ("", "force"):
        raise UserError("type reboot, or reboot force")
    yield from _show(box.reboot(control, force=bool(force)))


def _show(request: Generator[None, None, box.HelperAnswer]) -> Steps:
    answer = yield from result_of(request)
    yield Data(answer)
    yield from answer.text
