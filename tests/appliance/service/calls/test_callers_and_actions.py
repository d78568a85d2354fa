"""What a caller's standing and an alert's actions make of a call, without I/O."""

import asyncio
from unittest.mock import Mock

import pytest
import tomlkit

from appliance.errors import UserError
from appliance.service.calls.call import Rules
from appliance.service.calls.outputs import KeepPrivate, Tell
from appliance.service.calls.switchboard import Switchboard
from appliance.service.config import parse_config
from appliance.service.listening import compile_config
from appliance.service.room import Room
from appliance.speech.spotting import Hit
from firmware_iface.events import CallEnd, CallerId, CallStart, Key, Played
from firmware_iface.gpio import Pin

KNOWN, BLOCKED, STRANGER = (CallerId(f"202555010{digit}") for digit in "012")
START, HIT = CallStart("ring"), Hit("gift card", 1, 2, 2.4, 0.99, heard="gift card", list_name="watch")
PBX, TAP = "audiosocket:9092", "alsa:tap"


def config_of(folder, source, *actions):
    top = {
        "callers": {"known": KNOWN.number, "blocked": BLOCKED.number},
        "list": {"watch": {"phrases": ["gift card"], "alert": 1}},
        "line": [{"name": "a", "source": source, "lists": ["watch"]}],
        "action": [{"list": "watch"} | action for action in actions],
    }
    return parse_config(tomlkit.dumps(top), folder / "t.toml")


def outcome(config, *news):
    """The types of the events and commands. News is for the caller's side, unless it comes with a side."""
    switchboard = Switchboard(Rules(compile_config(config).lines["a"], True, config.lines[0].source.behaviour.can))
    for number, side in enumerate(("caller", "callee")):
        switchboard.open(number, side)
    for seconds, event in enumerate(news):
        number, event = event if isinstance(event, tuple) else (0, event)
        switchboard.take(number, event, seconds / 10, 0)
    return " ".join(name_of(output) + "'" * (number == 1) for number, output in switchboard.outputs)


def name_of(output):
    if isinstance(output, KeepPrivate):
        return "deaf" if output.private else "hearing"
    return output.event.type if isinstance(output, Tell) else type(output).__name__


def test_a_known_call_on_a_tap_is_private_through_a_pause_and_the_next_call_is_not(tmp_path):
    pause = CallEnd("silence", True), CallStart("sound", True, certain=False)
    news = START, KNOWN, HIT, Key("1"), *pause, HIT, CallEnd("ring"), START, HIT
    assert outcome(config_of(tmp_path, TAP), *news) == (
        "call_start caller_id deaf call_end call_start call_end hearing call_start phrase alert"
    )


@pytest.mark.parametrize("before", [[STRANGER], [HIT], [CallerId(withheld="private")], [Played()] * 200])
@pytest.mark.parametrize("late", [KNOWN, BLOCKED])
def test_a_later_caller_id_earns_nothing(tmp_path, before, late):
    assert outcome(config_of(tmp_path, PBX), START, *before, late).endswith("caller_id")


def test_call_waiting_makes_no_call_known(tmp_path):
    waiting = CallerId(KNOWN.number, waiting=True)
    assert outcome(config_of(tmp_path, TAP), START, waiting, HIT) == "call_start caller_id phrase alert"


def test_a_blocked_caller_is_turned_away_or_else_listened_to(tmp_path):
    start = CallStart("audiosocket", caller=BLOCKED)
    assert outcome(config_of(tmp_path, PBX), start) == "call_start HangUp"
    assert outcome(config_of(tmp_path, TAP), start, HIT) == "call_start phrase alert"


@pytest.mark.parametrize(
    ("action", "expected"),
    [
        ({"hang_up": True}, "HangUp alert'"),
        ({"say": "Beware."}, "Play SetTimer alert'"),
        ({"say": "Beware.", "hang_up": True}, "Play SetTimer alert' HangUp"),
        ({"whisper": "Beware."}, "Play' SetTimer' alert'"),
        ({"announce": "Beware.", "pin": 17}, "Announce' SwitchPin' alert'"),
        ({"dialog": "d.toml"}, "Listen Play SetTimer alert' dialog"),
        ({"dialog": "d.toml", "hang_up": True}, "Listen Play SetTimer alert' dialog HangUp"),
    ],
)
def test_actions_go_out_before_their_alert_and_to_the_right_side(tmp_path, action, expected):
    (tmp_path / "d.toml").write_text('[state.warn]\nprompt = "Beware."\noutcome = "warned"')
    start = CallStart("audiosocket", call="7", overheard=True)
    done = outcome(config_of(tmp_path, PBX, action), start, (1, start), (1, HIT), Played())
    assert done == f"call_start call_start' phrase' {expected}"


@pytest.mark.parametrize(
    ("source", "actions", "message"),
    [
        (TAP, [{"hang_up": True}], "hang_up cannot be done on line 'a', whose source is alsa:"),
        ("rtp:4000", [{"hang_up": True}], "hang_up cannot"),
        (TAP, [{"whisper": "Psst."}], "whisper cannot"),
        ("file:a.wav", [{"say": "Beware."}], "say cannot"),
        ("file:a.wav", [{"dialog": "d.toml"}], "dialog cannot"),
        (PBX, [{"list": "scan", "pin": 4}], "no line has a list 'scan'"),
        (PBX, [{"lines": "b", "pin": 4}], "no line 'b'"),
        (PBX, [{"say": "A."}, {"hang_up": True}], "join the two"),
        (PBX, [{"say": "missing.wav"}], "missing.wav"),
    ],
)
def test_what_cannot_be_done_is_a_config_error(tmp_path, source, actions, message):
    with pytest.raises(UserError, match=message):
        compile_config(config_of(tmp_path, source, *actions))


def test_a_pin_rests_at_first_after_its_time_and_at_the_end(monkeypatch):
    """Only the call that opens a chip is replaced; tests/images/pins_on_a_pi_3.py has a real driver."""
    monkeypatch.setattr("gpiod.request_lines", request_lines := Mock())
    request, pin = request_lines.return_value, Pin("/dev/gpiochip0", 17, True)

    async def story():
        room = Room(Mock())
        room.keep_pins({pin})
        room.switch(pin, 0.01)
        await asyncio.sleep(0.02)
        room.switch(pin, 60)
        room.keep_pins({pin})
        room.close()

    asyncio.run(story())
    settings = request_lines.call_args.kwargs["config"][17]
    assert (settings.active_low, settings.bias.name) == (True, "PULL_UP")
    assert [call.args[1].value for call in request.set_value.call_args_list] == [0, 1, 0, 1, 0]
    assert request.mock_calls[-1][0] == "release"
