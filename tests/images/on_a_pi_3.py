"""The card in QEMU's Pi 3, which has the real card slot and mini UART, but no sound. Too slow for the default run:

TIPRING_CARD=dist/tipring_0.2.0_arm64.img pytest tests/images/on_a_pi_3.py
"""

import os

import pytest

from tests.images.guest import Guest

MACHINE = (
    "qemu-system-aarch64 -M raspi3b -dtb pi.dtb -nic none -drive file=card.img,format=raw,if=sd"
    " -serial chardev:shell -serial chardev:cable"
)
# QEMU 7.2 resets the board as soon as its watchdog is started. The kernel's messages go to shell.log.
KERNEL_OPTIONS = "systemd.watchdog_sec=0 earlycon=pl011,0x3f201000 keep_bootcon loglevel=6 console=tty1"


@pytest.mark.timeout(3600)
def test_it_boots_from_the_card_slot_to_the_console_on_the_pins(tmp_path):
    with Guest(os.environ["TIPRING_CARD"], tmp_path) as box:
        (tmp_path / "pi.dtb").write_bytes(box.get("bcm2837-rpi-3-b.dtb"))
        box.put("tipring.toml", b'name = "closet"\r\n')
        box.start(MACHINE, KERNEL_OPTIONS)
        box.cable.expect("it is now the config")
        box.cable.expect("Press Enter")
        box.open_console()
        assert box.cable.ask("status").startswith("closet, ")


@pytest.mark.timeout(3600)
def test_a_panic_reaches_the_pins(tmp_path):
    with Guest(os.environ["TIPRING_CARD"], tmp_path) as box:
        (tmp_path / "pi.dtb").write_bytes(box.get("bcm2837-rpi-3-b.dtb"))
        box.start(MACHINE, "rdinit=/missing")
        box.cable.expect("Kernel panic")
