"""What is read from SIP messages, descriptions and metadata, and what is answered."""

import random
import re
import socket
import threading
import time

import numpy as np
import pytest
from dns import message as dns_message
from dns import resolver, rrset

from firmware_iface.errors import SourceError
from firmware_iface.events import KEYS, CallerId
from firmware_iface.settings import parse_source
from firmware_iface.sip.agent.locating import locate
from firmware_iface.sip.agent.registration import Registration
from firmware_iface.sip.media_port import MediaPort
from firmware_iface.sip.message import MAX_MESSAGE_BYTES, read_message
from firmware_iface.sip.metadata import read_metadata
from firmware_iface.sip.notices import Parties
from firmware_iface.sip.sdp import SDP, Negotiation, read_sdp
from firmware_iface.sip.signalled_board import start_of
from tests.rig.siprec import METADATA, recording_offer

KEY = "WVNfX19zZW1jdGwgKCkgewkyMjA7fQp9CnVubGVz"
OFFER = f"""v=0
c=IN IP4 192.0.2.1
m=video 5000 RTP/AVP 99
m=audio 7078 RTP/SAVP 9 8 0 2 102 120 101
a=rtpmap:2 G726-32/8000
a=rtpmap:120 telephone-event/16000
a=rtpmap:101 telephone-event/8000
a=crypto:1 AEAD_AES_256_GCM inline:{KEY}
a=crypto:2 AES_CM_128_HMAC_SHA1_80 inline:{KEY}|2^31
a=sendonly
"""


def invite(headers, body=""):
    return f"INVITE sip:box@b SIP/2.0\r\ni: 1@a\r\nTo: <sip:100@b>\r\n{headers}\r\n\r\n{body}".encode()


@pytest.mark.parametrize(
    ("headers", "caller"),
    [
        ('From: "Doe, \\"J\\" <x>" <sip:0301234@fritz.box;user=phone>;tag=1', CallerId("0301234", 'Doe, "J" <x>')),
        ("f: sip:%2B15550123@a;tag=1", CallerId("+15550123")),
        ("FROM :\r\n Jörg <tel:+49301234;phone-context=x>", CallerId("+49301234", "Jörg")),
        ("From: <sip:+15550123;cpc=ordinary@a>", CallerId("+15550123")),
        (
            "From: Ann <sip:5550123@a>\r\nP-Asserted-Identity: <sip:5550199@a>, <tel:5550199>",
            CallerId("5550199", "Ann"),
        ),
        ("From: <sip:trunk@a>\r\nRemote-Party-ID: <sip:5550199@a>;party=calling", CallerId("5550199")),
        ("From: <sip:x@anonymous.invalid>\r\nP-Asserted-Identity: <sip:5550199@a>", CallerId(withheld="private")),
        ('From: "Unknown" <sip:Unknown@a>', CallerId(name="Unknown", withheld="unavailable")),
        ("From: <sip:withheld@a>", CallerId(withheld="private")),
        ("From: <sip:192.0.2.1:5060>", CallerId(withheld="unavailable")),
        ('From: "\x1b[2J" <sip:%0A1@a>', CallerId("1", "[2J")),
    ],
)
def test_the_caller(headers, caller):
    assert start_of(read_message(invite(headers)).parties, "sip").caller == caller


def test_an_awkward_call_id_is_replaced():
    start = start_of(Parties("../a b"), "sip")
    assert (len(start.call), start.pbx_id) == (36, "../a b")


@pytest.mark.parametrize(
    ("body", "key"), [("Duration=160\r\nSignal=5", "5"), ("signal = 11", "#"), ("d", "D"), ("Signal=16", None)]
)
def test_the_key_of_an_info(body, key):
    assert read_message(invite("c: application/dtmf-relay", body)).key == key


@pytest.mark.parametrize(
    ("typed", "account"),
    [(" 620 ", "<sip:620@box>"), ("a b@home.test", "<sip:a%20b@home.test>"), ("me@mail@tel", "<sip:me%40mail@tel>")],
)
def test_a_username_stays_a_name(typed, account):
    assert Registration(parse_source("sip:5060", registrar="box", username=typed), None, None).account == account


