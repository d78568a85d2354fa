"""Files that the release at commit d1de903 saved or accepted open whole. Never change them: add those of a later one.

The config was saved by its console. The model was made by its `enroll`, from two of Asterisk's prompts and a random
network of one narrow layer, which keeps the file small.
"""

from pathlib import Path

import numpy as np
import pytest
import soundfile

from appliance.password import check_password
from appliance.service.config import load_config
from appliance.service.dialogs.dialog import compile_dialog
from appliance.service.listening import compile_config
from appliance.speech.model import load_model
from appliance.training.hmm.language_files import read_language
from tests.rig.command import json_lines
from tests.rig.speech import prompt, silence

FIXTURES = Path(__file__).parent / "fixtures"


def values(holder, names):
    return tuple(getattr(holder, name) for name in names.split())


def test_a_config():
    config = compile_config(load_config(FIXTURES / "config-1.toml")).config
    box = values(config.box, "name state_dir model workers realtime status_seconds")
    assert box == ("front-office", FIXTURES / "state", "en", 2, False, 30)
    desk, modem, pbx = config.lines
    assert values(desk.source, "address rate channels format playback") == ("usb:9-9.9", 48000, 2, "S16_LE", "hw:9")
    assert values(desk.settings, "name channel gain country side dtmf") == ("front desk", 1, 60, "uk", "caller", True)
    listed = ("do not hang up", "gift card", "wire transfer", "bitcoin machine")
    assert (desk.phrases, desk.threshold) == (("calling card", "Dr. Nguyen [W IH N]", *listed), 0.7)
    assert [(each.name, each.alert) for each in desk.lists] == [("scam", 2)]
    assert (modem.settings.answer, modem.source.modem_init) == (2, ("AT+VCID=1",))
    assert modem.dialog == FIXTURES / "dialog-1.toml"
    assert values(pbx.source, "port peers max_calls") == (39092, ("127.0.0.1/32", "10.0.0.0/8"), 20)
    assert values(pbx, "grammars rejection") == (("builtin:boolean",), "lags")
    outputs = config.reporting.named_outputs()
    mqtt = values(outputs["mqtt"], "url username password discovery discovery_prefix")
    assert mqtt == ("mqtt://127.0.0.1:31883", "box", "s3cret", False, "ha")
    assert values(outputs["serial"], "port baud") == ("/dev/ttyUSB9", 9600)
    assert values(config.reporting.outbox, "max_events keep_days") == (1000, 3)
    assert (config.console.idle_seconds, check_password(config.console.password_hash, "open sesame")) == (60, True)
    assert values(config.clips, "enabled keep_days max_megabytes") == (True, 2, 10)


def test_a_dialog(en):
    dialog = compile_dialog(en, FIXTURES / "dialog-1.toml")
    script = dialog.script
    assert (script.voice, script.start) == ("en-gb", "menu")
    assert list(script.states) == ["account", "menu", "confirm", "thanks", "end"]
    assert set(dialog.plans) == {"account", "menu", "confirm"}
    account, menu, confirm = (script.states[name].question for name in ("account", "menu", "confirm"))
    assert values(menu, "tries silence_seconds barge_in threshold rejection") == (2, 4.5, False, 0.4, "lags")
    assert menu.phrases == {"billing": "bills", "my invoice": "bills"}
    assert (menu.keywords, menu.keys) == ({"repairs": "repairs"}, {"1": "bills", "2": "repairs"})
    assert values(menu.on_value["repairs"], "say go outcome") == (("One moment.",), None, "repairs")
    assert (menu.on_rejection.say, menu.on_silence.say) == (("Sorry.",), ("Hello?", "Are you there?"))
    assert (menu.on_give_up.outcome, script.states["menu"].hang_up_outcome) == ("gave_up", "abandoned")
    assert (account.digits, account.on_match.go, confirm.barge_in) == (4, "confirm", True)
    assert {"Welcome.", "Billing or repairs?", "Was that", "Thank you."} <= dialog.prompts.clips.keys()


def test_a_language():
    finnish = read_language(str(FIXTURES / "language-1.toml"))
    said = {word: " ".join(ways[0]) for word, ways in finnish.pronounce(["pizza", "kenkä"]).items()}
    assert said == {"pizza": "p i t s a", "kenkä": "k e ng k ae"}
    assert (finnish.code, finnish.readings("2"), len(finnish.questions)) == ("fi", [["kaksi"]], 2)


def test_a_taught_model_hears_as_it_did(tmp_path):
    model = FIXTURES / "taught-1.model"
    assert set(load_model(str(model)).own_phrases) == {"password", "Čtvrtek ráno"}
    sounds = [silence(0.5), prompt("digits/day-4"), silence(0.5), prompt("digits/17"), silence(1)]
    soundfile.write(tmp_path / "call.wav", np.concatenate(sounds), 8000)
    [hit] = json_lines("spot", "--model", model, tmp_path / "call.wav")
    assert (hit["phrase"], hit["start"], hit["end"]) == ("Čtvrtek ráno", 0.56, 1.64)
    assert hit["confidence"] == pytest.approx(0.967, abs=0.01)
