"""Network lines from the wire to the hits, in a worker whose clock is simulated."""

import socket

import numpy as np
import pytest

from appliance.service.workers import hearing
from appliance.service.workers.messages import LineOrder, Serve
from appliance.service.workers.serving import Prepared, Serving
from appliance.speech.decoder import Decoder, Shed
from appliance.speech.grammars.grammar import read_grammar
from appliance.speech.recognition import compile_grammar
from appliance.speech.spotting import Hit, compile_phrases
from appliance.speech.utterance import Utterance
from firmware_iface.events import Gap, Opened
from firmware_iface.settings import LineSettings, parse_source
from firmware_iface.sources import open_board
from tests.rig.audiosocket_client import message
from tests.rig.boards import unused_port
from tests.rig.rtp_packets import packets
from tests.rig.speech import prompt, silence, synthetic

PHRASES = ["only person", "currently", "this conference", "password", "pound key"]
SPEECH = np.concatenate([silence(0.5), *[prompt("conf-onlyperson"), prompt("agent-pass")] * 2, silence(1)])


class Wire:
    """One call. Each `send` takes 20 ms of the clock."""

    def __init__(self, monkeypatch, model, kind, grammar=None):
        self.now, self._kind = 1000.0, kind
        monkeypatch.setattr(hearing, "monotonic", lambda: self.now)
        socket_type = socket.SOCK_DGRAM if kind == "rtp" else socket.SOCK_STREAM
        source = parse_source(f"{kind}:{unused_port(socket_type)}")
        self._board, self._serving = open_board(source), Serving(decoder := Decoder(model))
        self._serving.hearing.plans = {0: compile_phrases(model, PHRASES), 1: grammar}
        order = Serve({0: LineOrder(source, LineSettings("a"), (0, 1))}, new_model=False, realtime=False, clips=False)
        self._serving.serve(Prepared(order, decoder, {source: self._board}))
        self.wait(0.02)
        self._peer = socket.socket(type=socket_type)
        self._peer.connect(("127.0.0.1", source.port))
        if kind == "audiosocket":
            self._peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._peer.send(message(1, bytes(16)))
            self.wait(0.02)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._peer.close()
        self._board.close()

    def packets(self, samples):
        if self._kind == "rtp":
            return packets(samples)
        return [message(0x10, samples[at : at + 160].tobytes()) for at in range(0, len(samples) - 159, 160)]

    def send(self, pieces, seconds=0.02):
        for piece in pieces:
            self._peer.send(piece)
            self.wait(seconds)

    def wait(self, seconds):
        for _ in range(round(seconds * 100)):
            self.now += 0.01
            self._serving.poll(self.now)
            self._serving.hearing.decode(None)

    def events(self, kind):
        return [news.event for news in self._serving.hearing.news if isinstance(news.event, kind)]


@pytest.fixture(scope="module")
def spotted(en):
    return [hit for _, hit in Decoder(en).decode(compile_phrases(en, PHRASES), [SPEECH[:, None]])]


@pytest.mark.parametrize("kind", ["rtp", "audiosocket"])
@pytest.mark.parametrize(("within", "seconds"), [(1, 1), (3, 0.5), (6, 1), (8, 3)])
def test_a_stall_in_the_middle_of_a_phrase_changes_no_hit(monkeypatch, en, spotted, kind, within, seconds):
    at = round((spotted[within].start + spotted[within].end) / 2 * 50)
    with Wire(monkeypatch, en, kind) as wire:
        sent, late = wire.packets(SPEECH), at + round(50 * seconds)
        wire.send(sent[:at])
        wire.wait(seconds)
        wire.send(sent[at:late], 0)
        wire.send(sent[late:])
        wire.wait(1)
    assert [hit.phrase for hit in wire.events(Hit)] == [hit.phrase for hit in spotted] != []
    assert [hit.start for hit in wire.events(Hit)] == pytest.approx([hit.start for hit in spotted], abs=0.09)
    assert (len(wire.events(Opened)), wire.events(Gap | Shed)) == (1, [])


@pytest.mark.parametrize("kind", ["rtp", "audiosocket"])
@pytest.mark.parametrize("which", range(5))
def test_a_hit_comes_within_a_second_of_the_last_packet(monkeypatch, en, spotted, kind, which):
    with Wire(monkeypatch, en, kind) as wire:
        wire.send(wire.packets(SPEECH[: round((spotted[which].end + 0.06) * 8000)]))
        wire.wait(0.9)
    assert [hit.phrase for hit in wire.events(Hit)] == [hit.phrase for hit in spotted[: which + 1]]


def test_an_utterance_before_a_stall_is_not_heard_twice(monkeypatch, en, tmp_path):
    plan = compile_grammar(en, read_grammar(en, ["builtin:boolean"], tmp_path), live=True)
    with Wire(monkeypatch, en, "rtp", plan) as wire:
        sent = wire.packets(np.concatenate([synthetic("yes"), silence(2.5), synthetic("no"), silence(2)]))
        wire.send(sent[:130])
        wire.wait(1)
        wire.send(sent[130:])
    assert [utterance.text for utterance in wire.events(Utterance)] == ["yes", "no"]
