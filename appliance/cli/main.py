"""Picks the command. Only its module is imported, as a Pi starts slowly."""

from __future__ import annotations

import argparse
import os
import signal
import sys
from importlib import import_module

from appliance.cli.terminal import complain, print_only_text
from appliance.errors import UserError
from firmware_iface.errors import SourceError

# Each has a module of its name, with add_arguments(parser) and run(arguments) -> exit status.
COMMANDS = {
    "spot": "spot phrases in recordings",
    "recognize": "recognise recordings against a grammar",
    "run": "run the daemon",
    "console": "open the running daemon's console",
    "check": "show how phrases will be pronounced, and find weak phrases and mistakes",
    "doctor": "check the config, devices, broker and clock",
    "evaluate": "count misses and false alarms on labelled recordings",
    "learn": "make a list from transcripts of wanted and unwanted calls",
    "bench": "measure how many lines this box can hold",
    "enroll": "teach words by example",
    "train": "train an acoustic model",
}


class _ShowVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version  # slow to import

        print(f"tipring {version('tipring')}")
        parser.exit()


def main() -> int:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # numpy would start a spinning thread on every core
    print_only_text()
    parser = argparse.ArgumentParser(prog="tipring", description="Spots typed key phrases on telephone lines.")
    parser.add_argument("--version", action=_ShowVersion, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        subparser = commands.add_parser(name, help=summary, description=summary)
        if sys.argv[1:2] == [name]:
            command = import_module(f"appliance.cli.{name}")
            command.add_arguments(subparser)
    arguments = parser.parse_args()
    try:
        return int(command.run(arguments))
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except (UserError, SourceError, OSError) as error:
        complain(error)
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
