import random

import pytest

from appliance.console.editor import COLUMNS, MAX_LINE
from appliance.console.keys import KEYS, KeystrokeReader
from appliance.console.session import Session

LEFT, UP, DOWN = "\x1b[D", "\x1b[A", "\x1bOB"


def converse(table, typed, piece=1 << 20):
    data = typed.encode() if isinstance(typed, str) else typed
    shown, reader = [], KeystrokeReader()
    session = Session(table, shown.append)
    session.open()
    for start in range(0, len(data), piece):
        session.feed(reader.feed(data[start : start + piece]))
    return "".join(shown)


def last_row(shown):
    """What a terminal shows on the cursor's row."""
    row, column = [], 0
    for letter in shown.rpartition("\n")[2].replace("\x1b[K", "\0"):
        if letter == "\0":
            del row[column:]
        elif letter in "\r\b":
            column = column - 1 if letter == "\b" else 0
        else:
            row[column : column + 1] = letter
            column += 1
    return "".join(row).rstrip()


@pytest.mark.parametrize(
    "typed",
    [
        "say desk café\r",
        "say desk café\n",
        "say desk café\r\n",
        "say desk café\r\0",
        "  SAY   desk   “café”  \r",
        'say "desk" café\r',
        "say\u00a0desk\tcafé\r",
        "\ufeffsay desk café\r",
        "say desk cafée\b\r",
        "say desk cafxé\x7f\x7fé\r",
        f"say desk cfé{LEFT}{LEFT}a\r",
        "xsay desk café\x1b[1~\x1b[3~\r",
        "nonsense\x15say desk tea\x17café\r",
        "nonsense\x03say desk café\r",
        "sa\tde\tcafé\r",
        "\x1b[200~say desk café\x1b[201~\r",
        "\x1b[15~\x1bsay desk café\x1b\r",
        "# a comment\rsay desk café\r",
    ],
)
@pytest.mark.parametrize("piece", [1, 100])
def test_however_it_is_typed_the_command_is_the_same(table, ran, typed, piece):
    converse(table, typed, piece)
    assert ran == [("desk", "café")]


def test_a_plain_line_is_echoed_with_no_escape_codes(table):
    assert converse(table, "say desk hello\r\n") == "tipring> say desk hello\nhello\ntipring> "


def test_history(table, ran):
    converse(table, f"say a 1\rsay b 2\r{UP}{UP}\rsay c{UP}{DOWN} 3\r")
    assert ran == [("a", "1"), ("b", "2"), ("a", "1"), ("c", "3")]


def test_tab_lists_what_it_cannot_decide(table):
    assert "\ndesk  door\n" in converse(table, "say d\t")
    assert last_row(converse(table, "say l\t")) == "tipring> say Lobby"
    assert last_row(converse(table, "help qu\t")) == "tipring> help question"


@pytest.mark.parametrize("line", ["set mqtt.password hunter2", "hunter2", 'set "mqtt.password"  hunter2'])
def test_a_secret_is_not_repeated(table, line):
    shown = converse(table, f"{line}\r")
    assert shown.count("hunter2") == (line == "hunter2")
    assert "hunter2" not in converse(table, f"{line}{LEFT}\r{UP}") or line == "hunter2"


def test_bad_lines_run_nothing(table, ran):
    assert "limit of 4096" in converse(table, f"say desk {'x' * MAX_LINE}\r")
    assert "UTF-8" in converse(table, "say desk café\r".encode("latin-1"))
    assert "type say LINE TEXT, as in: say desk hello" in converse(table, "say desk\r")
    assert "did you mean spin?" in converse(table, "spni\r")
    assert ran == []


def test_a_key_stops_a_live_command_and_begins_the_next(table, ran):
    converse(table, "spin\r\nsay a b\r\nspin\r\n\r\nquestion\r\nanswer\r\n")
    assert ran == ["stopped", ("a", "b"), "stopped", "answer"]


@pytest.mark.parametrize("seed", range(30))
def test_the_screen_shows_what_will_be_run(table, ran, seed):
    chance = random.Random(seed)
    editing = [spelling for spelling, key in KEYS.items() if key.name not in ("ENTER", "CANCEL", "END_OF_INPUT", "TAB")]
    typed = "".join(chance.choice(editing) if chance.random() < 0.3 else chance.choice("ab ") for _ in range(60))
    row = last_row(converse(table, f"question\rx{typed}"))
    converse(table, f"question\rx{typed}\r")
    assert row == f"? {ran[0]}".rstrip()


def test_a_long_line_is_edited_on_one_row(table):
    row = last_row(converse(table, f"say desk {'x' * 100}yz\b"))
    assert (len(row), row[-2:]) == (COLUMNS, "xy")
