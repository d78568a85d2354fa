import random
import threading
import time
from email.utils import formatdate

import pytest

from appliance.errors import UserError
from appliance.reporting.event_types import CallFacts, StatusEvent
from appliance.reporting.outputs.webhook import WebhookSettings
from appliance.reporting.request_output import http_refusal
from appliance.reporting.settings import ReportingSettings
from tests.rig.receivers import WebServer
from tests.rig.waiting import wait_until

pytestmark = pytest.mark.usefixtures("quick_retries")


def phrases(requests):
    return [request.json["phrases"][0] for request in requests]


def problem(reporter):
    return wait_until(reporter.faults.active)[0].message


def settle(reporter):
    wait_until(lambda: not any(output.waiting for output in reporter.health().outputs) and not reporter.faults.active())


def test_by_default_only_alerts_and_lasting_faults_are_posted(tmp_path, start, say, alert, monkeypatch):
    with WebServer(tmp_path, tls=True) as server:
        url = server.url.replace("//", "//ann:p%40ss@") + "/hook/é x?key=a%2Fb#no"
        reporter = start(WebhookSettings(url, ca_file=server.ca_file))
        reporter.faults.begin("desk", "hiccup", "gone at once")
        reporter.faults.end("desk", "hiccup")
        say(reporter, range(700))
        alert(reporter, "gift card", call=CallFacts("7", caller="555", caller_name="Zoë\r\nX-Evil: 1"))
        monkeypatch.setattr("appliance.reporting.faults.LASTING_SECONDS", 0)
        reporter.faults.begin("desk", "device", "unplugged")
        posted, fault = server.wait_for(2)
    assert posted.body.decode() == reporter.history(3)[0].to_json()
    assert (fault.json["type"], fault.json["fault"]) == ("lasting_fault", "device")
    assert posted.path == "/hook/%C3%A9%20x?key=a%2Fb"
    assert (posted.headers["Content-Type"], posted.headers["Authorization"]) == (
        "application/json",
        "Basic YW5uOnBAc3M=",
    )
    assert "X-Evil" not in posted.headers


def test_every_event_can_be_had(start, say):
    with WebServer() as server:
        reporter = start(WebhookSettings(server.url, ("*",), authorization="Bearer x"))
        say(reporter, [1])
        reporter.emit("desk", StatusEvent("listening", 0, 7, 0, 0, None))
        say(reporter, range(300))
        assert [request.json.get("seq") for request in server.wait_for(302)] == [1, None, *range(2, 302)]
        assert server.taken[0].headers["Authorization"] == "Bearer x"


@pytest.mark.parametrize("trouble", ["away", 301, 401, 404, 429, 500, 503])
def test_nothing_is_lost_to_trouble_or_a_restart_and_the_token_is_not_shown(start, say, alert, caplog, trouble):
    with WebServer(answer=lambda _: (trouble, {"Location": "/moved"})) as server:
        if trouble == "away":
            server.stop()
        settings = WebhookSettings(f"{server.url}/hook/s3cret?key=s3cret")
        reporter = start(settings)
        alert(reporter, "a", "b")
        say(reporter, range(5))
        alert(reporter, "c")
        assert f"webhook.1 (127.0.0.1): {'nothing listens' if trouble == 'away' else 'it answers'}" in problem(reporter)
        wait_until(lambda: trouble == "away" or len(server.asked) > 5)
        wait_until(lambda: reporter.health().outputs[0].waiting == 3)
        shown = f"{reporter.health()} {reporter.history(100)} {settings} {caplog.text}"
        reporter.close(60)
        server.answer = lambda _: 204
        if trouble == "away":
            server.start()
        settle(start(settings))
        assert phrases(server.taken) == ["a", "b", "c"]
    assert "s3cret" not in shown
    assert "/moved" not in [request.path for request in server.asked]


