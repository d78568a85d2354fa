import re
import stat
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from appliance.errors import UserError
from appliance.reporting.event_types import (
    AlertEvent,
    CallerIdEvent,
    CallFacts,
    DialogEvent,
    LastingFaultEvent,
    MessageEvent,
    RingEvent,
)
from appliance.reporting.events import Event
from appliance.reporting.outputs.notify import NotifySettings
from appliance.reporting.settings import ReportingSettings
from appliance.reporting.wording import notification_of
from tests.rig.command import tipring
from tests.rig.daemon import Daemon
from tests.rig.receivers import MailServer, WebServer
from tests.rig.waiting import wait_until

NOON = datetime(2027, 1, 4, 12, 5, tzinfo=UTC).timestamp()
CALLER = CallFacts("7", caller="5550123", caller_name="TAX OFFICE")


def words(body, call=CALLER, late=0, uncertain=False):
    event = Event("id", body.type, "home", call.fields() | body.fields(), NOON, uncertain)
    return notification_of(event, "mum", ZoneInfo("America/New_York"), NOON + late)[:2]


def problem(reporter):
    return wait_until(reporter.faults.active)[0].message


def test_an_alert_says_who_where_when_and_why():
    scam = AlertEvent("scam", ["arrest warrant", "gift card"], 1, 2, reasons=["threatens", "asks for gift cards"])
    assert words(scam) == (
        "Possible scam call on home",
        'A caller shown as 5550123 ("TAX OFFICE") was on the line "home" at 07:05 EST on Monday 4 January. '
        "It looks like a scam, because the caller threatens and asks for gift cards. "
        'These words were heard: "arrest warrant" and "gift card".',
    )
    title, body = words(scam, CallFacts(), late=3 * 3600)
    assert title.startswith("Earlier")
    assert body.startswith("An unknown caller")
    assert body.endswith("held up for 3 hours.")
    assert "at an unknown time" in words(scam, late=1e9, uncertain=True)[1]


def test_only_a_scam_list_speaks_of_a_scam():
    assert "scam" not in str(words(AlertEvent("cancelling", ["close my account"], 1, 2)))
    assert "was said in time" in words(AlertEvent("notice", [], 0, 30))[1]
    assert "scam" not in str(words(AlertEvent("scam", ["tipring test"], 0, 0, test=True)))
    assert words(LastingFaultEvent("device", "unplugged", False), CallFacts())[0] == "Problem over at mum"


def test_a_callers_name_stays_text_in_a_mail(tmp_path, start, alert):
    name = "Zoë\r\nBcc: eve@example.com\r\n\r\n<img src=x>"
    with MailServer(tmp_path) as server:
        alert(start(NotifySettings(server.url(), ca_file=server.ca_file)), "a", call=CallFacts("7", caller=name))
        (mail,) = server.wait_for(1)
    assert (mail["Subject"], mail["Bcc"], server.recipients) == (
        "Possible scam call on desk",
        None,
        ["ann@example.com"],
    )
    assert mail.get_content_type() == "text/plain"
    assert "Zoë  Bcc: eve" in mail.get_content()


def test_a_callers_name_stays_text_in_html_and_markdown(start, alert):
    with WebServer() as server:
        outputs = [NotifySettings(f"json://127.0.0.1:{server.port}/{to}?format={to}") for to in ("html", "markdown")]
        alert(start(*outputs), "a", call=CallFacts("7", caller="<b>[x](http://x) @everyone"))
        bodies = {request.path: request.json["message"] for request in server.wait_for(2)}
    assert "&lt;b&gt;" in bodies["/html"]
    assert not any(live in bodies["/markdown"] for live in ("[x](", "@everyone", "http://"))


def test_mail_waits_out_an_outage_and_one_that_is_refused_blocks_no_other(tmp_path, start, alert):
    with MailServer(tmp_path) as server:
        server.stop()
        reporter = start(NotifySettings(server.url(), ca_file=server.ca_file))
        alert(reporter, "first", "spam", "last")
        assert problem(reporter) == "notify.1 (mailtos): nothing listens there; is the server running?"
        server.start()
        first, last = (mail.get_body(["plain"]).get_content() for mail in server.wait_for(2))
        wait_until(lambda: not reporter.faults.active() and not reporter.health().outputs[0].waiting)
    assert ('"first"' in first, '"last"' in last, len(server.taken)) == (True, True, 2)
    assert any("refused for good" in fault.message and "554" in fault.message for fault in reporter.faults.recent())


