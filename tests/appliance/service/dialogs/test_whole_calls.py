"""Grammars and the example dialogs on the real daemon, with callers who listen before they speak."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import soundfile

from appliance.errors import UserError
from appliance.service.config import parse_config
from appliance.service.listening import compile_config
from tests.rig.audiosocket_client import AudioSocketCall
from tests.rig.boards import unused_port
from tests.rig.daemon import Daemon
from tests.rig.modem_simulator import ModemSimulator
from tests.rig.sound_card import SoundCard
from tests.rig.speech import prompt, silence, synthetic, synthetic_in
from tests.rig.waiting import wait_until

EXAMPLES = Path(__file__).parents[4] / "examples" / "dialogs"


def answer(text, czech=False):
    return np.r_[silence(0.3), synthetic_in("cs", text) if czech else synthetic(text), silence(2.5)]


@pytest.fixture(scope="module")
def pbx(tmp_path_factory):
    ports = {"directory": unused_port(), "operator": unused_port(), "directory-cs": unused_port()}
    lines = [
        {"name": name, "source": f"audiosocket:127.0.0.1:{port}", "dialog": str(EXAMPLES / f"{name}.toml")}
        for name, port in ports.items()
    ]
    lines[-1]["language"] = "cs"
    with Daemon(tmp_path_factory.mktemp("pbx"), {"line": lines}) as daemon:
        yield daemon.ready(), ports


def call_over_audiosocket(pbx, dialog, *answers):
    """Each answer, spoken or keyed, waits for a prompt to begin. Returns the call's events, once it is over."""
    daemon, ports = pbx
    with AudioSocketCall(ports[dialog]) as call:
        for spoken, each in enumerate(answers, 1):
            wait_until(lambda: call.heard.any())
            if each.isdecimal():
                call.press(each)
            else:
                call.say(answer(each, czech=dialog.endswith("-cs")), paced=True)
                daemon.wait_for("utterance", spoken, call=str(call.id))
        wait_until(call.ended.is_set)
    daemon.wait_for("call_end", call=str(call.id))
    return daemon.events(call=str(call.id))


def outcome(events):
    assert [event["type"] for event in events[-2:]] == ["dialog", "call_end"]
    return events[-2]["outcome"], events[-2]["answers"]


def test_a_script_gives_the_value_and_one_that_fails_is_a_fault(tmp_path):
    rules = "$r = technical support {out.desk = 3 * 100}\n | customer service {out = null.desk};"
    (tmp_path / "desks.abnf").write_text(f"#ABNF 1.0;\n{rules}")
    soundfile.write(tmp_path / "call.wav", np.r_[answer("customer service"), answer("technical support")], 8000)
    with Daemon(tmp_path, {"line": [{"name": "desk", "source": "file:call.wav", "grammar": "desks.abnf"}]}) as daemon:
        failed, heard = daemon.wait_for("utterance", 2)
    assert (failed["rejected"], heard["rejected"], heard["value"]) == (True, False, {"desk": 300})
    began, ended = daemon.events("fault", fault="script")
    assert ("desks.abnf, line 3" in began["message"], began["active"], ended["active"]) == (True, True, False)


def test_the_examples_take_several_calls_at_once_over_audiosocket(pbx):
    calls = [
        ("directory", "John Smith", "no", "what is the weather like", "technical support", "yes"),
        ("directory", "Mary Johnson please", "1"),
        ("operator", "I would like to use my calling card please"),
        ("operator", "operator"),
        ("operator", "3"),
        ("operator", *["what is the weather like"] * 3),
        ("directory-cs", "Marie Svobodová", "ne děkuji", "jaké bude zítra počasí", "technická podpora", "ano"),
        ("directory-cs", "Marie Svobodová prosím", "1"),
    ]
    with ThreadPoolExecutor(len(calls)) as callers:
        events = list(callers.map(lambda call: call_over_audiosocket(pbx, *call), calls))
    assert list(map(outcome, events)) == [
        ("connect", {"name": "302", "confirm": "yes"}),
        ("connect", {"name": "202", "confirm": "yes"}),
        ("placed", {"call_type": "calling card"}),
        ("operator", {"call_type": "operator"}),
        ("placed", {"call_type": "person to person"}),
        ("operator", {}),
        ("connect", {"name": "302", "confirm": "yes"}),
        ("connect", {"name": "202", "confirm": "yes"}),
    ]
    assert not pbx[0].events("dtmf")  # the lines did not ask for them


NAMESAKES = """
[state.name]
prompt = "Who would you like to speak to?"
grammar = "staff.csv"
on_match = { outcome = "connect" }
"""


def test_a_caller_says_which_of_two_namesakes_is_meant(tmp_path):
    staff = "Mary Johnson,201,Sales\nMary Johnson,202,Repairs\nKathy Wilson,203,\nCathy Wilson,204,\nJohn Smith,205,\n"
    (tmp_path / "staff.csv").write_text(staff)
    (tmp_path / "d.toml").write_text(NAMESAKES)
    port = unused_port()
    with Daemon(tmp_path, {"line": [{"name": "a", "source": f"audiosocket:{port}", "dialog": "d.toml"}]}) as daemon:

        def ask_for(name, choice):
            with AudioSocketCall(port) as call:
                wait_until(lambda: call.heard.any())
                call.say(answer(name), paced=True)
                daemon.wait_for("utterance", call=str(call.id))
                call.press(choice) if choice.isdecimal() else call.say(answer(choice), paced=True)
                return daemon.wait_for("dialog", call=str(call.id))[0]["answers"]["name"]

        daemon.ready()
        with ThreadPoolExecutor(3) as callers:
            chosen = callers.map(ask_for, ("Mary Johnson", "Cathy Wilson", "John Smith"), ("the second one", "1", "2"))
            assert list(chosen) == ["202", "203", "205"]


