"""A network of a test's own, with only a loopback: what is captured there is the test's, and so are its routes."""

import ctypes
import subprocess
from contextlib import contextmanager

import pytest

_NETWORK = 0x40000000


def ip(command):
    subprocess.run(["ip", *command.split()], check=True)


@contextmanager
def own_network():
    """For this thread, and the threads and programs that it starts."""
    libc = ctypes.CDLL(None)
    with open("/proc/thread-self/ns/net") as usual:
        if libc.unshare(_NETWORK):
            pytest.skip("only root can make a network")
        try:
            ip("link set lo up")
            yield
        finally:
            assert libc.setns(usual.fileno(), _NETWORK) == 0
