import os
import re
import stat
from pathlib import Path

import pytest
import tomlkit
from hypothesis import given
from hypothesis import strategies as st

from appliance.errors import UserError
from appliance.service import paths
from appliance.service.config import KEYS, load_config, manual, parse_config
from appliance.service.config.running import RunningConfig
from appliance.service.listening import compile_config

LINE = '[[line]]\nname = "a"\nsource = "alsa:hw:0"\n'
HERE = Path("/etc/tipring/tipring.toml")


def test_an_empty_file_is_a_box_with_safe_defaults():
    config = parse_config("", HERE)
    assert (config.lines, config.box.model, config.clips.enabled, config.reporting.outputs) == ((), "en", False, ())
    line = parse_config(LINE, HERE).lines[0]
    assert (line.threshold, line.settings.dtmf, line.settings.answer) == (0.5, False, 0)


def test_paths_count_from_the_file_however_it_was_saved(tmp_path, monkeypatch):
    (tmp_path / "words.txt").write_bytes(b"\xef\xbb\xbfgift  card\r\n# no phrase\r\n")
    text = """state_dir = "state"
        model = "own.model"
        list.scam = { file = "words.txt", phrases = ["wire transfer"] }
        mqtt = { url = "mqtts://broker", ca_file = "../ca.pem" }
        line = [{ name = "a", source = "file:call.wav", phrases = [" operator "], lists = ["scam"] }]"""
    (tmp_path / "t.toml").write_text(text, "utf-8-sig", newline="\r\n")
    monkeypatch.chdir(tmp_path.parent)
    config = load_config(Path(tmp_path.name, "t.toml"))
    assert (config.box.state_dir, config.box.model) == (tmp_path / "state", str(tmp_path / "own.model"))
    assert config.reporting.named_outputs()["mqtt"].ca_file == tmp_path.parent / "ca.pem"
    assert config.lines[0].source.address == str(tmp_path / "call.wav")
    assert config.lines[0].phrases == ("operator", "wire transfer", "gift card")


def test_what_one_line_says_of_a_shared_device_holds_for_all():
    config = parse_config(LINE + LINE.replace('"a"', '"b"') + "channel = 1\nrate = 48000", HERE)
    assert [line.source.rate for line in config.lines] == [48000, 48000]


def test_a_user_who_cannot_write_the_system_folder_gets_one_at_home(tmp_path, monkeypatch):
    monkeypatch.setattr(paths, "SYSTEM_STATE_DIR", tmp_path / "no" / "such")
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    assert parse_config("", HERE).box.state_dir == tmp_path / "tipring"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("version = 2\nnew_key = 1", "has version 2, which needs a newer tipring"),
        ("name = office", "line 1, column 8); text goes in straight quotes"),
        ("name =\u00a0'office'", "there stands an invisible character, U+00A0 (no-break space)"),
        ("name = 'front\u200boffice'", "name holds an invisible character, U+200B (zero width space)"),
        ("```toml\nname = 'office'\n```", "remove the rows of ```"),
        ("a." * 200 + "a = 1", "nested too deeply"),
        ("[[lines]]", "unknown key 'lines'; did you mean line?"),
        ("[line]", "two pairs of brackets"),
        ("[[list]]", "as in [list.scam]"),
        ('mqtt = "mqtt://broker"', "mqtt must be a table"),
        ("[mqtt]", "mqtt.url is missing"),
        ('[mqtt]\nurl = "mqtt://b"\npassword = 1234', "mqtt.password must be text in quotes"),
        ('[serial]\nport = "/dev/x"\nbaud = "9600"', "serial.baud must be a whole number from 300 to 4000000, without"),
        ('[[line]]\nsource = "file:x"', "[[line]] number 1: name is missing"),
        (LINE + "treshold = 1", "line 'a': unknown key 'treshold'; did you mean threshold?"),
        (LINE + "threshold = 50", "threshold must be a number from 0 to 1, not 50"),
        (LINE + "threshold = nan", "not nan"),
        (LINE + "threshold = true", "threshold must be a number"),
        (LINE + 'phrases = "yes, no"', "phrases must be a list"),
        (LINE + 'dtmf = "no"', "dtmf must be true or false"),
        (LINE + "workers = 2", "workers is for the whole box"),
        (LINE + LINE.replace('"a"', '"b"') + 'model = "en-gaussian"', "their model must be the same"),
        (LINE + 'lists = ["scams"]', "there is no list 'scams'"),
        (LINE + LINE, "2 lines are named 'a'"),
        (LINE.replace('"a"', '"*"'), "reserved"),
        (LINE + "rate = 8000\n" + LINE.replace('"a"', '"b"') + "rate = 48000", "their rate must be the same"),
        ((LINE + LINE.replace('"a"', '"b"')).replace("alsa:hw:0", "rtp::4000"), "it can serve only one"),
        (LINE.replace("alsa:hw:0", "modem:/dev/x") + 'phrases = ["yes"]', "hears only the calls that it answers"),
        (LINE.replace("alsa:hw:0", "modem:/dev/x") + '[console]\nport = "/dev/x"', "is the port of the modem"),
        ('[list.x]\nfile = "absent.txt"', "list 'x': /etc/tipring/absent.txt: No such file"),
        ('[list.x]\nphrases = ["yes"]\nalert = 2', "the list has only 1 phrases"),
        pytest.param(LINE * 1001, "more than the limit of 1000", id="many lines"),
        pytest.param("x = " + "[" * 5000, "nested too deeply", id="deep"),
    ],
)
def test_a_mistake_gets_one_message_that_names_it(text, message):
    with pytest.raises(UserError, match=re.escape(message)):
        parse_config(text, HERE)


