"""The two kinds of IP address, as text."""

import socket


def family_of(host: str) -> socket.AddressFamily:
    return socket.AF_INET6 if ":" in host else socket.AF_INET


def in_uri(host: str) -> str:
    return f"[{host}]" if ":" in host else host
