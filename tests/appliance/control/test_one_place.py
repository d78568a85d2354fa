"""A new output, with its keys, is one new place in the code."""

import json
import subprocess
import sys

NEW_OUTPUT = """
from dataclasses import dataclass
from appliance.reporting.settings import OutputSettings
from firmware_iface.setting import setting

@dataclass(frozen=True)
class PagerSettings(OutputSettings, table="pager"):
    code: str = setting("Its secret.", secret=True)
    beeps: int = setting("How often it beeps.", 2, range=(1, 9))

    def target(self, name): return name
    def probe(self): return "fine"
    def make_output(self, context): raise NotImplementedError
"""
USE = r"""
import json, sys
from pathlib import Path
from appliance.console.commands.table import command_table
from appliance.console.keys import KeystrokeReader
from appliance.console.session import Session
from appliance.control.operation import Control
from appliance.service.config import manual
from appliance.service.config.running import RunningConfig

running, shown = RunningConfig(Path(sys.argv[1])), []
session = Session(command_table(Control(running, None, None, list, None, None)), shown.append)
session.open()
session.feed(KeystrokeReader().feed(b"set pager.code 4711\rget pager\rset pager.be\t10\rset pager.beeps 3\r"))
pager = running.config.reporting.named_outputs()["pager"]
print(json.dumps(["".join(shown), [pager.code, pager.beeps], manual.with_tables(manual.PAGE.read_text())]))
"""


def test_the_config_the_console_and_the_manual_follow_from_its_declaration(tmp_path):
    (path := tmp_path / "tipring.toml").touch()
    shown, values, page = json.loads(subprocess.check_output([sys.executable, "-c", NEW_OUTPUT + USE, path]))
    assert values == ["4711", 3]
    assert "4711" not in shown
    assert "pager.code = (hidden)\npager.beeps = 2  # default\n" in shown
    assert "pager.beeps must be a whole number from 1 to 9, not 10" in shown
    assert "| `beeps` | 2 | 1 to 9 | How often it beeps. |" in page