VALUES = st.recursive(
    st.booleans() | st.integers(-(2**63), 2**63 - 1) | st.floats() | st.text(max_size=8) | st.dates(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("key"), inner),
    max_leaves=3,
)


@given(st.sampled_from([(table, key) for table in KEYS for key in KEYS[table]]), VALUES)
def test_any_value_under_any_key_is_taken_or_refused_with_a_message(place, value):
    table, key = place
    top = {"line": [{"name": "a", "source": "alsa:x"}], "list": {"x": {}}, "mqtt": {"url": "mqtt://b"}}
    tables = {"": top, "line": top["line"][0], "list": top["list"]["x"]}
    (tables[table] if table in tables else top.setdefault(table, {}))[key] = value
    try:
        outcome = parse_config(tomlkit.dumps(top), HERE).lines[0].name
    except UserError as error:
        outcome = str(error)
    assert outcome.isprintable()


def test_the_manual_has_every_key_as_it_is_declared():
    page = manual.PAGE.read_text()
    assert page == manual.with_tables(page), "run: python -m appliance.service.config.manual"
    assert [key for keys in KEYS.values() for key in keys if f"| `{key}` |" not in page] == []


def test_lines_with_the_same_phrases_share_a_plan_that_outlasts_other_changes():
    text = "".join(LINE.replace('"a"', f'"{name}"') + 'phrases = ["operator"]\n' for name in "ab")
    first = compile_config(parse_config(text, HERE))
    second = compile_config(parse_config(text + "threshold = 0.9", HERE), first)
    assert first.lines["a"].phrases is first.lines["b"].phrases is second.lines["a"].phrases
    assert second.lines["b"].phrases.threshold == 0.9


def test_an_alert_that_could_never_be_raised_is_refused():
    text = 'list.x = { phrases = ["gift card", "Gift card!"], alert = 2 }\n' + LINE + 'lists = ["x"]'
    with pytest.raises(UserError, match="only 1 of its phrases differ"):
        compile_config(parse_config(text, HERE))


@pytest.fixture
def running(tmp_path):
    (tmp_path / "real.toml").write_text(f"# The office\n{LINE}threshold = 0.5  # as found\n")
    (tmp_path / "real.toml").chmod(0o664)
    (tmp_path / "t.toml").symlink_to("real.toml")
    return RunningConfig(tmp_path / "t.toml")


def test_saving_keeps_comments_links_and_permissions(running, tmp_path):
    with running.editing() as document:
        document.item("line", 0)["threshold"] = 0.7
    assert running.unsaved
    running.save()
    assert not running.unsaved
    assert (tmp_path / "real.toml").read_text() == f"# The office\n{LINE}threshold = 0.7  # as found\n"
    assert stat.S_IMODE(running.config.path.stat().st_mode) == 0o664
    assert sorted(os.listdir(tmp_path)) == ["real.toml", "t.toml"]


def test_a_saved_password_is_closed_to_other_users(running):
    with running.editing() as document:
        document.table("mqtt").update({"url": "mqtt://broker", "username": "box", "password": "secret"})
    running.save()
    assert stat.S_IMODE(running.config.path.stat().st_mode) == 0o660
    assert "secret" not in repr(running.config)


def test_a_wrong_edit_changes_nothing(running):
    before = running.compiled
    with pytest.raises(UserError, match="cannot be pronounced"), running.editing() as document:
        document.item("line", 0)["phrases"] = ["电话"]
    assert running.compiled is before


def test_saving_does_not_undo_an_edit_of_the_file_unasked(running):
    running.config.path.write_text("# edited\n")
    with pytest.raises(UserError, match="has been edited since"):
        running.save()
    running.save(overwrite=True)
    assert running.config.path.read_text() == running.config.text


def test_only_a_device_is_named_by_its_usb_socket(tmp_path):
    text = 'line = [{name = "a", source = "file:usb:a.wav"}, {name = "b", source = "modem:usb:1.2", answer = 1}]'
    lines = parse_config(text, tmp_path / "tipring.toml").lines
    assert [line.source.address for line in lines] == [str(tmp_path / "usb:a.wav"), "usb:1.2"]
