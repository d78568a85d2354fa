import re
import subprocess
import sys
from pathlib import Path

import pytest

from appliance.service.workers.realtime import FRAME_PRIORITY
from firmware_iface.capture.board import CAPTURE_SOCKET
from tests.rig.command import TIPRING

UNIT = Path(__file__).parents[2] / "systemd" / "tipring.service"
CAPTURE, CAPTURE_LISTENER = UNIT.with_name("tipring-capture@.service"), UNIT.with_name("tipring-capture.socket")


def analyze(*arguments):
    done = subprocess.run(["systemd-analyze", *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_systemd_knows_every_setting(tmp_path):
    for unit in (UNIT, CAPTURE, CAPTURE_LISTENER):
        text = unit.read_text().replace("/usr/bin/tipring", TIPRING).replace("/usr/bin/python3", sys.executable)
        (tmp_path / unit.name).write_text(text)
    analyze("verify", "--recursive-errors=no", *tmp_path.iterdir())


@pytest.mark.parametrize("unit", [UNIT, CAPTURE], ids=["daemon", "capture"])
def test_exposure_is_at_most_2_5(unit):
    analyze("security", "--offline=true", "--threshold=25", unit)


def test_only_the_taps_helper_has_a_capability():
    assert "\nCapabilityBoundingSet=\n" in UNIT.read_text()
    assert "\nCapabilityBoundingSet=CAP_NET_RAW\n" in CAPTURE.read_text()
    assert f"={CAPTURE_SOCKET}\n" in CAPTURE_LISTENER.read_text()


def test_the_unit_allows_the_priority_that_workers_ask_for():
    assert f"LimitRTPRIO={FRAME_PRIORITY}\n" in UNIT.read_text()


def test_the_units_run_only_programs_that_come_with_the_package():
    programs = re.findall(r"^Exec\w+=(\S+)", UNIT.read_text() + CAPTURE.read_text(), re.MULTILINE)
    assert set(programs) == {"/bin/sh", "/usr/bin/python3", "/usr/bin/tipring"}
