"""The addresses, and who may use each. Pages and actions run on other threads, as operations must."""

from __future__ import annotations

import asyncio
import hmac
import logging
import math
import re
from collections.abc import Awaitable, Callable
from functools import partial
from time import monotonic
from urllib.parse import quote

from aiohttp import web

from appliance.control import health
from appliance.control.backup_file import MAX_CHARACTERS, TOO_LARGE
from appliance.control.operation import Control
from appliance.errors import UserError
from appliance.password import check_password
from appliance.service.config.web import WebSettings
from appliance.web import monitoring
from appliance.web.actions import ACTIONS, Action
from appliance.web.downloads import DOWNLOADS, Download
from appliance.web.forms import Form
from appliance.web.logins import LOGIN_SECONDS, Guesses, Login, Logins, Notice
from appliance.web.other_sites import HEADERS, refuse_other_sites
from appliance.web.pages import PAGES, Page
from appliance.web.rendering import STATIC, prepare, render
from firmware_iface.errors import SourceError

MAX_FORM_BYTES = 1 << 16
STATUS_SECONDS = 0.5  # strangers share one status for this long, so they cannot keep the operations busy
_OWN_PATH = re.compile(r"/(?![/\\])[!-~]*")
_MISTAKES = (UserError, SourceError, OSError)

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]
Private = Callable[[web.Request, Login], Awaitable[web.StreamResponse]]

log = logging.getLogger(__name__)


class Site:
    def __init__(self, control: Control, settings: WebSettings, trust: Callable[[asyncio.Protocol], None]) -> None:
        self._control, self._settings, self._trust = control, settings, trust
        self._logins, self._guesses = Logins(), Guesses()
        # Browsers share cookies between the ports of a host.
        self._cookie = f"{'__Host-' * settings.uses_tls}tipring-{settings.port}"
        self._status: asyncio.Task[health.BoxStatus] | None = None
        self._status_at = 0.0

    def application(self) -> web.Application:
        prepare()
        application = web.Application(client_max_size=MAX_FORM_BYTES, middlewares=[self._guard])
        application.on_response_prepare.append(_add_headers)
        routes = [web.get("/static/{name}", _static), web.get("/health", self._health)]
        routes += [web.get("/metrics", self._metrics), web.post("/login", self._log_in)]
        routes += [web.post("/logout", self._private(self._log_out))]
        routes += [web.get(path, self._private(partial(self._show, page))) for path, page in PAGES.items()]
        routes += [web.get(path, self._private(partial(self._send, each))) for path, each in DOWNLOADS.items()]
        routes += [web.post(path, self._private(partial(self._act, action))) for path, action in ACTIONS.items()]
        application.add_routes([*routes, web.get("/{other:.*}", self._private(_go_home))])
        return application

    @property
    def _password_hash(self) -> str | None:
        return settings.password_hash if (settings := self._control.config.web) else None

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        response: web.StreamResponse
        try:
            refuse_other_sites(request, tls=self._settings.uses_tls, hosts=self._settings.hosts)
            response = await handler(request)
        except web.HTTPException as refusal:
            response = web.Response(status=refusal.status, text=refusal.text)
            response.headers.update({key: refusal.headers[key] for key in ("Location",) if key in refusal.headers})
        except _MISTAKES:
            response = web.Response(status=503, text="The box cannot answer just now.")
        except Exception:
            log.exception("a page failed")
            response = web.Response(status=500, text="The page failed unexpectedly; the journal has the details.")
        if not self._login_of(request):
            response.force_close()
        return response

    def _login_of(self, request: web.Request) -> Login | None:
        return self._logins.find(request.cookies.get(self._cookie, ""), self._password_hash, monotonic())

    def _private(self, handler: Private) -> Handler:
        async def with_login(request: web.Request) -> web.StreamResponse:
            if not (login := self._login_of(request)):
                back = request.raw_path if request.method == "GET" else "/"
                is_front_door = request.path == "/" and "live" not in request.query  # page.js reloads on a 403
                return self._login_page(200 if is_front_door else 403, back)
            self._trust(request.protocol)
            return await handler(request, login)

        return with_login

    def _login_page(self, status: int, back: str, problem: str = "") -> web.Response:
        return _html(render("login", has_password=bool(self._password_hash), back=back, problem=problem), status)

    async def _log_in(self, request: web.Request) -> web.Response:
        form, address = await _form(request), request.remote or ""
        if not (stored := self._password_hash):
            return self._login_page(403, "/")
        if wait := math.ceil(self._guesses.admit(address, monotonic())):
            response = self._login_page(429, _back(form), f"Too many tries. Wait {wait} s, then try again.")
            response.headers["Retry-After"] = str(wait)
            return response
        if not await asyncio.to_thread(check_password, stored, form.text("password")):
            return self._login_page(403, _back(form), "That is not the password.")
        self._guesses.proved_right(address)
        response, cookie = _redirect(_back(form)), self._logins.begin(stored, monotonic())
        secure = self._settings.uses_tls or None
        response.set_cookie(self._cookie, cookie, max_age=LOGIN_SECONDS, secure=secure, httponly=True, samesite="Lax")
        return response

    async def _log_out(self, request: web.Request, login: Login) -> web.Response:
        await _own_form(request, login)
        self._logins.end(request.cookies[self._cookie])
        return _redirect("/")

    async def _show(self, page: Page, request: web.Request, login: Login) -> web.Response:
        notice, status = None, 200
        if "live" not in request.query:
            notice, login.notice = login.notice, None
        shared = {"token": login.token, "here": request.raw_path, "notice": notice}
        shared["name"] = self._control.config.box.name
        try:
            template, values = await asyncio.to_thread(page, self._control, _query(request))
        except _MISTAKES as error:
            template, values, status = "problem", {"problem": _sentence(error)}, 404
        return _html(await asyncio.to_thread(render, template, **shared, **values), status)

    async def _send(self, download: Download, request: web.Request, login: Login) -> web.StreamResponse:
        try:
            found = await asyncio.to_thread(download, self._control, _query(request))
        except _MISTAKES as error:
            login.notice = Notice(_sentence(error), is_error=True)
            return _redirect(_back(_query(request)))
        if not isinstance(found, tuple):
            return web.FileResponse(found, headers={"Content-Type": "audio/wav"})
        disposition = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(found[0], safe='')}"}
        return web.Response(body=found[1], content_type="application/octet-stream", headers=disposition)

    async def _act(self, action: Action, request: web.Request, login: Login) -> web.Response:
        if request.path == "/restore":
            if (request.content_length or 0) > MAX_CHARACTERS:
                raise web.HTTPBadRequest(text=_sentence(TOO_LARGE))
            request = request.clone(client_max_size=MAX_CHARACTERS)
        form = await _own_form(request, login)
        try:
            login.notice = Notice(await asyncio.to_thread(action, self._control, form))
        except _MISTAKES as error:
            login.notice = Notice(_sentence(error), is_error=True, typed=form.text("text"))
        return _redirect(_back(form).partition("#")[0] if login.notice.is_error else _back(form))

    async def _shared_status(self) -> health.BoxStatus:
        if not self._status or (self._status.done() and monotonic() - self._status_at > STATUS_SECONDS):
            self._status = asyncio.create_task(asyncio.to_thread(health.status, self._control))
            self._status_at = monotonic()
        return await asyncio.shield(self._status)

    async def _health(self, _: web.Request) -> web.Response:
        status, body = monitoring.health(await self._shared_status())
        return web.json_response(body, status=status)

    async def _metrics(self, _: web.Request) -> web.Response:
        body = monitoring.metrics(await self._shared_status())
        return web.Response(body=body, headers={"Content-Type": monitoring.CONTENT_TYPE})