def test_a_wrong_certificate_file_is_not_taken_for_the_registrars_fault(tmp_path):
    source = parse_source("sip:5060", registrar="127.0.0.1:9", username="a", transport="tls", ca_file=tmp_path / "ca")
    with pytest.raises(SourceError, match=r"cannot read .*ca: No such file"):
        locate(source, 0)
    source.ca_file.write_text("no certificate")
    with pytest.raises(SourceError, match="must be PEM"):
        locate(source, 0)


def test_an_answer_mirrors_the_offer():
    negotiation, offer = Negotiation("192.0.2.2", speaks=True), read_sdp(OFFER.encode())
    answer = negotiation.answer(offer, {1: 4000})
    assert re.findall(r"m=.*\d|a=recvonly|crypto:\S+ \S+", answer) == [
        *("m=video 0 RTP/AVP 99", "m=audio 4000 RTP/SAVP 8 101", "crypto:2 AES_CM_128_HMAC_SHA1_80", "a=recvonly")
    ]
    assert KEY not in answer
    assert negotiation.answer(offer, {1: 4000}) == answer  # Its version moves only with a change.
    assert re.search(r"o=\S+ \d+ 2 .*a=sendrecv", negotiation.offer(4000), re.S)


def media_at(host, port=4000):
    [offer] = read_sdp(f"c=IN IP4 {host}\r\nm=audio {port} RTP/AVP 0\r\n".encode())
    return Negotiation("127.0.0.1", speaks=True).media(offer)


@pytest.mark.parametrize(("host", "is_held"), [("0.0.0.0", True), ("hold.invalid", True), ("pbx.example", False)])
def test_only_an_address_that_means_none_holds_a_call(host, is_held):
    assert media_at(host).is_held == is_held


def test_a_peer_that_gives_a_host_name_gets_prompts_where_it_called_from():
    with socket.socket(type=socket.SOCK_DGRAM) as peer, socket.socket(type=socket.SOCK_DGRAM) as own:
        peer.bind(("127.0.0.1", 0))
        peer.settimeout(5)
        port = MediaPort(own, "127.0.0.1", media_at("pbx.example", peer.getsockname()[1]), lambda host: False)
        port.send(np.zeros(160, np.int16), 0)
        assert peer.recv(2000)[12:] == b"\xff" * 160


DRAFT = """<recording xmlns="urn:ietf:params:xml:ns:recording"><participant id="1"><aor>5550123@a</aor><name>Ann</name>
<send>x</send></participant><participant id="2"><aor>sip:200@b</aor><send>y</send><send>z</send></participant>
<participant id="3"><send>z</send></participant>
<stream id="x"><label>a</label></stream><stream id="y"><label>b</label></stream><stream id="z"><label>c</label></stream>
</recording>"""


@pytest.mark.parametrize(
    ("metadata", "parties", "sides"),
    [
        (METADATA, ("+15550123", "Ann", "200"), ["callee", "caller", "party 3"]),
        (DRAFT, ("5550123", "Ann", "200"), ["callee", "caller", None]),
        ('<!DOCTYPE a [<!ENTITY b "c">]>' + DRAFT, ("sbc", "", "100"), ["caller", "callee", "party 3"]),
    ],
    ids=["standard", "draft", "entities"],
)
def test_metadata(metadata, parties, sides):
    read = read_metadata(read_message(invite("f: <sip:sbc@a>\r\nc: application/rs-metadata+xml", metadata)))
    assert (read.parties[1:], [read.side(label, place, 3) for place, label in enumerate("bac")]) == (parties, sides)


def understand(data):
    if message := read_message(data):
        start_of(read_metadata(message).parties, "sip")
        assert message.key in (None, *KEYS)
        negotiation, offer = Negotiation("::1", speaks=True), read_sdp(message.body(SDP) or b"")
        usable = {index: 4000 for index, each in enumerate(offer) if each.is_audio and not each.obstacle}
        for index in usable:
            negotiation.media(offer[index])
        assert all(re.fullmatch(r"[a-z]=[ -~]+", line) for line in negotiation.answer(offer, usable).splitlines())
    return message


