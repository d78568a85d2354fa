"""The forms are those that NCID, mgetty and MisterHouse have met, with made-up callers."""

import random

import pytest

from firmware_iface.events import CallerId, Ring
from firmware_iface.modem.ringing import Ringing
from tests.rig.tap import identity

NUMBER, BOTH = CallerId("5550100123"), CallerId("5550100123", "DOE P")
PRIVATE, UNAVAILABLE = CallerId(withheld="private"), CallerId(withheld="unavailable")
RAW = identity("5550100123", "DOE P")
FORMS = {
    "DATE = 0104|TIME = 1200|NMBR = 5550100123|NAME = DOE P": BOTH,
    "DATE=990305|NAME=DOE P|NMBR=555-010-0123": BOTH,
    "DATE=0119|TIME=2215|NAME=DOE P   NMBR=5550100123": BOTH,
    "NMBR=5550100123 NAME=DOE P": BOTH,
    "RING RING DATE=0224 NAME=ONMBR=5550100123": NUMBER,
    "NAME = O|DDN_NMBR= 5550100123": NUMBER,
    "DDN = 5550100123": NUMBER,
    "DATE TIME=11/24 22:10|NBR=5550100123": NUMBER,
    "FM:5550100123 TO:5550199": NUMBER,
    "TIME: 01-04 12:00|CALLER NUMBER: 5550100123|CALLER NAME: DOE P": BOTH,
    "CALLED NUMBER: 5550199|CALLER'S NUMBER: 5550100123": NUMBER,
    "CallerID: 5550100123": NUMBER,
    "RING;5550100123;5550199": NUMBER,
    '+CLIP: "+15550100123",145,"",0,"NAME: X",0': CallerId("+15550100123"),
    "###DATE06182106...NMBR5550100123...NAMEDOE P+++": BOTH,
    "###DATE06191942...NMBR...NAME-UNKNOWN CALLER-+++": CallerId(),
    "MESG = 110101|NMBR = 5550100123": NUMBER,
    f"MESG = 030A{b'5550100123'.hex()}|NAME = DOE P": BOTH,
    f"MESG={RAW.hex().upper()}": BOTH,
    RAW.hex(" "): BOTH,
    "MESG=040150": PRIVATE,
    "NMBR = 5550100123|NAME = DOE P|NMBR = O": BOTH,
    "NMBR = P|NAME = P": PRIVATE,
    "NMBR=PRIVATE": PRIVATE,
    "REASON FOR NO CALLER NUMBER: Privacy|REASON FOR NO CALLER NAME: Privacy": PRIVATE,
    "NMBR = OUT_OF_AREA": UNAVAILABLE,
    "FM:O TO:5550199": UNAVAILABLE,
}


def printed(lines, country="us"):
    ringing = Ringing()
    ringing.country = country
    for line in lines.split("|"):
        ringing.line(line.encode("latin-1"), 0)
    return ringing


def callers(ringing):
    return [event for event in ringing.take(1) if isinstance(event, CallerId)]


@pytest.mark.parametrize("lines", FORMS)
def test_each_form(lines):
    ringing = printed(f"RING|{lines}")
    assert (callers(ringing), ringing.unknown_spelling) == ([FORMS[lines]], b"")


@pytest.mark.parametrize("lines", ["NAME=NMBR=5550199|NMBR=5550100123", "NAME=FM:5550199   NMBR=5550100123"])
def test_a_name_cannot_pose_as_the_number(lines):
    assert callers(printed(lines))[0].number == "5550100123"


def test_outside_north_america_the_dialable_number_may_be_the_called_partys():
    assert callers(printed("NMBR=P|DDN_NMBR=5550199", "de")) == [PRIVATE]
    assert callers(printed(f"MESG=0307{b'5550199'.hex()}", "de")) == []


def test_rings_and_a_caller_id_that_each_repeats():
    ringing = printed('+CRING: VOICE|+CLIP: "5550100123",129|RING A|+CLIP: "5550100123",129|RINGING|RING 2')
    assert ringing.take(1) == [Ring(1), NUMBER, Ring(2), Ring(3)]


def test_damaged_lines_give_only_printable_text():
    chance = random.Random(1)
    for lines in list(FORMS) * 100:
        damaged = "".join(chr(chance.randrange(256)) if chance.random() < 0.05 else each for each in lines)
        assert all(f"{caller.number}{caller.name}".isprintable() for caller in callers(printed(damaged)))
