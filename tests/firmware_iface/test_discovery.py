import os

import pytest

from firmware_iface.discovery import find_modems, find_sound_cards, resolve_alsa_name, resolve_modem_name, same_device
from firmware_iface.errors import SourceError


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(os.path.relpath(target, path.parent))


def plug(root, port, kind, *entries, controller="1f00200000.usb"):
    """Lays a USB device out as the kernel does."""
    bus = port.partition("-")[0]
    device = root / f"sys/devices/platform/{controller}/xhci-hcd.{bus}.auto/usb{bus}/{bus}-1" / port
    for entry in entries:
        (directory := device / f"{port}:1.0" / kind / entry).mkdir(parents=True)
        link(root / "sys/class" / kind / directory.name, directory)
    (device / "product").write_text("USB \x1bDevice\n")


@pytest.mark.parametrize("numbers", [(0, 1), (1, 0)])
def test_twin_dongles_keep_their_names_whichever_is_found_first(tmp_path, numbers):
    for port, number in zip(("1-1.2", "1-1.3"), numbers, strict=True):
        plug(
            tmp_path, port, "sound", f"card{number}/", f"card{number}/pcmC{number}D0c", f"card{number}/pcmC{number}D0p"
        )
    found = {(card.source, card.description) for card in find_sound_cards(tmp_path)}
    assert found == {(f"alsa:usb:{port}@1f00200000.usb", "USB Device") for port in ("1.2", "1.3")}
    for name in ("usb:1.2@1f00200000.usb", "usb:1-1.2"):
        assert resolve_alsa_name(name, tmp_path) == f"hw:{numbers[0]},0"
    with pytest.raises(SourceError, match="USB port 1-1"):
        resolve_alsa_name("usb:1-1", tmp_path)


@pytest.mark.parametrize("buses", [(1, 3), (3, 1)])
def test_names_hold_whichever_controller_starts_first(tmp_path, buses):
    for bus, controller in zip(buses, ("left.usb", "right.usb"), strict=True):
        plug(tmp_path, f"{bus}-1.2", "sound", f"card{bus}/", controller=controller)
        plug(tmp_path, f"{bus}-1.4", "tty", f"ttyACM{bus}", controller=controller)
    assert {each.source for each in find_modems(tmp_path)} == {"modem:usb:1.4@left.usb", "modem:usb:1.4@right.usb"}
    assert resolve_alsa_name("usb:1.2@left.usb", tmp_path) == f"hw:{buses[0]},0"
    assert resolve_modem_name("usb:1.4@left.usb", tmp_path) == str(tmp_path / f"dev/ttyACM{buses[0]}")
    with pytest.raises(SourceError, match="no modem is plugged into USB port 1"):
        resolve_modem_name("usb:1.2@left.usb", tmp_path)


def test_udev_s_links_name_cards(tmp_path):
    link(tmp_path / "dev/snd/by-path/usb-0:1.2:1.0", tmp_path / "dev/snd/controlC3")
    assert resolve_alsa_name("/dev/snd/by-path/usb-0:1.2:1.0", tmp_path) == "hw:3,0"


def test_a_port_and_a_link_to_it_are_one_device(tmp_path):
    link(tmp_path / "by-path", tmp_path / "ttyACM0")
    assert same_device(f"modem:{tmp_path}/by-path", f"modem:{tmp_path}/ttyACM0")
    assert not same_device(f"modem:{tmp_path}/by-path", f"modem:{tmp_path}/ttyACM1")
    assert not same_device("alsa:usb:9-9.8", "alsa:usb:9-9.9")
