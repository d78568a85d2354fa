"""`tipring run`: the daemon."""

from __future__ import annotations

import gc
import logging
import os
import signal
import sys
from argparse import ArgumentParser, Namespace
from contextlib import closing, suppress
from pathlib import Path

from appliance.errors import UserError
from appliance.service import heap
from appliance.service.paths import DEFAULT_PATH
from appliance.service.workers.launcher import Launcher


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--config", type=Path, default=DEFAULT_PATH, metavar="FILE", help="default: %(default)s")
    parser.add_argument("--json", action="store_true", help="print every event as one JSON object a line")
    parser.add_argument(
        "--stay", action="store_true", help="run on with a wrong config, or with only recordings that have ended"
    )


def run(arguments: Namespace) -> int:
    # Until the daemon takes the signals over, there is nothing to reload or to flush.
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    heap.use_one_heap()
    launcher = Launcher()
    launcher.start_one_ahead()
    try:
        return _serve(arguments, launcher)
    finally:
        launcher.drop_unused()


def _serve(arguments: Namespace, launcher: Launcher) -> int:
    # Only now, so that the first worker loads meanwhile, on another core. Collecting would add a tenth to the time.
    gc.disable()
    from appliance.console.consoles import Consoles
    from appliance.console.remote import mqtt_commands
    from appliance.control import settings
    from appliance.control.operation import Control
    from appliance.service import journal
    from appliance.service.config.running import RunningConfig
    from appliance.service.daemon import Daemon
    from appliance.web.running import web_page

    gc.freeze()
    gc.enable()
    journal.start_logging()
    try:
        running = RunningConfig(arguments.config, stay=arguments.stay)
        daemon = Daemon(running, "json" if arguments.json else "text", launcher)
    except UserError as error:
        logging.error("%s", journal.loggable(error))
        return os.EX_CONFIG  # for which systemd does not restart it
    control = Control(
        daemon.running, daemon.reporter, daemon.state_dir, daemon.lines, daemon.history.file, daemon.remembered
    )
    control.note_file()

    def reload() -> None:
        with suppress(UserError):  # it has become a fault
            settings.reload(control)

    with closing(Consoles(control)), closing(web_page(control)), closing(mqtt_commands(control)):
        return os.EX_OK if daemon.run(reload, stay=arguments.stay) else os.EX_CONFIG
