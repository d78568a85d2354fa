"""The trees of Debian 13 that the builds start from. Each is made once, and again when its recipe changes."""

from __future__ import annotations

import hashlib
import os
import shutil
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from images.requirements import PYTHON, SUITE, depends
from images.tools import IMAGES, run, run_as

KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
HEADERS = ("libasound2-dev", "libc6-dev", f"libpython{PYTHON}-dev", "libspandsp-dev")
SIP_HEADERS = ("libopus-dev", "libpcap0.8-dev", "libsofia-sip-ua-dev")
FIRMWARE = ("firmware-brcm80211", "raspi-firmware", "wireless-regdb")
SYSTEM = (
    *("alsa-utils", "dbus", "e2fsprogs", "kmod", "libnss-resolve", "systemd-resolved", "systemd-sysv"),
    *("systemd-timesyncd", "wpasupplicant"),
)
LEFT_OUT = (
    "path-exclude=/usr/share/doc/*",
    "path-include=/usr/share/doc/*/copyright",
    "path-exclude=/usr/share/locale/*",
    "path-exclude=/usr/share/man/*",
)
# Byte-compiling is slow under emulation, so it is done once, at the end, without what tipring never imports.
COMPILE_LESS = (
    '--essential-hook=chroot "$1" dpkg-divert --local --no-rename /usr/bin/py3compile;'
    ' ln -s true "$1/usr/bin/py3compile"',
    '--customize-hook=rm "$1/usr/bin/py3compile"; chroot "$1" dpkg-divert --rename --remove /usr/bin/py3compile',
    '--customize-hook=chroot "$1" python3 -m compileall -q'
    ' -x "/(tests|lexers|f2py|distutils|pycparser)/" /usr/lib/python3',
)


def sysroot(architecture: str, cache: Path) -> Path:
    """Headers and libraries to compile against."""
    return unpacked(cache / f"sysroot-{architecture}", architecture, HEADERS + SIP_HEADERS)


def unpacked(stem: Path, architecture: str, packages: Iterable[str]) -> Path:
    merge_usr = '--setup-hook=ln -s usr/lib usr/lib64 "$1"'
    return _tree(stem, architecture, packages, ["--variant=extract", merge_usr], run)


def boot_parts(architecture: str, cache: Path) -> Path:
    """The kernel, the firmware and a static shell. They are only unpacked, which needs no emulation."""
    options = ["--variant=extract", f"--hook-dir={IMAGES / 'kernel_hooks'}"]
    return _tree(cache / f"boot-{architecture}", architecture, ("busybox-static", *FIRMWARE), options, run)


def base_system(architecture: str, cache: Path) -> Path:
    """All of the root file system but the kernel and tipring."""
    packages = {*SYSTEM, *(needed.split()[0] for needed in depends())}
    options = ["--mode=root", "--variant=essential", *(f"--dpkgopt={rule}" for rule in LEFT_OUT), *COMPILE_LESS]
    return _tree(cache / f"base-{architecture}", architecture, packages, options, partial(run_as, architecture))


def _tree(
    stem: Path, architecture: str, packages: Iterable[str], options: list[str], runner: Callable[..., None]
) -> Path:
    recipe = [f"--architectures={architecture}", f"--include={','.join(sorted(packages))}", *options, SUITE]
    digest = hashlib.sha256(" ".join(recipe).replace(str(IMAGES), "").encode()).hexdigest()
    tree, unfinished = stem.with_name(f"{stem.name}-{digest[:8]}"), stem.with_suffix(".partial")
    if not tree.exists():
        shutil.rmtree(unfinished, ignore_errors=True)
        stem.parent.mkdir(parents=True, exist_ok=True)
        common = [f"--keyring={KEYRING}", "--components=main,non-free-firmware"]
        without_root = ["--mode=chrootless"] if os.geteuid() else []  # enough for a tree that is only unpacked
        runner("mmdebstrap", *common, *without_root, *recipe, unfinished)
        unfinished.rename(tree)
    return tree
