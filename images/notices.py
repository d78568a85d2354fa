"""The copyright notices of the libraries in PyAV's wheel, which has none. They are taken from Debian's builds."""

from __future__ import annotations

import shutil
from pathlib import Path

from images.trees import unpacked

_FFMPEG = ("avcodec", "avdevice", "avfilter", "avformat", "avutil", "swresample", "swscale")
_DEBIAN_PACKAGES = {
    **dict.fromkeys(_FFMPEG, "libavutil59"),
    **dict.fromkeys(("hogweed", "nettle"), "libnettle8t64"),
    **dict.fromkeys(("sharpyuv", "webp", "webpmux"), "libwebp7"),
    "SvtAv1Enc": "libsvtav1enc2",
    "Xau": "libxau6",
    "asound": "libasound2t64",
    "dav1d": "libdav1d7",
    "drm": "libdrm2",
    "freetype": "libfreetype6",
    "fribidi": "libfribidi0",
    "gmp": "libgmp10",
    "gnutls": "libgnutls30t64",
    "harfbuzz": "libharfbuzz0b",
    "opus": "libopus0",
    "tasn1": "libtasn1-6",
    "unibreak": "libunibreak6",
    "unistring": "libunistring5",
    "vpx": "libvpx9",
    "x264": "libx264-164",
    "x265": "libx265-215",
    "xcb": "libxcb1",
}
_LINKED_IN = ("libass9", "libmp3lame0")  # they have no file of their own
_NOT_IN_DEBIAN = ("vmaf", "vpl")  # debian/copyright names their holders


def add_notices(architecture: str, cache: Path, libraries: Path, folder: Path) -> None:
    found = {path.name.removeprefix("lib").partition("-")[0] for path in libraries.iterdir()}
    if unknown := found - {*_DEBIAN_PACKAGES, *_NOT_IN_DEBIAN}:
        raise OSError(f"PyAV now holds {', '.join(sorted(unknown))}; add that to {__name__} and to CREDITS.md")
    packages = {*_DEBIAN_PACKAGES.values(), *_LINKED_IN}
    tree = unpacked(cache / f"notices-{architecture}", architecture, packages)
    for package in packages:
        (folder / package).mkdir(parents=True)
        # The card keeps only the documents that have this name.
        shutil.copy(tree / "usr/share/doc" / package / "copyright", folder / package)
