"""What the helper makes of typed text. Its effects on a box are in tests/images/in_a_guest.py."""

from datetime import UTC, datetime

import pytest

from appliance.box.clock import parse_time
from appliance.box.helper import answer
from appliance.box.network import fixed_settings
from appliance.box.wifi import supplicant_settings
from appliance.errors import UserError


@pytest.mark.parametrize(
    ("typed", "settings"),
    [
        (("192.168.1.50/24", "", ""), ["Address=192.168.1.50/24"]),
        (("10.0.0.5/255.0.0.0", "10.0.0.1", ""), ["Address=10.0.0.5/8", "Gateway=10.0.0.1", "DNS=10.0.0.1"]),
        (("fd00::5/64", "fe80::1", "::2, ::3"), ["Address=fd00::5/64", "Gateway=fe80::1", "DNS=::2", "DNS=::3"]),
    ],
)
def test_a_fixed_address(typed, settings):
    assert fixed_settings("wired", *typed).partition("[Network]")[2].split() == ["MulticastDNS=yes", *settings]


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        (("192.168.1.50", "", ""), "prefix"),
        (("192.168.1.0/24", "", ""), "own address"),
        (("fe80::1%a\nDHCP=yes/64", "", ""), "prefix"),
        (("192.168.1.50/24", "192.168.2.1", ""), "192.168.1.0/24"),
        (("192.168.1.50/24", "fe80::1", ""), "192.168.1.0/24"),
        (("fd00::5/64", "fe80::1%a\nDHCP=yes", ""), "are addresses"),
        (("192.168.1.50/24", "192.168.1.1", "router"), "are addresses"),
    ],
)
def test_a_wrong_address_is_refused(typed, cause):
    with pytest.raises(UserError, match=cause):
        fixed_settings("wired", *typed)


def test_the_wifi_key_is_the_one_in_the_standard():
    key = "f42c6fc52df0ebef9ebb4b90b38a5f902e83fe1b135a70e23aed762e9710a12e"
    assert f"\npsk={key}\n" in supplicant_settings("us", "IEEE", "password")
    assert supplicant_settings("US", "IEEE", key) == supplicant_settings("us", "IEEE", "password")


def test_a_wifi_name_stays_text():
    name = 'Café "}\n#'
    assert supplicant_settings("FR", name, "").split() == [
        *("country=FR", "network={", f"ssid={name.encode().hex()}", "scan_ssid=1", "key_mgmt=NONE", "}")
    ]


@pytest.mark.parametrize(
    ("typed", "cause"), [(("UK", "a", ""), "GB"), (("US", "é" * 17, ""), "32 bytes"), (("US", "a", "short"), "8 to 63")]
)
def test_wrong_wifi_settings_are_refused(typed, cause):
    with pytest.raises(UserError, match=cause):
        supplicant_settings(*typed)


@pytest.mark.parametrize(
    "typed",
    ["2027-03-31 09:05", "2027-03-31t09:05:00z", "2027-03-31  09:05 UTC", "2027-03-31 05:05 -04:00", "2027-03-31 9:05"],
)
def test_a_time(typed):
    assert parse_time(typed) == datetime(2027, 3, 31, 9, 5, tzinfo=UTC)


@pytest.mark.parametrize("typed", ["14:05", "2027-03-31", "03/04/2027 14:05", "1970-01-01 00:00", "0001-01-01 00:00"])
def test_a_wrong_time_is_refused(typed):
    with pytest.raises(UserError):
        parse_time(typed)


@pytest.mark.parametrize("request_line", [b"", b"7", b"[]", b'["sh"]', b'["time set"]', b'["time set", 1]', b"\xff"])
def test_an_unknown_request_is_refused(request_line):
    assert answer(request_line) == {"error": "the box does not know this request"}
