"""Real web and mail servers on loopback, which can be away, or refuse what they are told to.

with WebServer(tmp_path) as server:
    ...  # post to server.url
    server.wait_for(1)[0].json
"""

import email
import email.policy
import json
import ssl
import threading
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from tests.rig.boards import unused_port
from tests.rig.mosquitto import make_certificate
from tests.rig.waiting import wait_until


class Request(NamedTuple):
    path: str
    headers: Message
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Server:
    def __init__(self, folder, tls):
        self.port, self.taken, self._running, self._tls = unused_port(), [], None, None
        if tls:
            self.ca_file = make_certificate(folder, f"authority-{self.port}")
            certificate = make_certificate(folder, f"server-{self.port}", self.ca_file, "IP:127.0.0.1")
            self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            self._tls.load_cert_chain(certificate, certificate.with_suffix(".key"))

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        if self._running:
            self.stop()

    def wait_for(self, count):
        wait_until(lambda: len(self.taken) >= count)
        return self.taken.copy()


class WebServer(Server):
    """`answer` gives a request's status, or that and its headers. `asked` has every request, `taken` those it took."""

    def __init__(self, folder=None, *, tls=False, answer=lambda request: 200):
        super().__init__(folder, tls)
        self.url = f"http{'s' * tls}://127.0.0.1:{self.port}"
        self.answer, self.asked = answer, []

    def start(self):
        server = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_POST(self):
                request = Request(self.path, self.headers, self.rfile.read(int(self.headers["Content-Length"] or 0)))
                server.asked.append(request)
                answer = server.answer(request)
                status, headers = answer if isinstance(answer, tuple) else (answer, {})
                server.taken += [request] * (status < 300)
                self.send_response(status)
                body = b"{}" * (status != 204)
                for name, value in {**headers, "Content-Length": len(body)}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

            do_GET = do_POST

            def log_message(self, *_):
                pass

        self._running = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        self._running.handle_error = lambda *_: None
        if self._tls:
            self._running.socket = self._tls.wrap_socket(self._running.socket, server_side=True)
        threading.Thread(target=self._running.serve_forever, args=(0.02,), daemon=True).start()

    def stop(self):
        self._running.shutdown()
        self._running.server_close()
        self._running = None


class MailServer(Server):
    """It wants STARTTLS and a login. Mail for nobody@ and mail that holds the word "spam" are refused for good."""

    PASSWORD = "s3cret-token"

    def __init__(self, folder):
        super().__init__(folder, tls=True)
        self.recipients = []

    def url(self, password=PASSWORD, to="ann@example.com"):
        return f"mailtos://box:{password}@127.0.0.1:{self.port}?from=box@example.com&to={to}"

    def start(self):
        def check(_server, _session, _envelope, _mechanism, login):
            return AuthResult(success=login.password.decode() == self.PASSWORD, handled=False)

        options = {"tls_context": self._tls, "require_starttls": True, "auth_required": True, "authenticator": check}
        self._running = Controller(self, "127.0.0.1", self.port, server_hostname="localhost", **options)
        self._running.start()

    def stop(self):
        self._running.stop()
        self._running = None

    async def handle_RCPT(self, _server, _session, envelope, address, _options):
        if address.startswith("nobody@"):
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, _server, _session, envelope):
        mail = email.message_from_bytes(envelope.content, policy=email.policy.default)
        if "spam" in mail.get_body(["plain"]).get_content():
            return "554 Refused"
        self.recipients += envelope.rcpt_tos
        self.taken.append(mail)
        return "250 OK"