def test_one_wrong_recipient_does_not_flood_the_others(tmp_path, start, alert):
    with MailServer(tmp_path) as server:
        reporter = start(NotifySettings(server.url(to="ann@example.com,nobody@example.com"), ca_file=server.ca_file))
        alert(reporter, "a")
        assert "only some of its recipients" in problem(reporter)
        wait_until(lambda: not reporter.health().outputs[0].waiting)
    assert server.recipients == ["ann@example.com"]


def test_each_mistake_is_named_without_the_token_and_loses_nothing(tmp_path, start, alert, caplog, capfd, monkeypatch):
    monkeypatch.setattr("appliance.reporting.output.FIRST_DELAY_SECONDS", 60)
    with MailServer(tmp_path) as mail, WebServer(tmp_path, tls=True, answer=lambda _: 400) as web:
        push = f"ntfys://127.0.0.1:{web.port}/s3cret?mode=private"
        mistakes = [
            ("login was refused", NotifySettings(mail.url("s3cret-not"), ca_file=mail.ca_file)),
            ("certificate is not trusted", NotifySettings(mail.url())),
            ("certificate is not trusted", NotifySettings(push)),
            ("it answers 400", NotifySettings(push, ca_file=web.ca_file)),
            ("does not understand", NotifySettings("tgrm://s3cret/1")),
        ]
        reporter = start(*(settings for _, settings in mistakes))
        alert(reporter, "a")
        wait_until(lambda: len(reporter.faults.active()) == len(mistakes))
        for (advice, _), output in zip(mistakes, reporter.health().outputs, strict=True):
            assert advice in output.problem
            assert output.waiting
        assert "s3cret" not in f"{reporter.health()} {reporter.history(100)} {caplog.text} {capfd.readouterr()}"
        assert not mail.taken
        web.answer = lambda _: 200
        reporter.configure(ReportingSettings("box", outputs=(mistakes[3][1],)))
        assert web.wait_for(1)[0].json["title"] == "Possible scam call on desk"


def test_a_mistyped_address_is_a_fault_before_any_alert(start, monkeypatch):
    monkeypatch.setattr("appliance.reporting.outputs.notify.output.CHECK_AFTER_SECONDS", 0.1)
    assert "does not understand notify.url" in problem(start(NotifySettings("tgram://no-token")))


@pytest.mark.parametrize(
    "mistake", [{"url": "s3cret"}, {"url": "ntfys://a/s3cret?VERIFY=no"}, {"url": "ntfy://a", "timezone": "../Mars"}]
)
def test_wrong_settings_are_refused(mistake):
    with pytest.raises(UserError, match=r"notify\.") as refusal:
        NotifySettings(**mistake)
    assert "s3cret" not in str(refusal.value)


def test_from_the_console_to_a_person(tmp_path):
    def console(script):
        return tipring("console", "--config", daemon.path, input=script)

    with WebServer() as server, Daemon(tmp_path, {"name": "mum"}) as daemon:
        daemon.ready()
        push, hook = f"ntfy://127.0.0.1:{server.port}/s3cret?mode=private", f"{server.url}/hook/s3cret"
        said = console(f"set notify.url {push}\nset webhook.url {hook}\nsave\ntest\n").stdout
        assert "notify.1 (ntfy): delivered\nwebhook.1 (127.0.0.1): delivered" in said
        taken = {request.path: request.json for request in server.taken}
        assert (taken["/"]["title"], taken["/hook/s3cret"]["type"], len(server.taken)) == ("Test from mum", "alert", 2)
        server.stop()
        failed = console("get\nstatus\ntest\n")
        assert "webhook.1 (127.0.0.1): nothing listens there" in failed.stdout
        assert failed.returncode
        assert daemon.stop() == 0
        doctor = tipring("doctor", "--config", daemon.path).stdout
    assert re.search(r"PROBLEM.*webhook.1.*nothing listens", doctor)
    assert "s3cret" not in said + failed.stdout + failed.stderr + doctor + daemon.log + str(daemon.events())
    assert not daemon.path.stat().st_mode & stat.S_IROTH


@pytest.mark.parametrize(
    "body", [RingEvent(1), DialogEvent("screen", "passed", "ask", {}, False), MessageEvent("a", 3)]
)
def test_no_type_of_event_lets_a_caller_mention_or_link(body):
    _, text = words(body, CallFacts("an-id", caller="www.evil.com", caller_name="@everyone http://x"))
    assert not [part for part in ("@everyone", "://", "evil.com", "an-id") if part in text]
    assert "www.evil.com" in text.replace("\N{WORD JOINER}", "")


def test_a_waiting_caller_is_named_and_not_the_first():
    assert words(CallerIdEvent("5550199", None, None, waiting=True))[1].startswith("A caller shown as 5550199 called")
    assert words(CallerIdEvent(None, None, "private", waiting=True))[1].startswith("An unknown caller")
