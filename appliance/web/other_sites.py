"""Refuses what other sites make a browser ask, and tells the browser to trust nothing but the box."""

from __future__ import annotations

import re
from collections.abc import Collection

from aiohttp import web

HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
    "media-src 'self'; connect-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Server": "tipring",
}
_HOST = re.compile(r"(?P<name>(?P<number>\d+(?:\.\d+){3}|\[[\da-f:.]+\])|[\w.-]+)(?::\d+)?", re.ASCII)


def refuse_other_sites(request: web.Request, *, tls: bool, hosts: Collection[str]) -> None:
    headers, host = request.headers, _HOST.fullmatch(request.headers.get("Host", "localhost").lower())
    if not host:
        raise web.HTTPBadRequest
    if tls and not request.secure:
        raise web.HTTPFound(f"https://{host[0]}/")
    # Another site can point its own name at this address. With TLS, the certificate gives that away.
    if not (tls or host["number"] or host["name"] in ("localhost", *map(str.lower, hosts))):
        raise web.HTTPForbidden(text="This host name is not in web.hosts.")
    follows_link = request.method == "GET" and headers.get("Sec-Fetch-Dest") == "document"
    is_foreign = headers.get("Sec-Fetch-Site", "none") not in ("same-origin", "none") and not follows_link
    if is_foreign or headers.get("Origin", f"://{host[0]}").lower().partition("://")[2] != host[0]:
        raise web.HTTPForbidden(text="Requests from other sites are refused.")
