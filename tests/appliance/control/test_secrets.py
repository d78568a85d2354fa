"""A secret stays hidden however it is typed."""

import pytest

from appliance.console.commands.table import command_table
from appliance.console.keys import KeystrokeReader
from appliance.console.session import Session
from appliance.password import check_password
from appliance.service.config import KEYS
from appliance.service.config.dotted_keys import DottedKey

CONFIG = r"""name = "a \"b\" \\ c"
mqtt = { url = "mqtt://127.0.0.1:9" }
line = [{ name = "Front desk", source = "alsa:x" }]
"""
UP, HOME = "\x1b[A", "\x01"


def password(control):
    return control.config.reporting.named_outputs()["mqtt"].password


def shown(control, typed, **options):
    """With the line recalled, redrawn and completed afterwards."""
    output = []
    session = Session(command_table(control), output.append, **options)
    session.open()
    session.feed(KeystrokeReader().feed(f"{typed}\r{UP}{HOME}\t\x03get\rstatus\rfaults\r".encode()))
    return "".join(output)


@pytest.mark.parametrize(
    "typed",
    [
        "set mqtt.password 77QZX",
        "set mqtt.password=77QZX",
        "set mqtt.password = 77QZX",
        "set mqtt.password= 77QZX",
        "set mqtt.password =77QZX",
        "set mqtt.password: 77QZX",
        'set mqtt.password = "77QZX"',
        "set mqtt.password='77QZX'",
        '  SET  "MQTT.Password"\t77QZX ',
        "set “mqtt.password” “77QZX”",
        "set mqtt.passw\t77QZX",
    ],
)
def test_it_is_hidden_and_stored_as_meant(start, typed):
    control = start(CONFIG)
    output = shown(control, typed)
    assert not any(part in output for part in ("77Q", "QZ", "ZX"))
    assert "mqtt.password = (hidden)" in output
    assert password(control) == "77QZX"


@pytest.mark.parametrize(
    "typed",
    [
        "set mqtt.pasword QZX",
        "set mqtt.pw=QZX",
        "set mqtt password QZX",
        "set password QZX",
        "set mqtt.passwordQZX",
        "set mqtt_password QZX",
        'set "mqtt.password=QZX"',
        'set "mqtt.password QZX',
        "sett mqtt.password QZX",
        "mqtt.password=QZX",
        'password = "QZX"',
        "password QZX",
        "passwd QZX",
        "get mqtt.password QZX",
        "unset mqtt.password=QZX",
        "# set mqtt.password QZX",
        "wifi password QZX",
        "set mqtt.url mqtt://box:QZX@broker",
        "set mqtt.url=mqtts://j.doe:4471QZX@broker:8883",
        "set mqtt.url mqtt://box:a/QZX@broker",
    ],
)
def test_it_is_hidden_where_the_command_is_mistaken(start, typed):
    control = start(CONFIG)
    output = shown(control, typed)
    assert not any(part in output for part in ("QZ", "ZX", "4471"))
    assert control.config.text == CONFIG


@pytest.mark.parametrize(
    "key", [DottedKey(table, None, key) for table in KEYS for key in KEYS[table] if KEYS[table][key].secret], ids=str
)
def test_every_key_that_is_declared_secret_is_hidden_in_every_form(start, key):
    control = start(CONFIG)
    for options in ({}, {"script": True, "as_json": True}):
        assert "QZX" not in shown(control, f"set {key}=http://127.0.0.1:9/QZX", **options)


def test_the_consoles_own_password_follows_an_equals_sign_too(start):
    control = start(CONFIG)
    shown(control, "set console.password = open sesame")
    assert check_password(control.config.console.password_hash, "open sesame")


@pytest.mark.parametrize(
    ("typed", "stored"),
    [('"=abc"', "=abc"), ("a=b", "a=b"), ("= =abc", "=abc"), ("= a#b c", "a#b c"), ("a\\b", "a\\b")],
)
def test_signs_within_a_secret_stay(start, typed, stored):
    control = start(CONFIG)
    shown(control, f"set mqtt.password {typed}")
    assert password(control) == stored


@pytest.mark.parametrize(
    "typed",
    ["phrase add * your password please", "set mqtt.url mqtt://127.0.0.1:1883", "set line.*.side pass the salt"],
)
def test_what_is_no_secret_is_echoed(start, typed):
    assert f"> {typed}\n" in shown(start(CONFIG), typed)


def test_what_get_prints_can_be_typed_after_set(start):
    control = start(CONFIG)
    shown(control, "set mqtt.password QZX")
    before = shown(control, "", script=True)
    lines = [line for line in before.splitlines() if " = " in line and not line.endswith("# default")]
    answers = shown(control, "\r".join(f"set {line}" for line in [*lines, "version = 1  # default"]), script=True)
    assert [line for line in answers.splitlines() if line.startswith("error")] == [
        "error: (hidden) only stands for the secret; type the secret itself"
    ]
    assert (control.config.box.name, password(control)) == ('a "b" \\ c', "QZX")
