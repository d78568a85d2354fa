"""Keeps a process's heap small. Only glibc has these calls, and elsewhere they do nothing."""

import ctypes
import gc

_M_ARENA_MAX = -8  # from malloc.h


def use_one_heap() -> None:
    """One for each thread would cost megabytes, and under the interpreter lock it would gain nothing."""
    _call("mallopt", _M_ARENA_MAX, 1)


def give_back_unused() -> None:
    """Compiling a long list, or passing it to a worker, leaves tens of megabytes that malloc would keep for good."""
    gc.collect()
    _call("malloc_trim", 0)


def _call(name: str, *arguments: int) -> None:
    if function := getattr(ctypes.CDLL(None), name, None):
        function(*arguments)
