"""The SD-card image: a boot partition, a read-only root, and a partition for all that changes.

On amd64 it is the same system without a boot loader, for a guest that is handed the kernel.
"""

from __future__ import annotations

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from images.device_trees import add_device_trees
from images.initramfs import GUEST_MODULES, PI_MODULES, make_initramfs
from images.requirements import PROJECT_TABLE
from images.tools import IMAGES, run, run_as
from images.trees import base_system, boot_parts

NOTICES = ("busybox-static", "firmware-brcm80211", "linux-*", "raspi-firmware", "wireless-regdb")


def build_card(architecture: str, package: Path, cache: Path, folder: Path) -> Path:
    base, parts = base_system(architecture, cache), boot_parts(architecture, cache)
    (kernel,) = (parts / "usr/lib/modules").iterdir()
    card = folder / f"tipring_{PROJECT_TABLE['version']}_{architecture}.img"
    with TemporaryDirectory(dir=cache) as name:
        scratch = Path(name)
        root, boot = scratch / "root", scratch / "boot"
        run("cp", "--archive", "--reflink=auto", base, root)
        notices = [path for name in NOTICES for path in parts.glob(f"usr/share/doc/{name}/copyright")]
        taken = [path.relative_to(parts) for path in (kernel, parts / "usr/lib/firmware", *notices)]
        run("cp", "--archive", "--parents", *taken, root, cwd=parts)
        _set_up(architecture, root, package)
        (root / "var").rename(scratch / "data")
        (root / "var").mkdir()
        _fill_boot(architecture, parts, kernel, boot)
        modules = GUEST_MODULES + (PI_MODULES if architecture == "arm64" else ())
        make_initramfs(parts, kernel.name, modules, scratch / "initramfs", boot / "initrd.img")
        (scratch / "empty").mkdir()
        paths = ["--rootpath=empty", "--inputpath=.", "--outputpath=out", "--tmppath=tmp"]
        run("genimage", "--loglevel=0", f"--config={IMAGES / 'card.cfg'}", *paths, cwd=scratch)
        run("cp", "--sparse=always", scratch / "out/card.img", card)
    return card


def _set_up(architecture: str, root: Path, package: Path) -> None:
    shutil.copy(package, root / "tmp/tipring.deb")
    shutil.copy(IMAGES / "set_up.sh", root / "tmp")
    shutil.copytree(IMAGES / "root", root / "tmp/root")
    inside = ["unshare", "--mount", "--pid", "--fork", f"--root={root}", "--mount-proc"]
    run_as(architecture, "env", "-i", "PATH=/usr/sbin:/usr/bin", *inside, "sh", "-e", "/tmp/set_up.sh")


def _fill_boot(architecture: str, parts: Path, kernel: Path, boot: Path) -> None:
    shutil.copytree(IMAGES / "boot", boot)
    shutil.copy(kernel / "vmlinuz", boot)
    if architecture == "arm64":
        shutil.copytree(parts / "usr/lib/raspi-firmware", boot, dirs_exist_ok=True)
        add_device_trees(kernel, boot)
