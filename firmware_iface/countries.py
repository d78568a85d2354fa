"""What differs between countries: call progress tones, caller ID, and the code that a modem takes."""

from typing import NamedTuple

# A country, its ITU-T T.35 code, and its dial, ringback, busy and congestion tones: hertz, then milliseconds on and
# off. The figures are those that Asterisk's indications.conf lists, many from the ITU's tables. A tone that is
# modulated stands here by its carrier.
_TABLE = """
at 0A 420                  420:1000/5000             420:400/400      420:200/200
au 09 413+438              413+438:400/200/400/2000  425:375/375      425:375/375
be 0F 425                  425:1000/3000             425:500/500      425:167/167
bg 1B 425                  425:1000/4000             425:500/500      425:250/250
br 16 425                  425:1000/4000             425:250/250      425:250/250/750/250
ch A6 425                  425:1000/4000             425:500/500      425:200/200
cl 25 400                  400:1000/3000             400:500/500      400:200/200
cn 26 450                  450:1000/4000             450:350/350      450:700/700
cz 2E 425:330/330/660/660  425:1000/4000             425:330/330      425:165/165
de 42 425                  425:1000/4000             425:480/480      425:240/240
dk 31 425                  425:1000/4000             425:500/500      425:200/200
ee -- 425                  425:1000/4000             425:300/300      425:200/200
es A0 425                  425:1500/3000             425:200/200      425:200/200/200/200/200/600
fi 3C 425                  425:1000/4000             425:300/300      425:200/200
fr 3D 440                  440:1500/3500             440:500/500      440:250/250
gr 46 425:200/300/700/800  425:1000/4000             425:300/300      425:200/200
hu 51 425                  425:1250/3750             425:300/300      425:300/300
id 54 425                  425:1000/4000             425:500/500      425:250/250
il 58 414                  414:1000/3000             414:500/500      414:250/250
in 53 400                  400:400/200/400/2000      400:750/750      400:250/250
it 59 425:200/200/600/1000 425:1000/4000             425:500/500      425:200/200
jp 00 400                  400:1000/2000             400:500/500      400:500/500
lt -- 425                  425:1000/4000             425:350/350      425:200/200
mx 73 425                  425:1000/4000             425:250/250      425:250/250
my 6C 425                  425:400/200/400/2000      425:500/500      425:500/500
nl 7B 425                  425:1000/4000             425:500/500      425:250/250
no 82 425                  425:1000/4000             425:500/500      425:200/200
nz 7E 400                  400+450:400/200/400/2000  400:500/500      400:250/250
ph 89 425                  425+480:1000/4000         480+620:500/500  480+620:250/250
pl 8A 425                  425:1000/4000             425:500/500      425:500/500
pt 8B 425                  425:1000/5000             425:500/500      425:200/200
ru B8 425                  425:1000/4000             425:350/350      425:175/175
se A5 425                  425:1000/5000             425:250/250      425:250/750
sg 9C 425                  425:400/200/400/2000      425:750/750      425:250/250
th A9 400                  420:1000/5000             400:500/500      400:300/300
tw -- 350+440              440+480:1000/2000         480+620:500/500  480+620:250/250
uk B4 350+440              400+450:400/200/400/2000  400:375/375      400:400/350/225/525
us B5 350+440              440+480:2000/4000         480+620:500/500  480+620:250/250
ve BB 425                  425:1000/4000             425:500/500      425:250/250
za 9F 400                  400:400/200/400/2000      400:500/500      400:250/250
"""
# They share the United States' numbering plan.
_NORTH_AMERICAN = "ag ai as bb bm bs ca dm do gd gu jm kn ky lc mp ms pr sx tc tt us vc vg vi"
_CROWN_DEPENDENCIES = "gg im je"  # on the United Kingdom's network
_COMMONEST = "-- 425 425:1000/4000 425:500/500 425:250/250"


class Cadence(NamedTuple):
    hertz: tuple[int, ...]
    milliseconds: tuple[int, ...] = ()
    """On, off, on, off and so on for one cycle; none for a steady tone."""


class Country(NamedTuple):
    modem_code: str | None
    """For AT+GCI."""
    dial: Cadence
    ringback: Cadence
    busy: Cadence
    congestion: Cadence
    sends_dialable_number: bool = False
    """Parameter 3 of caller ID is the caller's number, as it would be dialled. Under ETSI it is the called party's."""


def _cadence(cell: str) -> Cadence:
    hertz, _, times = cell.partition(":")
    return Cadence(tuple(map(int, hertz.split("+"))), tuple(map(int, times.split("/"))) if times else ())


def _country(row: str) -> Country:
    code, *cells = row.split()
    dial, ringback, busy, congestion = map(_cadence, cells)
    return Country(code.strip("-") or None, dial, ringback, busy, congestion)


COUNTRIES = {row[:2]: _country(row[2:]) for row in _TABLE.strip().splitlines()}
COUNTRIES["us"] = COUNTRIES["us"]._replace(sends_dialable_number=True)


def country_of(code: str) -> Country:
    if code in COUNTRIES:
        return COUNTRIES[code]
    if code in _NORTH_AMERICAN.split():
        return COUNTRIES["us"]
    return COUNTRIES["uk"] if code in _CROWN_DEPENDENCIES.split() else _country(_COMMONEST)


def iso_code(country: str) -> str:
    return "GB" if country == "uk" else country.upper()


def is_country(code: str) -> bool:
    if code in COUNTRIES:
        return True
    import phonenumbers  # slow to load

    return iso_code(code) in phonenumbers.SUPPORTED_REGIONS
