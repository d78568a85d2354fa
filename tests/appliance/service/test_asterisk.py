"""The example dialplan on a real Asterisk. Calls take real time, so each test places all of its calls at once."""

import signal
import socket
import uuid
from pathlib import Path

import numpy as np
import pytest
import soundfile

from tests.rig.asterisk import DIAL, SOURCE, Exchange, Script, note
from tests.rig.boards import unused_port
from tests.rig.command import json_lines
from tests.rig.daemon import Daemon
from tests.rig.speech import prompt, silence, synthetic
from tests.rig.waiting import wait_until

LISTEN = "Gosub(tipring-listen,s,1)"
ANSWER = ["Set(TIPRING_FALLBACK=elsewhere,s,1)", "Goto(tipring-answer,s,1)"]
ELSEWHERE = f"""
[elsewhere]
exten => s,1,{note("state", "${CHANNEL(state)}")}
 same => n,Answer()
 same => n,{note("fallback")}
 same => n,Hangup()
exten => next,1,{note("next", "${TIPRING_OUTCOME}/${TIPRING_ANSWER_call_type}")}
[tipring-transfer]
exten => 100,1,{note("transferred", "${EXTEN}")}
exten => 202,1,{note("transferred", "${EXTEN}")}
 same => n,{DIAL}
"""
KNOWN, BLOCKED, STRANGER = "2025550100", "2025550101", "2025550102"
CALLERS = {"known": ["(202) 555-0100"], "blocked": ["+1 202 555 0101"]}
PHRASES = ["only person", "password"]
LINE = {"name": "pbx", "source": SOURCE, "phrases": PHRASES, "dtmf": True}
DIALOGS = Path(__file__).parents[3] / "examples/dialogs"
PERSON, PASSWORD = prompt("conf-onlyperson"), prompt("agent-pass")
# In seconds, and well below the pauses in the calls. Under load, Asterisk's recording and its ChanSpy each drop a
# little audio, and the listening channel ends some time after the call.
TOLERANCE, END_TOLERANCE = 0.8, 1.6


@pytest.fixture(scope="module")
def exchange(tmp_path_factory):
    with Exchange(tmp_path_factory.mktemp("sip"), ELSEWHERE) as exchange:
        yield exchange


def murmur(exchange, seconds):
    """A party who only listens still sends RTP, which keeps the PBX's recording going."""
    return exchange.say(silence(seconds))


def assert_as_recorded(daemon, calls):
    spotted = json_lines("spot", *(f"--phrase={phrase}" for phrase in PHRASES), *(call.recording for call in calls))
    for call in calls:
        recorded = [hit for hit in spotted if hit["file"] == str(call.recording)]
        heard = sorted(daemon.events("phrase", call=call.id), key=lambda hit: hit["start"])
        assert [hit["phrase"] for hit in heard] == [hit["phrase"] for hit in recorded] != [], call.number
        assert [hit["start"] for hit in heard] == pytest.approx([hit["start"] for hit in recorded], abs=TOLERANCE)
        for end in daemon.events("call_end", call=call.id):
            assert end["duration"] == pytest.approx(soundfile.info(call.recording).duration, abs=END_TOLERANCE)
            assert end["cause"] == "far end hung up"


