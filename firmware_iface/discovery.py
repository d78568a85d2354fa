"""Finds the sound cards and modems of this box, and names them by USB port so that twins never swap."""

import re
from dataclasses import dataclass
from os.path import realpath
from pathlib import Path

from firmware_iface.errors import SourceError

USB = "usb:"  # begins the name of a device by its socket
_ROOT = Path("/")
_USB_PORT = re.compile(r"\d+-[\d.]+")


@dataclass(frozen=True, slots=True)
class Device:
    source: str
    """Ready for a line's `source`."""
    description: str
    node: Path
    """The file under /dev that the daemon must be allowed to open."""


def find_sound_cards(root: Path = _ROOT) -> list[Device]:
    """Every capture device; nothing is opened."""
    devices = []
    for pcm in sorted(root.glob("sys/class/sound/pcmC*D*c")):
        number, device = re.findall(r"\d+", pcm.name)
        card = pcm.with_name(f"card{number}")
        if usb := _usb_device(card):
            name = USB + _socket(usb) + (f",{device}" if device != "0" else "")
        else:
            name = f"hw:CARD={_attribute(card, 'id')},DEV={device}"
        devices.append(Device(f"alsa:{name}", _product(usb) or _attribute(card, "id"), root / "dev/snd" / pcm.name))
    return devices


def find_modems(root: Path = _ROOT) -> list[Device]:
    """The USB serial ports of the class that modems use. Nothing is sent to them, so some may be no modem."""
    devices = []
    for tty in sorted(root.glob("sys/class/tty/ttyACM*")):
        node, usb = root / "dev" / tty.name, _usb_device(tty)
        is_first = usb and _modem_port(_socket(usb), root) == node  # a mobile module has several
        name = USB + _socket(usb) if usb and is_first else node
        devices.append(Device(f"modem:{name}", _product(usb) or tty.name, node))
    return devices


def resolve_modem_name(name: str, root: Path = _ROOT) -> str:
    """Turns usb:PORT into the serial port that is there now."""
    return str(_modem_port(name.removeprefix(USB), root)) if name.startswith(USB) else name


def same_device(source: str, other: str) -> bool:
    """Whether two sources are the same, perhaps under different names."""
    try:
        return source == other or _resolved(source) == _resolved(other)
    except SourceError:
        return False


def _resolved(source: str) -> tuple[str, str]:
    kind, _, address = source.partition(":")
    return kind, resolve_alsa_name(address) if kind == "alsa" else realpath(resolve_modem_name(address))


def _modem_port(port: str, root: Path) -> Path:
    for tty in sorted(root.glob("sys/class/tty/ttyACM*"), key=Path.resolve):
        if _is_in(port, tty):
            return root / "dev" / tty.name
    raise SourceError(f"no modem is plugged into USB port {port}")


def resolve_alsa_name(name: str, root: Path = _ROOT) -> str:
    """Turns usb:PORT[,DEVICE] or a link under /dev/snd into ALSA's name for the card that is there now."""
    if name.startswith(USB):
        port, _, device = name.removeprefix(USB).partition(",")
        for card in root.glob("sys/class/sound/card*"):
            if _is_in(port, card):
                return f"hw:{card.name.removeprefix('card')},{device or 0}"
        raise SourceError(f"no sound card is plugged into USB port {port}")
    if name.startswith("/"):
        if control := re.fullmatch(r"controlC(\d+)", (root / name[1:]).resolve().name):
            return f"hw:{control[1]},0"
        raise SourceError(f"no sound card is at {name}")
    return name


def _is_in(port: str, entry: Path) -> bool:
    """The port may also have the kernel's name, such as 1-1.2."""
    usb = _usb_device(entry)
    return usb is not None and port in (_socket(usb), usb.name)


def _socket(usb: Path) -> str:
    """The path through the hubs, and the controller's address: buses are numbered in the order in which they start."""
    root_hub = next(parent for parent in usb.parents if re.fullmatch(r"usb\d+", parent.name))
    controller = next(parent for parent in root_hub.parents if not parent.name.endswith(".auto"))
    return f"{usb.name.partition('-')[2]}@{controller.name}"


def _usb_device(entry: Path) -> Path | None:
    return next((parent for parent in entry.resolve().parents if _USB_PORT.fullmatch(parent.name)), None)


def _product(usb: Path | None) -> str:
    return f"{_attribute(usb, 'manufacturer')} {_attribute(usb, 'product')}".strip() if usb else ""


def _attribute(directory: Path, name: str) -> str:
    try:
        return "".join(filter(str.isprintable, (directory / name).read_text(errors="replace"))).strip()
    except OSError:
        return ""
