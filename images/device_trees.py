"""The boards' device trees and our overlays. The build fails if the kernel's trees no longer suit an overlay."""

from __future__ import annotations

import re
import shutil
from difflib import unified_diff
from pathlib import Path
from tempfile import NamedTemporaryFile

from images.tools import IMAGES, output, run

_WITH_I2S = (
    "bcm2837-rpi-3-b",
    "bcm2837-rpi-3-b-plus",
    "bcm2837-rpi-3-a-plus",
    "bcm2837-rpi-zero-2-w",
    "bcm2711-rpi-4-b",
)
_C0, _D0 = "bcm2712-rpi-5-b", "bcm2712-d-rpi-5-b"
# No driver goes by these, and Wi-Fi's calibration file is named after the C0 board.
_NAMES = re.compile(r"\t(model|compatible) = |\t+gpio-line-names = ")


def add_device_trees(kernel: Path, boot: Path) -> None:
    for tree in kernel.glob("dtb/broadcom/bcm*-rpi-*.dtb"):
        shutil.copy(tree, boot)
    (overlays := boot / "overlays").mkdir(exist_ok=True)  # the firmware brings some
    for source in (IMAGES / "overlays").glob("*.dts"):
        run("dtc", "--quiet", "--symbols", "--out", overlays / f"{source.stem}.dtbo", source)
    for overlay in overlays.glob("i2s-*"):
        for board in _WITH_I2S:
            _overlaid(boot / f"{board}.dtb", overlay)
    ours, kernels = _overlaid(boot / f"{_C0}.dtb", overlays / "bcm2712d0.dtbo"), _lines(boot / f"{_D0}.dtb")
    if difference := "\n".join(unified_diff(ours, kernels, "overlaid", _D0, lineterm="")):
        raise OSError(f"the overlay no longer gives the tree of a Pi 5's D0 stepping:\n{difference}")


def _overlaid(tree: Path, overlay: Path) -> list[str]:
    with NamedTemporaryFile(suffix=".dtb") as merged:
        run("fdtoverlay", "--input", tree, "--output", merged.name, overlay)
        return _lines(Path(merged.name))


def _lines(tree: Path) -> list[str]:
    text = output("dtc", "--quiet", "--sort", "--out-format=dts", tree)
    return [line for line in text.splitlines() if not _NAMES.match(line)]