def test_a_call_is_heard_whole_on_either_side_and_leaves_no_trace(tmp_path, exchange):
    person, password, quiet = exchange.say(PERSON), exchange.say(PASSWORD), ["Answer(,i)", murmur(exchange, 20)]
    in_turn = [murmur(exchange, 3.5), person, murmur(exchange, 0.5)], ["Wait(1)", "Answer()", password, *quiet]
    in_a_row, greeting = [DIAL.replace(")", ",,g)"), DIAL], ["Answer(,i)", person]
    scripts = {
        "ringing": Script([LISTEN, DIAL], [person], ["Ringing()", "Wait(5)", *quiet]),
        "ringing after a menu": Script(["Answer()", LISTEN, DIAL], [murmur(exchange, 4), person], ["Wait(3)", *quiet]),
        "hold": Script([LISTEN, DIAL], [person, "Wait(3)", password], quiet),
        "silence left out": Script([LISTEN, DIAL], ["Wait(2)", person, "Wait(0.5)", password, "Wait(1)"], quiet),
        "both": Script(["Gosub(tipring-listen,s,1(both))", DIAL], *in_turn),
        "caller": Script([LISTEN, DIAL], *in_turn),
        "callee": Script(["Gosub(tipring-listen,s,1(callee))", DIAL], *in_turn),
        "two callees": Script(["Gosub(tipring-listen,s,1(callee))", *in_a_row], [murmur(exchange, 20)], greeting),
        "keys": Script([LISTEN, DIAL], [person, "SendDTMF(12)"], quiet),
        "unanswered": Script([LISTEN, DIAL], [], ["Ringing()", "Wait(3)"]),
    }
    records, logged = len(exchange.pbx.records), len(exchange.pbx.log)
    with Daemon(tmp_path, {"line": [LINE]}) as daemon:
        calls = dict(zip(scripts, exchange.call(*daemon.ready() and scripts.values()), strict=True))
        exchange.wait_until_idle()
        assert daemon.stop() == 0
    assert_as_recorded(daemon, [calls[name] for name in list(scripts)[:5]])
    sides = {
        name: [(hit["side"], hit["phrase"]) for hit in daemon.events("phrase", call=calls[name].id)] for name in calls
    }
    assert sides["both"] == sides["callee"] + sides["caller"] == [("callee", "password"), ("caller", "only person")]
    assert sides["two callees"] == [("callee", "only person")] * 2
    assert len(daemon.events("call_start")) == len(daemon.events("call_end")) == len(calls)
    assert daemon.events("fault") == daemon.events("gap") == daemon.events("dtmf") == []
    dialled = [call.id for call in (*calls.values(), calls["two callees"])]
    assert sorted(row[-1] for row in exchange.pbx.records[records:]) == sorted(dialled)
    assert [line for line in exchange.pbx.log[logged:] if "NOTICE" not in line] == []


def test_twenty_calls_at_once_give_the_hits_of_their_recordings(tmp_path, exchange):
    speeches = [np.concatenate([silence(0.4 + n / 20), *[PERSON, PASSWORD][:: (-1) ** n]]) for n in range(20)]
    callee = ["Wait(1)", "Answer(,i)", murmur(exchange, 20)]
    scripts = [Script([LISTEN, DIAL], [exchange.say(speech)], callee) for speech in speeches]
    with Daemon(tmp_path, {"line": [LINE]}) as daemon:
        calls = exchange.call(*daemon.ready() and scripts)
        exchange.wait_until_idle()
        assert daemon.stop() == 0
    assert_as_recorded(daemon, calls)
    assert (len(daemon.events("phrase")), daemon.events("status")[-1]["lost_frames"]) == (40, 0)


def test_no_call_suffers_while_tipring_is_stopped_or_hangs(tmp_path, exchange):
    talk = Script([LISTEN, DIAL], [murmur(exchange, 1.5)], ["Answer(,i)", murmur(exchange, 20)])
    dialog = Script(ANSWER, ["Wait(9)"])
    logged = len(exchange.pbx.log)
    *talks, sent_away, told_sorry = exchange.call(*[talk] * 20, dialog, Script(ANSWER[1:], ["Wait(9)"]))
    exchange.wait_until_idle()
    assert all(call.caller_finished for call in talks)
    assert sent_away.reached("fallback")
    assert np.abs(soundfile.read(told_sorry.recording)[0]).max() > 0.1
    assert len(exchange.pbx.log) - logged < 200
    with socket.create_server(("127.0.0.1", 9092)):  # it takes connections, and never answers
        talked, sent_away = exchange.call(talk, dialog)
        exchange.wait_until_idle()
    assert talked.caller_finished
    assert sent_away.reached("fallback")


