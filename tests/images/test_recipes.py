"""Quick checks of what the builds are made from. in_a_guest.py runs what they make."""

import re
import subprocess
import sys

import pytest

from appliance.box.dropped_files import CONSOLE_PORT
from appliance.control.box import HELPER_SOCKET
from appliance.service.config import load_config
from images.package import INSTALLED
from images.requirements import PROJECT_TABLE, bundled, depends, prebuilt
from images.tools import IMAGES, PROJECT


def test_every_dependency_is_bundled_or_comes_from_debian():
    from_debian = [needed for needed in depends() if needed.startswith("python3-") and "(" in needed]
    assert len(from_debian) + len(bundled()) + len(prebuilt()) == len(PROJECT_TABLE["dependencies"])
    assert "pyalsaaudio>=0.11" in bundled()


def test_the_package_installs_all_of_systemd():
    assert {str(path.relative_to(PROJECT)) for path in (PROJECT / "systemd").iterdir()} <= INSTALLED.keys()
    assert all((PROJECT / name).is_file() for name in INSTALLED)


def test_the_first_configs_load():
    assert load_config(IMAGES / "debian/tipring.toml").console.port is None
    config = load_config(IMAGES / "root/usr/share/tipring/image.toml")
    assert config.console.port == config.reporting.named_outputs()["serial"].port == CONSOLE_PORT


def test_the_console_and_the_image_agree_on_the_socket():
    assert f"={HELPER_SOCKET}\n" in (IMAGES / "root/usr/lib/systemd/system/tipring-box.socket").read_text()


@pytest.mark.parametrize(
    ("field", "complaint"),
    [("dpkg (>= 1.0), libc6\n", ""), ("libc6, dpkg (>= 99)\n", "dpkg >= 99"), ("libc6, absent\n", "lacks absent")],
)
def test_an_upgrade_is_checked_against_what_is_installed(field, complaint):
    script = IMAGES / "root/usr/lib/tipring-image/check-depends"
    done = subprocess.run([sys.executable, script], input=field, capture_output=True, text=True)
    assert done.returncode == bool(complaint)
    assert complaint in done.stderr


def test_lines_added_to_config_txt_apply_to_every_board():
    assert re.findall(r"^\[.*\]", (IMAGES / "boot/config.txt").read_text(), re.MULTILINE)[-1] == "[all]"


def test_config_txt_offers_each_codec_that_has_an_overlay():
    offered = re.findall(r"#dtoverlay=(\S+)", (IMAGES / "boot/config.txt").read_text())
    assert offered == sorted(path.stem for path in (IMAGES / "overlays").glob("i2s-*.dts"))
