"""A pin in QEMU's Pi 3, with Debian 13's kernel and libgpiod. It needs qemu-system-arm and cpio, and no card:

pytest tests/images/pins_on_a_pi_3.py
"""

import re
import shutil
import subprocess

import pytest

from images.requirements import SUITE
from tests.rig.debian_packages import download

# The guest's first process. It reads the pin from the controller's registers, through debugfs.
INIT = """#!/usr/bin/python3.13 -B
import ctypes, glob, os, sys
sys.path.append("/")
libc = ctypes.CDLL(None)
for kind, place in ((b"devtmpfs", b"/dev"), (b"sysfs", b"/sys"), (b"debugfs", b"/debug")):
    os.makedirs(place, exist_ok=True)
    libc.mount(kind, place, kind, 0, None)
from firmware_iface.errors import SourceError
from firmware_iface.gpio import OutputPin, Pin

def show(step):
    pins = open(glob.glob("/debug/pinctrl/*.gpio*/pins")[0]).read()
    print("<", step, pins.split("pin 17 ")[1].split("function ")[1].split(";")[0], ">", flush=True)

def refused(pin):
    try:
        OutputPin(pin)
    except SourceError as error:
        print("<", error, ">", flush=True)

for active_low in (False, True):
    output = OutputPin(pin := Pin("/dev/gpiochip0", 17, active_low))
    show("claimed")
    output.switch(True)
    show("on")
    output.switch(False)
    show("off")
    output.switch(True)
    output.close()
    show("closed")
output = OutputPin(pin)
refused(pin)
refused(pin._replace(number=99))
output.close()
if not os.fork():
    output = OutputPin(pin._replace(active_low=False))
    output.switch(True)
    os.kill(os.getpid(), 9)
os.wait()
show("killed")
print("<end>", flush=True)
"""
MACHINE = "qemu-system-aarch64 -M raspi3b -accel tcg,thread=single -display none -nic none -monitor none -serial stdio"
KERNEL_OPTIONS = "console=ttyAMA0 earlycon=pl011,0x3f201000 quiet nosmp cryptomgr.notests PYTHONHASHSEED=0"


@pytest.mark.timeout(3600)
def test_a_pin_is_switched_and_goes_back_to_rest(tmp_path, request):
    root, kernel = tmp_path / "root", tmp_path / "kernel"
    for package in download(tmp_path / "apt", SUITE, ["python3-libgpiod"], "arm64"):
        subprocess.run(["dpkg", "-x", package, root], check=True)
    for package in download(tmp_path / "apt", SUITE, ["linux-image-arm64"], "arm64"):
        if re.match(r"linux-(image|binary|base)-\d", package.name):
            unpack = f"dpkg --fsys-tarfile {package} | tar x --one-top-level={kernel} --exclude='*.ko*'"
            subprocess.run(unpack, shell=True, check=True)
    shutil.copytree(request.config.rootpath / "firmware_iface", root / "firmware_iface")
    (root / "lib").symlink_to("usr/lib")
    (root / "init").write_text(INIT)
    (root / "init").chmod(0o755)
    subprocess.run(
        "find . ! -path './usr/share/*' | cpio --quiet -oH newc > ../initrd", shell=True, cwd=root, check=True
    )
    files = {"-kernel": "vmlinuz-*", "-dtb": "bcm2837-rpi-3-b.dtb"}
    command = [*MACHINE.split(), "-initrd", tmp_path / "initrd", "-append", KERNEL_OPTIONS]
    command += [part for option, name in files.items() for part in (option, next(kernel.rglob(name)))]
    said = ""
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True) as guest:
        for line in guest.stdout:
            said += line
            if "<end>" in line or "Kernel panic" in line:
                guest.kill()
    print(said)
    assert re.findall("< (.*) >", said) == [
        *("claimed gpio_out in lo", "on gpio_out in hi", "off gpio_out in lo", "closed gpio_in in lo"),
        *("claimed gpio_out in hi", "on gpio_out in lo", "off gpio_out in hi", "closed gpio_in in hi"),
        "cannot use pin 17 of /dev/gpiochip0: Device or resource busy",
        "cannot use pin 99 of /dev/gpiochip0: line offset of out range",
        "killed gpio_in in hi",  # QEMU does not model the resistor that pulls an input down
    ]
