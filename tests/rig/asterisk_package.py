"""Debian 12 and 13 have no Asterisk, so the tests unpack Debian unstable's, with its own C library, into a cache.

Nothing is installed. Remove the folder to get a newer one.
"""

import fcntl
import os
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.rig.debian_packages import download

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tipring"


def unpacked():
    """The root of its files."""
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / "asterisk.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (CACHE / "asterisk").exists():
            with TemporaryDirectory(dir=CACHE) as scratch:
                for package in download(Path(scratch), "sid", ["asterisk", "asterisk-modules"]):
                    subprocess.run(["dpkg", "-x", package, f"{scratch}/root"], check=True)
                shutil.move(f"{scratch}/root", CACHE / "asterisk")
    return CACHE / "asterisk"


if __name__ == "__main__":
    unpacked()
