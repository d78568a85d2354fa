"""Debian 12 and 13 have no Asterisk, so the tests unpack Debian unstable's, with its own C library, into a cache.

Nothing is installed. Remove the folder to get a newer one.
"""

import fcntl
import os
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tipring"
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def unpacked():
    """The root of its files."""
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / "asterisk.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (CACHE / "asterisk").exists():
            with TemporaryDirectory(dir=CACHE) as scratch:
                for package in _download(Path(scratch)):
                    subprocess.run(["dpkg", "-x", package, f"{scratch}/root"], check=True)
                shutil.move(f"{scratch}/root", CACHE / "asterisk")
    return CACHE / "asterisk"


def _download(scratch):
    for folder in ("lists/partial", "archives/partial", "none"):
        (scratch / folder).mkdir(parents=True)
    (scratch / "status").touch()
    (scratch / "sources.list").write_text(f"deb [signed-by={KEYRING}] {_mirror()} sid main\n")
    settings = {
        "Dir::State::lists": scratch / "lists",
        "Dir::State::status": scratch / "status",
        "Dir::Cache": scratch,
        "Dir::Etc::sourcelist": scratch / "sources.list",
        "Dir::Etc::sourceparts": scratch / "none",
        "APT::Sandbox::User": "root",
        "Debug::NoLocking": "true",
    }
    apt = ["apt-get", "-qq", *(f"-o{name}={value}" for name, value in settings.items())]
    subprocess.run([*apt, "update"], check=True)
    subprocess.run([*apt, "install", "-dy", "--no-install-recommends", "asterisk", "asterisk-modules"], check=True)
    return sorted(scratch.glob("archives/*.deb"))


def _mirror():
    """The Debian mirror that this machine uses."""
    listing = ["apt-get", "indextargets", "--no-release-info", "--format", "$(RELEASE) $(REPO_URI)"]
    sources = (line.split() for line in subprocess.check_output(listing, text=True).splitlines())
    return next(uri for release, uri in sources if "security" not in release and "debian" in uri)


if __name__ == "__main__":
    unpacked()
