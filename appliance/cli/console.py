"""`tipring console`: the running daemon's console, for a person or a script."""

from __future__ import annotations

import io
import os
import sys
import tomllib
from argparse import REMAINDER, ArgumentParser, Namespace
from functools import partial
from pathlib import Path

from appliance.console.client import KEYBOARD, SCREEN, connect, run_script, run_terminal
from appliance.console.socket_address import ERROR, JSON_ERROR
from appliance.errors import UserError
from appliance.service.paths import DEFAULT_PATH, SYSTEM_STATE_DIR, default_state_dir
from appliance.text_files import read_text


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--config", type=Path, metavar="FILE", help=f"the daemon's config (default: {DEFAULT_PATH})")
    parser.add_argument("--state-dir", type=Path, metavar="DIR", help="the daemon's state_dir, in place of --config")
    parser.add_argument("--json", action="store_true", help="answer with one JSON object a line")
    parser.add_argument(
        "words", nargs=REMAINDER, metavar="COMMAND", help="one command; without it, they come from standard input"
    )


def run(arguments: Namespace) -> int:
    if arguments.words[-1:] == ["--json"]:
        arguments.json, arguments.words = True, arguments.words[:-1]
    folders = [arguments.state_dir] if arguments.state_dir else _state_dirs(arguments.config)
    connection = next(filter(None, map(connect, folders)), None)
    if connection is None:
        raise UserError(f"no daemon is running in {folders[0]}; start it, or name its config with --config")
    with connection:
        if not (arguments.words or arguments.json) and os.isatty(KEYBOARD) and os.isatty(SCREEN):
            print("Type help for the commands, or exit to leave.", flush=True)
            run_terminal(connection)
            return 0
        command = io.BytesIO(os.fsencode(_command_line(arguments.words)))
        read = command.read if arguments.words else partial(os.read, KEYBOARD, 65536)
        failed = False
        for line in run_script(connection, read, as_json=arguments.json):
            failed |= line.startswith(JSON_ERROR if arguments.json else ERROR)
            print(line, file=sys.stderr if line.startswith(ERROR) else sys.stdout, flush=True)
        return int(failed)


def _command_line(words: list[str]) -> str:
    """Puts back the quotes that the shell took, but not around a whole command, or a value, which is read as typed."""
    last_is_bare = len(words) <= 1 or words[0].lower() == "set" or any(mark in words[-1] for mark in '"“”')
    quoted = [f'"{word}"' if " " in word else word for word in words]
    line = " ".join(quoted[:-1] + words[-1:] if last_is_bare else quoted)
    return " ".join(line.splitlines())


def _state_dirs(config: Path | None) -> list[Path]:
    """Reads that one key, so that a mistake elsewhere in the file does not lock the console."""
    path = config or DEFAULT_PATH
    try:
        named = tomllib.loads(read_text(path)).get("state_dir") if config or os.access(path, os.R_OK) else None
    except (ValueError, RecursionError, UserError):
        if config and not os.access(path, os.R_OK):  # a mistyped name must not lead to another daemon
            raise
        from appliance.service.config.rescue import rescue

        return [rescue(path).config.box.state_dir, SYSTEM_STATE_DIR]
    if isinstance(named, str):
        return [path.parent / os.path.expanduser(named)]
    return [default_state_dir(), SYSTEM_STATE_DIR]
