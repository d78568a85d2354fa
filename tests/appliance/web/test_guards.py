import hashlib
import socket
import ssl
from contextlib import ExitStack

import pytest
from prometheus_client.parser import text_string_to_metric_families

from appliance.control.web_access import own_certificate
from appliance.reporting.events import BOX
from appliance.service.config.web import WebSettings
from appliance.web import connections
from appliance.web.actions import ACTIONS
from appliance.web.downloads import DOWNLOADS
from appliance.web.logins import Guesses
from appliance.web.pages import PAGES
from tests.rig.box import LINE, Box
from tests.rig.waiting import wait_until
from tests.rig.web import HASH, PASSWORD, WebBox


@pytest.fixture(scope="module")
def shared_box(tmp_path_factory):
    with WebBox(tmp_path_factory.mktemp("web"), f'name = "grannys"\n{LINE}') as box:
        box.call("a", ("gift card", 0.9), caller="5550199", alert="scam")
        yield box


@pytest.fixture
def box(shared_box):
    shared_box.client.cookies.clear()
    return shared_box


def test_nothing_shows_without_a_login(box):
    answers = [box.get(path.format(number=1)) for path in [*PAGES, *DOWNLOADS, "/?live", "/other"]]
    answers += [box.client.post(box.url + path, {"number": 2, "wrong": "yes"}) for path in ACTIONS]
    for answer in answers:
        assert 'type="password"' in answer.text
        assert not any(word in answer.text for word in ("gift", "555", "grannys", "home"))
    assert "Nothing is marked" in box.type("marks")


def test_other_sites_are_refused(box):
    box.log_in()
    for headers in ({"Origin": "https://example.com"}, {"Origin": "null"}, {"Sec-Fetch-Site": "same-site"}):
        assert box.post("/mark", headers=headers, number=2, wrong="yes").status_code == 403
        assert box.get("/backup", headers=headers).status_code == 403
    assert box.post("/mark", token="é", number=2, wrong="yes").status_code == 403
    assert box.get("/metrics", headers={"Host": "example.com"}).status_code == 403
    assert "Nothing is marked" in box.type("marks")
    assert box.get("/calls", headers={"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}).ok
    for back in ("//127.0.0.1:9/", "/\\127.0.0.1:9/", "http://127.0.0.1:9/"):
        form = {"password": PASSWORD, "back": back}
        assert box.client.post(f"{box.url}/login", form, allow_redirects=False).headers["Location"] == "/"


def test_odd_requests_get_a_plain_answer(box):
    box.log_in()
    paths = ["/calls/99999999999999999999", "/calls/²", "/calls?day=0001-01-01", "/calls?before=x", "/list?name=%ff"]
    assert [box.get(path).status_code for path in paths] == [404] * len(paths)
    assert box.get("/calls?text=%00%ed%a0%80").ok
    assert all(box.post(path).ok for path in ACTIONS if path != "/settings")
    assert box.post("/phrases/add", text="x" * 100_000).status_code == 413
    for kind in ("multipart/form-data", "application/x-www-form-urlencoded; charset=none"):
        assert box.client.post(f"{box.url}/login", b"\xff", headers={"Content-Type": kind}).status_code in (400, 415)


def test_metrics_and_health_hold_no_phrase_or_number(box):
    text = box.get("/metrics").text
    samples = {(s.name, *s.labels.values()): s.value for f in text_string_to_metric_families(text) for s in f.samples}
    assert samples["tipring_late_frames_total", "home"] == 2
    assert samples["tipring_events_total", "home", "call_start"] == samples["tipring_line_up", "home"] == 1
    assert not any(word in text for word in ("gift", "555", "scam"))
    assert box.get("/health").json() == {"status": "ok", "faults": []}
    box.reporter.faults.begin(BOX, "config", "gift card")
    wait_until(lambda: box.get("/health").status_code == 503)
    assert box.get("/health").json() == {"status": "fault", "faults": ["config"]}


def test_idle_connections_lock_nobody_out_and_are_dropped(box, monkeypatch):
    with ExitStack() as stack:

        def stall():
            link = stack.enter_context(socket.create_connection(("127.0.0.1", box.port), 30))
            link.sendall(b"GET / HTTP/1.1\r\nHost: loc")
            return link

        first, *_ = [stall() for _ in range(connections.MAX_CONNECTIONS + 5)]
        assert "Heard lately" in box.log_in().text
        assert first.recv(1) == b""
        monkeypatch.setattr(connections, "STRANGER_SECONDS", 0.3)
        assert stall().recv(1) == b""


def test_the_password_comes_from_the_console_and_guesses_are_slowed(tmp_path):
    with WebBox(tmp_path, web="") as box:
        assert "web password" in box.get("/").text
        assert box.log_in("").status_code == 403
        assert "at least 8" in box.type("web password\nshort\nshort")
        box.type(f"web password\n{PASSWORD}\n{PASSWORD}")
        assert box.log_in(back="/calls").url.endswith("/calls")
        cookies = dict(box.client.cookies)
        box.post("/logout")
        assert box.get("/calls", cookies=cookies).status_code == 403
        box.log_in()
        box.type("set web.password another one")
        assert box.get("/calls").status_code == 403
        assert 429 in [box.log_in("wrong").status_code for _ in range(8)]
        box.type("unset web")
        wait_until(lambda: not box.listens())


@pytest.mark.parametrize(("addresses", "most"), [(1, 110), (100_000, 8700)])
def test_guesses_in_a_day(addresses, most):
    guesses = Guesses()
    assert sum(not guesses.admit(str(second % addresses), second) for second in range(86_400)) < most


def test_tls(tmp_path):
    assert [WebSettings(address=each).uses_tls for each in ("localhost", "::1", "0.0.0.0", "::", "10.0.0.2")] == [
        *[False] * 2,
        *[True] * 3,
    ]
    certificate = own_certificate(tmp_path)
    with WebBox(tmp_path, web=f'password_hash = "{HASH}"\ncert_file = "{certificate}"\n') as box:
        secure = box.url.replace("http", "https")
        assert box.get("/metrics", allow_redirects=False).headers["Location"] == f"{secure}/"
        box.url, box.client.verify = secure, str(certificate)
        assert "Heard lately" in box.log_in().text
        assert all(cookie.secure and cookie.has_nonstandard_attr("HttpOnly") for cookie in box.client.cookies)
        box.type("set web.cert_file missing.pem")
        wait_until(lambda: [fault.kind for fault in box.reporter.faults.active()] == ["web"])


def test_the_console_gives_the_fingerprint(tmp_path):
    with Box(tmp_path, '[web]\naddress = "0.0.0.0"\n') as box:
        shown, pem = box.type("web"), own_certificate(box.state_dir).read_text()
    digest = hashlib.sha256(ssl.PEM_cert_to_DER_cert(pem[pem.index("-----BEGIN CERT") :])).hexdigest().upper()
    assert shown.startswith("https://")
    assert digest in "".join(shown.split()).replace(":", "")


def test_an_open_page_learns_that_its_login_has_ended(box):
    assert (box.get("/").status_code, box.get("/?live").status_code) == (200, 403)
