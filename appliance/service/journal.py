"""What the daemon tells systemd: its log, its readiness, its status line and that it is alive."""

from __future__ import annotations

import logging
import os
import sys
from contextlib import suppress

from systemd.daemon import notify as sd_notify

from appliance.reporting.standard_output import goes_to_journal
from appliance.service.listening import PhraseError
from appliance.service.workers.line import LineStatus


def logs_to_journal() -> bool:
    return goes_to_journal(sys.stderr.fileno())


def start_logging() -> None:
    """Under systemd, a record's TIPRING_ extras become fields of the journal."""
    if logs_to_journal():
        from systemd.journal import JournalHandler

        handlers = [JournalHandler(SYSLOG_IDENTIFIER="tipring")]
        logging.basicConfig(level=logging.INFO, format="%(message)s", handlers=handlers)
    else:
        logging.basicConfig(level=logging.INFO, format="tipring: %(message)s")


def loggable(error: Exception) -> str:
    """The journal holds no phrases."""
    return error.discreet if isinstance(error, PhraseError) and logs_to_journal() else str(error)


def under_systemd() -> bool:
    return "NOTIFY_SOCKET" in os.environ


def notify(message: str) -> None:
    with suppress(OSError):  # the lines are heard with or without systemd
        sd_notify(message)


def watchdog_seconds() -> float | None:
    microseconds = os.environ.get("WATCHDOG_USEC", "")
    return int(microseconds) / 1e6 if microseconds.isdecimal() else None


def status_line(lines: list[LineStatus], faults: list[str], waiting: int) -> str:
    """`waiting` is how many events the slowest output has yet to deliver."""
    if lines:
        good = sum(line.state in ("listening", "waiting") for line in lines)
        late, lost = sum(line.late_frames for line in lines), sum(line.lost_frames for line in lines)
        parts = [
            f"{good} of {len(lines)} lines listening",
            f"calls: {sum(line.calls for line in lines)}",
            f"frames late: {late}, lost: {lost}",
        ]
    else:
        parts = ["no lines yet; add one with `tipring console`"]
    if waiting:
        parts.append(f"events waiting: {waiting}")
    if faults:
        parts.append(faults[0] + f" (and {len(faults) - 1} more)" * (len(faults) > 1))
    return "; ".join(parts)
