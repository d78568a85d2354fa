import subprocess
from pathlib import Path

from appliance.service.workers.realtime import FRAME_PRIORITY
from tests.rig.command import TIPRING

UNIT = Path(__file__).parents[2] / "systemd" / "tipring.service"


def analyze(*arguments):
    done = subprocess.run(["systemd-analyze", *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_systemd_knows_every_setting(tmp_path):
    (tmp_path / UNIT.name).write_text(UNIT.read_text().replace("/usr/bin/tipring", TIPRING))
    analyze("verify", "--recursive-errors=no", tmp_path / UNIT.name)


def test_exposure_is_at_most_2_5():
    analyze("security", "--offline=true", "--threshold=25", UNIT)


def test_the_unit_allows_the_priority_that_workers_ask_for():
    assert f"LimitRTPRIO={FRAME_PRIORITY}\n" in UNIT.read_text()
