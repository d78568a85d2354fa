"""`tipring doctor`: what is wrong with this box, and how to fix it."""

from __future__ import annotations

import io
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from appliance.console.client import connect, run_script
from appliance.console.socket_address import ERROR
from appliance.control.checkup.finding import Finding, count_problems
from appliance.control.checkup.stopped import examine_stopped
from appliance.errors import UserError
from appliance.service.config import load_config
from appliance.service.listening import compile_config
from appliance.service.paths import DEFAULT_PATH


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--config", type=Path, default=DEFAULT_PATH, metavar="FILE", help="default: %(default)s")


def run(arguments: Namespace) -> int:
    try:
        compiled = compile_config(load_config(arguments.config))
    except UserError as error:
        print(Finding("PROBLEM", "config", str(error)))
        return 1
    if connection := connect(compiled.config.box.state_dir):  # the daemon holds the devices, so it does the checks
        with connection:
            lines = list(run_script(connection, io.BytesIO(b"doctor\n").read))
        print(Finding("ok", "daemon", "it is running"))
        for line in lines:
            print(line, file=sys.stderr if line.startswith(ERROR) else sys.stdout)
        return int(any(line.startswith(ERROR) for line in lines))
    findings = []
    for finding in examine_stopped(compiled):
        print(finding, flush=True)
        findings.append(finding)
    return int(count_problems(findings) > 0)
