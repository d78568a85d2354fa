"""Fetches Debian packages of any suite into a folder, and installs nothing."""

import subprocess

KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def download(scratch, suite, names, architecture=None):
    """The files of those packages and of all that they depend on."""
    for folder in ("lists/partial", "archives/partial", "none"):
        (scratch / folder).mkdir(parents=True, exist_ok=True)
    (scratch / "status").touch()
    (scratch / "sources.list").write_text(f"deb [signed-by={KEYRING}] {_mirror()} {suite} main\n")
    settings = {
        "Dir::State::lists": scratch / "lists",
        "Dir::State::status": scratch / "status",
        "Dir::Cache": scratch,
        "Dir::Etc::sourcelist": scratch / "sources.list",
        "Dir::Etc::sourceparts": scratch / "none",
        "APT::Sandbox::User": "root",
        "Debug::NoLocking": "true",
    }
    if architecture:
        settings |= {"APT::Architecture": architecture, "APT::Architectures": architecture}
    apt = ["apt-get", "-qq", *(f"-o{name}={value}" for name, value in settings.items())]
    subprocess.run([*apt, "update"], check=True)
    subprocess.run([*apt, "install", "-dy", "--no-install-recommends", *names], check=True)
    return sorted(scratch.glob("archives/*.deb"))


def _mirror():
    """The Debian mirror that this machine uses."""
    listing = ["apt-get", "indextargets", "--no-release-info", "--format", "$(RELEASE) $(REPO_URI)"]
    sources = (line.split() for line in subprocess.check_output(listing, text=True).splitlines())
    return next(uri for release, uri in sources if "security" not in release and "debian" in uri)