@pytest.mark.parametrize(("blow", "cause"), [(signal.SIGTERM, "stopped"), (signal.SIGKILL, "box failed")])
def test_calls_outlast_a_restart_and_each_ends_with_its_true_cause(tmp_path, exchange, blow, cause):
    (tmp_path / "wait.toml").write_text('[state.ask]\nprompt = "Well?"\nkeys = {1 = "one"}\non_match.outcome = "one"')
    steps = [exchange.say(np.tile(PERSON, 20))], ["Answer(,i)", murmur(exchange, 70)]
    with Daemon(tmp_path, {"line": [LINE | {"dialog": "wait.toml"}]}) as first:
        asked, talked = exchange.call(*first.ready() and [Script(ANSWER, ["Wait(9)"]), Script([LISTEN, DIAL], *steps)])
        first.wait_for("call_start", 2)
        first.process.send_signal(blow)
        first.wait()
        wait_until(lambda: asked.reached("fallback"))
    with Daemon(tmp_path, {"line": [LINE]}) as second:
        hit = second.wait_for("phrase", call=talked.id)[0]
        exchange.phones.command("channel request hangup all")
        exchange.wait_until_idle()
        second.wait_for("call_end", call=talked.id, cause="far end hung up")
        assert second.stop() == 0
    ends = {event["id"]: event for run in (first, second) for event in run.events("call_end")}.values()
    assert [end["cause"] for end in ends] == [cause, cause, "far end hung up"]
    recorded = json_lines("spot", "-p", "only person", talked.recording)
    assert pytest.approx(hit["start"], abs=TOLERANCE) in [each["start"] for each in recorded]
    assert hit["end"] == pytest.approx(soundfile.info(talked.recording).duration, abs=2.5)
    outcomes = [(event["outcome"], event["hung_up"]) for event in first.events("dialog", call=asked.id)]
    assert outcomes == [("interrupted", False)] * (blow == signal.SIGTERM)


def test_the_example_dialogs_answer_connect_and_screen(tmp_path, exchange):
    """A call keeps its dialog, so each example is put in force while the calls to the one before go on."""

    def saying(*texts):
        return exchange.say(np.concatenate([p for text in texts for p in (silence(0.4), synthetic(text), silence(2))]))

    def config(dialog):
        return {"callers": CALLERS, "line": [{"name": "pbx", "source": SOURCE, "dialog": f"{DIALOGS}/{dialog}.toml"}]}

    def place(dialog, answered, *scripts):
        daemon.reload(config(dialog))
        calls = exchange.call(*scripts)
        daemon.until(lambda: all(daemon.events("call_start", call=call.id) for call in calls[:answered]))
        return calls

    callers = [
        ["Wait(4)", saying("my calling card please"), "Wait(20)"],
        ["Wait(1)", "SendDTMF(3)", "Wait(20)"],
        ["Wait(1)"],
    ]
    asking = [Script(["Set(TIPRING_NEXT=elsewhere,next,1)", *ANSWER], caller) for caller in callers]
    for_mary = Script(ANSWER, ["Wait(3)", saying("Mary Johnson"), "SendDTMF(1)", "Wait(20)"], ["Answer()"])
    friend = Script(ANSWER, ["Wait(1)", saying("is Margaret Wilson there"), "Wait(20)"], number=STRANGER)
    seller = Script(ANSWER, ["Wait(1)", saying("good morning", "hello"), "Wait(2.5)", exchange.say(PERSON)])
    listed = [Script(ANSWER, ["Wait(9)"], number=number) for number in (KNOWN, BLOCKED)]
    records = len(exchange.pbx.records)
    with Daemon(tmp_path, config("screen-asterisk")) as daemon:
        daemon.ready()
        passed, left_message, known, blocked = place("screen-asterisk", 2, friend, seller, *listed)
        calls, (connected,) = place("operator", 3, *asking), place("directory", 1, for_mary)
        wait_until(lambda: passed.reached("transferred"))
        (again,) = place("screen-asterisk", 0, friend)
        exchange.wait_until_idle()
        assert daemon.stop() == 0
    told = [(*daemon.events("dialog", call=call.id), *daemon.events("call_end", call=call.id)) for call in calls]
    assert [(dialog["answers"], dialog["hung_up"], end["cause"]) for dialog, end in told] == [
        ({"call_type": "calling card"}, False, "box hung up"),
        ({"call_type": "person to person"}, False, "box hung up"),
        ({}, True, "far end hung up"),
    ]
    assert [call.noted("next") for call in calls[:2]] == ["placed/calling card", "placed/person to person"]
    assert not any(call.reached("fallback") for call in (*calls, connected, passed, left_message, blocked))
    assert np.abs(soundfile.read(calls[2].recording)[0]).max() > 0.1, "the caller hears the prompt"
    rows = exchange.pbx.records[records:]
    assert sorted(row[-1] for row in rows) == sorted(
        call.id for call in (*calls, connected, passed, left_message, known, blocked, again)
    )

    assert connected.noted("transferred") == daemon.events("dialog", call=connected.id)[0]["transfer"] == "202"
    assert any(row[-1] == connected.id and row[7] == "Dial" and "ANSWERED" in row for row in rows)

    assert (known.noted("state"), again.noted("state")) == ("Ring", "Ring"), "they went on unanswered"
    assert not any(daemon.events("call_start", call=call.id) for call in (known, blocked, again))
    (message,) = daemon.events("message", call=left_message.id)
    assert len(json_lines("spot", "-p", "only person", message["file"])) == 1


