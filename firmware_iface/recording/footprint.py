"""Gives back the megabytes of FFmpeg's code and symbol tables that only its loading touched.

A worker locks each page that it has used, so the kernel could never take them back by itself.
"""

import ctypes
import mmap
import sys
from functools import cache
from pathlib import Path


def release_unused_code() -> None:
    if "av" in sys.modules:
        _release_once()


@cache
def _release_once() -> None:
    system = ctypes.CDLL(None)
    for mapping in Path("/proc/self/maps").read_bytes().splitlines():
        span, access, offset, *_ = mapping.split()
        # These are never written to, so what is needed again is read from the file.
        is_unchanged = access == b"r-xp" or (access == b"r--p" and not int(offset, 16))
        if is_unchanged and b"/av.libs/" in mapping:
            start, end = (int(address, 16) for address in span.split(b"-"))
            place = ctypes.c_void_p(start), ctypes.c_size_t(end - start)
            system.munlock(*place)
            system.madvise(*place, mmap.MADV_DONTNEED)