@pytest.mark.parametrize("status", [400, 403, 404, 410, 422, 500])
def test_an_event_that_is_refused_for_good_blocks_none_behind_it(start, alert, status):
    with WebServer(answer=lambda request: status if b'"bad' in request.body else 200) as server:
        reporter = start(WebhookSettings(server.url))
        alert(reporter, "a", "bad 1", "bad 2")
        problem(reporter)
        alert(reporter, "b", "bad 3", "c", "d")
        assert phrases(server.wait_for(4)) == ["a", "b", "c", "d"]
        settle(reporter)
    told = [event.fields["message"] for event in reporter.history(100) if event.fields.get("active")]
    assert sum("refused for good" in message and str(status) in message for message in told) == 3


@pytest.mark.parametrize("seed", range(3))
def test_a_flaky_receiver_gets_all_that_it_takes_once_and_in_order(start, alert, monkeypatch, seed):
    def answer(request):
        return chance.choice([429, 503]) if chance.random() < 0.2 else statuses[int(request.json["phrases"][0])]

    monkeypatch.setattr("appliance.reporting.request_output.RequestOutput.longest_delay_seconds", 0.01)
    chance = random.Random(seed)
    statuses = [*chance.choices([200, 400, 404, 500], [5, 1, 1, 1], k=60), 200]
    with WebServer(answer=answer) as server:
        reporter = start(WebhookSettings(server.url))
        alert(reporter, *range(len(statuses)))
        settle(reporter)
    assert phrases(server.taken) == [str(number) for number, status in enumerate(statuses) if status == 200]


def test_it_backs_off_and_waits_as_long_as_it_is_asked_to(start, alert):
    times = []

    def answer(_):
        times.append(time.monotonic())
        return 503 if len(times) < 8 else (429, {"Retry-After": "1"}) if len(times) == 8 else 200

    with WebServer(answer=answer) as server:
        alert(start(WebhookSettings(server.url)), "a")
        server.wait_for(1)
    assert times[7] - times[6] >= 0.7 * 0.002 * 2**6
    assert times[8] - times[7] >= 1


def test_a_receiver_that_hangs_holds_up_no_other(start, alert):
    release = threading.Event()
    with WebServer(answer=lambda _: release.wait() and 200) as stuck, WebServer() as working:
        alert(start(WebhookSettings(stuck.url), WebhookSettings(working.url)), "a", "b")
        assert phrases(working.wait_for(2)) == ["a", "b"]
        release.set()
        assert phrases(stuck.wait_for(2)) == ["a", "b"]


def test_each_keeps_its_own_backlog_when_the_tables_change(start, alert):
    with WebServer(answer=lambda request: 503 if request.path == "/typo" else 200) as server:
        typo, right, other = (WebhookSettings(f"{server.url}/{name}") for name in ("typo", "right", "other"))
        reporter = start(typo, other)
        alert(reporter, "a")
        wait_until(lambda: [output.waiting for output in reporter.health().outputs] == [1, 0])
        reporter.configure(ReportingSettings("box", outputs=(other, right)))
        settle(reporter)
    assert [request.path for request in server.taken] == ["/other", "/right"]


@pytest.mark.parametrize(
    ("host", "trusted", "advice"), [("127.0.0.1", False, "not trusted"), ("localhost", True, "mismatch")]
)
def test_certificates_are_checked(tmp_path, start, alert, host, trusted, advice):
    with WebServer(tmp_path, tls=True) as server:
        reporter = start(WebhookSettings(f"https://{host}:{server.port}", ca_file=server.ca_file if trusted else None))
        alert(reporter, "a")
        assert advice in problem(reporter)
        assert not server.asked


@pytest.mark.parametrize("url", ["s3cret", "ftp://a/s3cret", "https:///s3cret", "http://a:s3cret", "http://[s3cret"])
def test_a_wrong_url_is_refused_without_being_repeated(url):
    with pytest.raises(UserError, match=r"webhook\.url") as refusal:
        WebhookSettings(url)
    assert "s3cret" not in str(refusal.value)


def test_a_delay_may_be_asked_for_as_a_date():
    def delay(text):
        return http_refusal(503, text, "webhook").asked_delay

    assert 500 < delay(formatdate(time.time() + 600, usegmt=True)) <= 600
    assert [delay(text) for text in ("Sun, 06 Nov 1994 08:49:37 GMT", "soon", "", None, "120", "9" * 5000)] == [
        0,
        0,
        0,
        0,
        120,
        3600,
    ]
