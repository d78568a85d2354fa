"""Apprise's Telegram and Pushover, pointed at servers on loopback that hold them to what those services document."""

import re
from html import unescape
from urllib.parse import parse_qsl

import pytest
from apprise.plugins.pushover import NotifyPushover
from apprise.plugins.telegram import NotifyTelegram
from requests.adapters import HTTPAdapter

from appliance.reporting.event_types import AlertEvent, CallFacts
from appliance.reporting.events import Event
from appliance.reporting.outputs.notify import sender
from appliance.reporting.request_output import Blame
from appliance.reporting.wording import notification_of
from tests.rig.receivers import WebServer

BOT, USER, APP = "123456789:s3cret-AAbb_cc", "u" * 30, "s3cret" * 5
URLS = {"telegram": f"tgram://{BOT}/4242", "pushover": f"pover://{USER}@{APP}"}
NAME = "<b>O'Neil & <a href=x>Söhne"


def telegram_shows(request):
    """Its HTML has a few tags and four named entities; any other `<`, `>` or `&` is refused or shown as it is."""
    sent = request.json
    assert (request.path, int(sent["chat_id"]), sent["parse_mode"]) == (f"/bot{BOT}/sendMessage", 4242, "HTML")
    text = re.sub("<b>([^<>]*)</b>", r"\1", sent["text"], count=1)
    assert not re.search("[<>]|&(?!(lt|gt|amp|quot|#[0-9]+|#x[0-9a-fA-F]+);)", text), text
    assert len(unescape(text)) <= 4096
    return unescape(text)


def pushover_shows(request):
    sent = dict(parse_qsl(request.body.decode()))
    assert (request.path, sent["token"], sent["user"], sent.get("html", "0")) == ("/1/messages.json", APP, USER, "0")
    assert len(sent["title"]) <= 250
    assert len(sent["message"]) <= 1024
    return f"{sent['title']}\n{sent['message']}"


@pytest.fixture
def server(monkeypatch):
    with WebServer() as server:
        monkeypatch.setattr(NotifyTelegram, "notify_url", f"{server.url}/bot")
        monkeypatch.setattr(NotifyPushover, "notify_url", f"{server.url}/1/messages.json")
        monkeypatch.setattr(HTTPAdapter, "send", HTTPAdapter.send)  # so that it is put back
        sender.watch(HTTPAdapter, "send", sender._judge_answer)
        yield server


def notification(*phrases):
    fields = CallFacts("7", caller="5550123", caller_name=NAME).fields() | AlertEvent("scam", phrases, 1, 2).fields()
    return notification_of(Event("id", "alert", "home", fields, 0, False), "mum", None, 0)


@pytest.mark.parametrize(("service", "shows"), [("telegram", telegram_shows), ("pushover", pushover_shows)])
def test_the_reader_sees_the_words_as_they_were_written(server, service, shows):
    sent = notification("gift card")
    assert sender.send(URLS[service], sent) is None
    assert [shows(request).split() for request in server.taken] == [f"{sent.title} {sent.body}".split()]
    assert NAME in sent.body


def test_a_long_one_is_cut_to_pushovers_limit_and_not_lost(server):
    assert sender.send(URLS["pushover"], notification(*["word " * 40] * 6)) is None
    assert "It looks like a scam" in pushover_shows(server.taken[0])


@pytest.mark.parametrize("service", URLS)
@pytest.mark.parametrize(("status", "blame"), [(400, Blame.EITHER), (401, Blame.EITHER), (429, Blame.RECEIVER)])
def test_a_refusal_is_told_without_the_token(server, service, status, blame):
    server.answer = lambda _: status
    refusal = sender.send(URLS[service], notification("gift card"))
    assert (refusal.blame, str(status) in str(refusal), "s3cret" in str(refusal)) == (blame, True, False)