SAMPLES = [
    invite('From: "A" <sip:1@[::1]:5>;tag=1\r\nc: application/sdp\r\nl: 999', OFFER),
    invite('c: multipart/mixed; boundary="part"', recording_offer()),
    invite("c: application/dtmf-relay", "Signal=10"),
]


def test_no_damage_raises_or_reaches_the_answer():
    chance, words = (
        random.Random(1),
        [b"", b"\0", b"\r", b"\n", b"\xff", b"\xc2\xb2", b"9" * 30, *(bytes([c]) for c in b'"<>:;= /%\\')],
    )
    read = 0
    for _ in range(6000):
        data = bytearray(chance.choice(SAMPLES))
        for _ in range(chance.randint(1, 6)):
            at = chance.randrange(len(data))
            data[at : at + chance.choice((0, 1, 9))] = chance.choice(words)
        read += bool(understand(bytes(data)))
    assert read > 5000


@pytest.mark.parametrize(
    "word", [b" ", b"\r\n ", b'"\\', b"; ", b"<a>", b"--part", b"\nm=audio 1 a 0", b"boundary ", b"1"]
)
def test_a_message_of_the_greatest_length_is_read_quickly(word):
    began = time.process_time()
    for sample in SAMPLES:
        for at in range(20, len(sample), 97):
            understand(sample[:at] + word * ((MAX_MESSAGE_BYTES - len(sample)) // len(word)) + sample[at:])
    assert time.process_time() - began < 3


def test_a_registrar_is_found_by_its_srv_records(monkeypatch):
    def answer():
        for _ in range(2):
            data, asker = server.recvfrom(999)
            reply = dns_message.make_response(dns_message.from_wire(data))
            records = "20 0 5072 127.0.0.2.", "10 0 5071 127.0.0.1."
            reply.answer.append(rrset.from_text("_sip._tcp.provider.test.", 0, "IN", "SRV", *records))
            server.sendto(reply.to_wire(), asker)

    with socket.socket(type=socket.SOCK_DGRAM) as server:
        server.bind(("127.0.0.1", 0))
        monkeypatch.setattr(resolver, "default_resolver", ours := resolver.Resolver(configure=False))
        ours.port, ours.nameservers = server.getsockname()[1], ["127.0.0.1"]
        threading.Thread(target=answer, daemon=True).start()
        source = parse_source("sip:5060", registrar="sip:provider.test", username=620, transport="TCP")
        assert [[hop.port for hop in locate(source, attempt)] for attempt in (0, 1)] == [[5071, 5072], [5072, 5071]]


@pytest.mark.parametrize(
    ("source", "keys", "advice"),
    [
        ("sip:fritz.box", {}, "is the registrar"),
        ("sip:620@fritz.box:5060", {}, "is the registrar"),
        ("sip:5060", {"registrar": "fritz.box"}, "needs a username"),
        ("sip:5060", {"registrar": "sip:a:secret@b;transport=tcp", "username": "a"}, "keys of their own"),
        ("sip:5060", {"password": "top:secret"}, "cannot hold a colon"),
        ("sip:5060", {"username": "620@box>;x=<y"}, "and perhaps its domain"),
        ("sip:5060", {"username": "@box"}, "and perhaps its domain"),
        ("sip:5060", {"username": 'a", realm="b'}, "a quote"),
        ("sip:5060", {"auth_username": "office\\"}, "a backslash"),
        ("sip:5060", {"registrar": "[1.2]", "username": "a"}, "take a host"),
        ("siprec:5060", {"registrar": "a"}, "does not apply"),
    ],
)
def test_mistakes_in_the_settings(source, keys, advice):
    with pytest.raises(SourceError, match=advice) as raised:
        parse_source(source, **keys)
    assert "secret" not in str(raised.value)