def test_a_hang_up_in_a_prompt_ends_the_dialog(pbx):
    daemon, ports = pbx
    with AudioSocketCall(ports["directory"]) as call:
        wait_until(lambda: call.heard.any())
    daemon.wait_for("call_end", call=str(call.id))
    assert outcome(daemon.events(call=str(call.id))) == ("hung_up", {})


def wait_for_a_whole_prompt(modem):
    before = len(modem.heard)
    wait_until(lambda: (loud := np.abs(modem.heard[before:]) > 50).any() and not loud[-8000:].any())


@pytest.mark.parametrize(
    ("dialog", "answers", "expected"),
    [
        ("directory", ["John Smith", "yes"], ("connect", {"name": "201", "confirm": "yes"})),
        ("operator", ["make it a collect call please"], ("placed", {"call_type": "collect"})),
    ],
)
def test_an_example_through_a_modem_whose_line_echoes(tmp_path, dialog, answers, expected):
    with ModemSimulator(tmp_path, echo=0.2) as modem:
        line = {"name": "a", "source": modem.source, "answer": 1, "dialog": str(EXAMPLES / f"{dialog}.toml")}
        with Daemon(tmp_path, {"line": [line]}) as daemon:
            wait_until(modem.ready.is_set)
            modem.call(rings=1)
            for spoken, text in enumerate(answers, 1):
                wait_for_a_whole_prompt(modem)  # its echo must not pass for an answer
                modem.say(answer(text))
                daemon.wait_for("utterance", spoken)
            [end] = daemon.wait_for("call_end")
            assert outcome(daemon.events(call=end["call"])) == expected
            wait_until(lambda: modem.on_hook.is_set() and modem.ready.is_set())

            modem.call(rings=1)
            daemon.wait_for("call_start", 2)
            modem.hang_up()
            assert daemon.wait_for("dialog", 2)[1]["outcome"] == "hung_up"
            wait_until(modem.on_hook.is_set)


def test_on_a_tap_the_echo_of_a_goodbye_starts_no_new_call(tmp_path):
    (tmp_path / "d.toml").write_text('[state.closed]\nprompt = "We are closed."\noutcome = "closed"')
    line = {"name": "a", "source": SoundCard.source, "playback": "speaker", "dialog": "d.toml"}
    with (
        SoundCard(tmp_path) as card,
        Daemon(tmp_path, {"status_seconds": 1, "line": [line]}, card.environment) as daemon,
    ):
        daemon.wait_for("status", state="listening")
        card.play(prompt("hello"))
        daemon.wait_for("dialog", outcome="closed")
        daemon.wait_for("status", len(daemon.events("status")) + 2)
        assert len(daemon.events("call_start")) == 1


def test_a_line_with_a_grammar_reports_each_utterance(tmp_path):
    parts = [silence(0.5), prompt("digits/17"), silence(1.6), prompt("auth-thankyou"), silence(1.6), prompt("vm-no")]
    soundfile.write(tmp_path / "call.wav", np.concatenate(parts), 8000)
    line = {"name": "a", "source": "file:call.wav", "grammar": ["builtin:number", "builtin:boolean"]}
    with Daemon(tmp_path, {"line": [line]}) as daemon:
        assert daemon.wait() == 0
        heard = daemon.events("utterance")
    assert [None if event["rejected"] else event["value"] for event in heard] == ["17", None, "no"]
    assert 0.4 < heard[0]["start"] < heard[0]["end"] < 1.9


def config_of(folder, keys, source="audiosocket:127.0.0.1:9092"):
    return parse_config(f'[[line]]\nname = "a"\nsource = "{source}"\n{keys}', folder / "tipring.toml")


def test_a_grammar_is_compiled_again_only_when_one_of_its_files_has_changed(tmp_path):
    (tmp_path / "main.abnf").write_text("#ABNF 1.0; $r = call $<names.abnf#r>;")
    (tmp_path / "names.abnf").write_text("#ABNF 1.0; public $r = john;")
    first = compile_config(config := config_of(tmp_path, 'grammar = "main.abnf"'))
    assert compile_config(config, first).lines["a"].grammar is first.lines["a"].grammar
    (tmp_path / "names.abnf").write_text("#ABNF 1.0; public $r = john | mary;")
    assert "mary" in [mark.text for mark in compile_config(config, first).lines["a"].grammar.marks]


def test_a_dialog_needs_a_line_of_its_own_that_can_play(tmp_path):
    with pytest.raises(UserError, match="file: sources cannot"):
        config_of(tmp_path, 'dialog = "d.toml"', "file:call.wav")
    with pytest.raises(UserError, match="cannot have both"):
        config_of(tmp_path, 'dialog = "d.toml"\ngrammar = "g.abnf"')