async def _static(request: web.Request) -> web.Response:
    if not (found := STATIC.get(request.match_info["name"])):
        raise web.HTTPNotFound
    return web.Response(body=found[1], content_type=found[0], headers={"Cache-Control": "max-age=31536000"})


async def _go_home(_request: web.Request, _login: Login) -> web.Response:
    return _redirect("/")


async def _add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(HEADERS)
    response.headers.setdefault("Cache-Control", "no-store")


async def _form(request: web.Request) -> Form:
    try:
        return Form((await request.post()).items())
    except (ValueError, LookupError, AssertionError) as error:  # the last is aiohttp's, for a part with no name
        raise web.HTTPBadRequest from error


async def _own_form(request: web.Request, login: Login) -> Form:
    form = await _form(request)
    if not hmac.compare_digest(form.text("token").encode(), login.token.encode()):
        raise web.HTTPForbidden(text="This form is out of date. Go back, and load the page again.")
    return form


def _query(request: web.Request) -> Form:
    return Form([*request.match_info.items(), *request.query.items()])


def _back(form: Form) -> str:
    return form.text("back") if _OWN_PATH.fullmatch(form.text("back")) else "/"


def _redirect(path: str) -> web.Response:
    return web.Response(status=303, headers={"Location": path})


def _html(text: str, status: int) -> web.Response:
    return web.Response(body=text.encode(errors="replace"), status=status, content_type="text/html", charset="utf-8")


def _sentence(error: object) -> str:
    text = str(error)
    if text.partition(" ")[0].isalpha():  # not a key or a path
        text = text[0].upper() + text[1:]
    return text if text.endswith("?") else f"{text}."