def test_the_payment_line_takes_an_account_a_date_and_an_amount(tmp_path, exchange):
    def say(*parts):
        return exchange.say(np.concatenate([silence(0.3), *parts, silence(2.5)]))

    account = say(*(prompt(f"digits/{digit}") for digit in "409617"))
    day, amount = "friday the twenty first of march", "forty two dollars and fifty cents"
    spoken = [
        "Wait(1)",
        account,
        say(synthetic(day)),
        say(synthetic(f"{amount} please")),
        say(synthetic("that's correct")),
    ]
    keyed = ["Wait(1)", *(f"SendDTMF({keys}w,100,100)" for keys in ("12#", "409617#", "20270321", "42*5#", "1"))]
    line = {"name": "pbx", "source": SOURCE, "dialog": str(DIALOGS / "payment.toml")}
    with Daemon(tmp_path, {"line": [line]}) as daemon:
        calls = exchange.call(*daemon.ready() and [Script(ANSWER, [*steps, "Wait(20)"]) for steps in (spoken, keyed)])
        exchange.wait_until_idle()
        assert daemon.stop() == 0
    (by_voice,), (by_keys,) = (daemon.events("dialog", call=call.id) for call in calls)
    assert (by_voice["outcome"], by_keys["outcome"]) == ("confirmed", "confirmed"), daemon.events("utterance")
    assert by_voice["answers"] == {"account": "409617", "date": "????0321", "amount": "USD42.50", "confirm": "yes"}
    assert by_keys["answers"] == {"account": "409617", "date": "20270321", "amount": "42.50", "confirm": "yes"}
    assert (by_voice["words"]["date"], by_voice["words"]["amount"], by_keys["words"]["amount"]) == (day, amount, "42*5")


def test_audio_in_the_wrong_coding_is_a_fault_that_names_the_cure(tmp_path, exchange):
    dials = {
        "slin": ("audiosocket", "AudioSocket/{}/{}/c(slin)", {}, None),
        "own": ("audiosocket", "AudioSocket/{}/{}", {}, "c(slin)"),
        "alaw": ("audiosocket", "AudioSocket/{}/{}/c(alaw)", {}, "c(slin)"),
        "g722": ("audiosocket", "AudioSocket/{}/{}/c(g722)", {}, "c(slin)"),
        "gsm": ("audiosocket", "AudioSocket/{}/{}/c(gsm)", {}, "c(slin)"),
        "rtp ulaw": ("rtp", "UnicastRTP/{}/c(ulaw)", {}, None),
        "rtp slin16": ("rtp", "UnicastRTP/{}/c(slin16)", {}, None),
        "rtp slin": ("rtp", "UnicastRTP/{}/c(slin)", {}, "rate = 8000"),
        "rtp slin cured": ("rtp", "UnicastRTP/{}/c(slin)", {"rate": 8000}, None),
        "rtp g722": ("rtp", "UnicastRTP/{}/c(g722)", {}, "G.711"),
    }
    lines, scripts, speech = [], [], exchange.say(PERSON)
    for name, (kind, dial, keys, _) in dials.items():
        address = f"127.0.0.1:{unused_port(socket.SOCK_DGRAM if kind == 'rtp' else socket.SOCK_STREAM)}"
        lines.append({"name": name, "source": f"{kind}:{address}", "phrases": PHRASES, **keys})
        scripts.append(Script([f"Dial({dial.format(address, uuid.uuid4())})"], [speech]))
    with Daemon(tmp_path, {"workers": 1, "line": lines}) as daemon:
        calls = exchange.call(*daemon.ready() and scripts)
        exchange.wait_until_idle()
        assert daemon.stop() == 0
    assert all(call.caller_finished for call in calls)
    for name, (*_, cure) in dials.items():
        found = [cure in fault["message"] for fault in daemon.events("fault", line=name, active=True) if cure]
        heard = [event["type"] for event in daemon.events(line=name) if event["type"] in ("phrase", "fault")]
        assert (found, heard) == (([True], ["fault"]) if cure else ([], ["phrase"])), name


