"""Asks the system for real-time priority and locked memory."""

from __future__ import annotations

import ctypes
import os
import resource
import sys
import threading

FRAME_PRIORITY = 20  # below the kernel's interrupt threads, at 50
_MCL_CURRENT, _MCL_FUTURE, _MCL_ONFAULT = 1, 2, 4


def ask_for_realtime(wanted: bool) -> tuple[str, ...]:
    """For the calling thread and those that it starts later. Returns what was refused."""
    if not wanted:
        return ()
    granted = {"real-time priority": _raise_priority(), "locked memory": _lock_memory()}
    return tuple(name for name in granted if not granted[name])


def _raise_priority() -> bool:
    limit = resource.getrlimit(resource.RLIMIT_RTPRIO)[0]
    priority = limit if 0 < limit < FRAME_PRIORITY else FRAME_PRIORITY
    try:
        os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(priority))
    except OSError:
        return False

    # Other threads run just below this one. At ordinary priority, any busy program could keep one of them from
    # giving back the interpreter lock.
    def step_down(*_: object) -> None:
        sys.setprofile(None)
        os.sched_setparam(0, os.sched_param(max(priority - 1, 1)))

    threading.setprofile(step_down)
    return True


def _lock_memory() -> bool:
    # Under a limit, locking future pages would make some later allocation fail.
    if resource.getrlimit(resource.RLIMIT_MEMLOCK)[0] != resource.RLIM_INFINITY and os.geteuid() != 0:
        return False
    # Only pages that are used: the libraries hold tens of megabytes that never are.
    return bool(ctypes.CDLL(None).mlockall(_MCL_CURRENT | _MCL_FUTURE | _MCL_ONFAULT) == 0)
