"""What differs between countries: call progress tones, caller ID, and the code that a modem takes."""

from typing import NamedTuple


class Cadence(NamedTuple):
    hertz: tuple[int, ...]
    milliseconds: tuple[int, ...] = ()
    """On, off, on, off and so on for one cycle; none for a steady tone."""


class Country(NamedTuple):
    modem_code: str
    """From ITU-T T.35, for AT+GCI."""
    dial: Cadence
    ringback: Cadence
    busy: Cadence
    congestion: Cadence
    sends_dialable_number: bool = False
    """Parameter 3 of caller ID is the caller's number, as it would be dialled. Under ETSI it is the called party's."""


def _one_frequency(code: str, hertz: int, *cadences: tuple[int, ...]) -> Country:
    dial, ringback, busy, congestion = (Cadence((hertz,), cadence) for cadence in cadences)
    return Country(code, dial, ringback, busy, congestion)


COUNTRIES = {
    "us": Country(
        "B5",
        Cadence((350, 440)),
        Cadence((440, 480), (2000, 4000)),
        Cadence((480, 620), (500, 500)),
        Cadence((480, 620), (250, 250)),
        sends_dialable_number=True,
    ),
    "uk": Country(
        "B4",
        Cadence((350, 440)),
        Cadence((400, 450), (400, 200, 400, 2000)),
        Cadence((400,), (375, 375)),
        Cadence((400,), (400, 350, 225, 525)),
    ),
    "cz": _one_frequency("2E", 425, (330, 330, 660, 660), (1000, 4000), (330, 330), (165, 165)),
    "de": _one_frequency("42", 425, (), (1000, 4000), (480, 480), (240, 240)),
    "fr": _one_frequency("3D", 440, (), (1500, 3500), (500, 500), (250, 250)),
}