def has_warning(path):
    """Whether the warning, a tone, is in a recording."""
    return abs(np.fft.rfft(soundfile.read(path)[0], 80_000)[15_500:15_520]).max() > 200


def test_alerts_act_in_listened_calls_but_for_known_callers(tmp_path, exchange):
    soundfile.write(tmp_path / "warning.wav", 0.3 * np.sin(2 * np.pi * 1551 / 8000 * np.arange(6000)), 8000)
    actions = {
        "only person": {"say": "warning.wav"},
        "goodbye": {"whisper": "warning.wav"},
        "password": {"hang_up": True},
        "gift card": {"dialog": "ask.toml"},
    }
    question = 'prompt = "warning.wav"\ngrammar = "builtin:boolean"\non_match = { outcome = "asked" }'
    (tmp_path / "ask.toml").write_text(f"[state.known]\n{question}")
    config = {
        "callers": CALLERS,
        "list": {name: {"phrases": [name], "alert": 1} for name in actions},
        "action": [{"list": name} | action for name, action in actions.items()],
        "line": [{"name": "a", "source": SOURCE, "lists": list(actions)}],
    }
    name = "O'Neil (a, b^c $x"
    route = [f"Set(CALLERID(name)={name})", "Gosub(tipring-listen,s,1(both))", DIAL]
    ears = {party: f"MixMonitor(,r({tmp_path}/{party}${{CALL}}.wav))" for party in ("caller", "callee")}
    callee = ["Wait(1)", "Answer(,i)", ears["callee"], murmur(exchange, 20)]
    talks = [
        (STRANGER, PERSON, 1.5),
        ("", prompt("vm-goodbye"), 3),
        (KNOWN, PERSON, 1.5),
        (BLOCKED, PERSON, 0),
        ("", PASSWORD, 9),
        ("", np.concatenate([synthetic("a gift card"), silence(2.5), synthetic("that's correct")]), 2.5),
    ]
    scripts = [
        Script(
            route,
            [ears["caller"], exchange.say(np.concatenate([silence(0.5), speech, silence(after)]))],
            callee,
            number,
        )
        for number, speech, after in talks
    ]
    with Daemon(tmp_path, config) as daemon:
        warned, coached, known, blocked, cut_off, asked = calls = exchange.call(*daemon.ready() and scripts)
        exchange.wait_until_idle()
        assert daemon.stop() == 0
    heard = [[party for party in ears if has_warning(tmp_path / f"{party}{call.number}.wav")] for call in calls[:3]]
    assert heard == [["caller", "callee"], ["callee"], []]
    assert [call.caller_finished for call in calls] == [True, True, True, False, False, True]
    assert all(has_warning(tmp_path / f"{party}{asked.number}.wav") for party in ears)
    assert [(each["call"], each["answers"]) for each in daemon.events("dialog")] == [(asked.id, {"known": "yes"})]
    done = {event["call"]: event["actions"] for event in daemon.events("alert")}
    assert done == {warned.id: ["say"], coached.id: ["whisper"], cut_off.id: ["hang_up"], asked.id: ["dialog"]}
    facts = {"caller": STRANGER, "caller_name": name, "called": str(warned.number), "pbx_id": warned.noted("id")}
    assert daemon.events(call=warned.id) == daemon.events(call=warned.id, **facts)
    told = [{(event["type"], event["standing"]) for event in daemon.events(call=call.id)} for call in (known, blocked)]
    assert told == [{(kind, "known") for kind in ("caller_id", "call_start", "call_end")}, {("caller_id", "blocked")}]
