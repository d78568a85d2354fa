"""Damage costs only the events that it touches, is told with their number, and never makes a `seq` come twice."""

import json
import os
import random
import re
import shutil
import time
import uuid
from pathlib import Path

import pytest

from appliance.reporting.clock import Clock
from appliance.reporting.events import Event
from appliance.reporting.faults import Faults
from appliance.reporting.outputs.serial import SerialSettings
from appliance.reporting.settings import OutboxSettings
from appliance.reporting.storage.outbox import Outbox
from tests.rig.terminal import Terminal

ROUNDS = int(os.environ.get("TIPRING_FLIP_ROUNDS", "20"))
FIXTURES = Path(__file__).parents[2] / "fixtures"
RELEASED = (FIXTURES / "outbox-1.jsonl").read_text().splitlines()  # what waits in outbox-1.sqlite, made by release 0.1


class Box:
    def __init__(self, folder):
        self.faults = Faults(lambda *_: None)
        self.outbox = Outbox(folder, OutboxSettings(), Clock(), self.faults)
        self.outbox.use_cursors(["serial"])

    def add(self, count, size=1):
        fields = ({"phrase": f"say {number} " * size} for number in range(count))
        events = [Event(str(uuid.uuid4()), "phrase", "desk", each, time.time()) for each in fields]
        return [event.to_json() for event in self.outbox.add(events)]

    def deliver(self):
        delivered = []
        while events := self.outbox.read(cursor := self.outbox.cursor("serial"), 100):
            self.outbox.move_cursor("serial", cursor, events[-1].seq)
            delivered += [event.to_json() for event in events]
        return delivered

    def told_lost(self):
        counts = (re.search(r"(\d+) waiting", fault.message) for fault in self.faults.recent())
        return sum(int(count[1]) for count in counts)


def filled(folder, count, killed=False):
    """The events that wait in the folder. A killed daemon leaves them in the write-ahead log."""
    box = Box(folder.with_name("running"))
    waiting = [event for size in (1, 900, 1) for event in box.add(count // 2 if size == 1 else 1, size)]
    if not killed:
        box.outbox.close()
    shutil.copytree(folder.with_name("running"), folder)
    box.outbox.close()
    return waiting


def flip(path, *bits):
    data = bytearray(path.read_bytes())
    for bit in bits:
        data[bit // 8] ^= 1 << bit % 8
    path.write_bytes(data)


def assert_costs_at_most(folder, waiting, most):
    box = Box(folder)
    delivered = box.deliver()
    lost = len(waiting) - len(delivered)
    assert delivered == [event for event in waiting if event in set(delivered)]
    assert lost <= most
    new = box.add(1)
    assert json.loads(new[0])["seq"] == len(waiting) + 1
    assert box.told_lost() == box.outbox.dropped == lost
    box.outbox.close()
    assert not box.faults.active()
    box = Box(folder)
    assert (box.deliver(), box.faults.recent(), box.outbox.dropped) == (new, [], lost)
    box.outbox.close()
    return lost


@pytest.mark.parametrize("name", ["outbox.sqlite", "outbox.sqlite-wal", "outbox-counters.json"])
def test_random_flipped_bits(tmp_path, name):
    chance, waiting, losses = random.Random(name), filled(tmp_path / "sound", 120, killed=name.endswith("wal")), 0
    for _ in range(ROUNDS):
        folder = shutil.copytree(tmp_path / "sound", tmp_path / "spoiled")
        bits = chance.sample(range(8 * (folder / name).stat().st_size), chance.choice([1, 1, 5]))
        flip(folder / name, *bits)
        losses += assert_costs_at_most(folder, waiting, len(bits))
        shutil.rmtree(folder)
    assert bool(losses) == ("sqlite" in name)


def test_flipped_bits_in_the_header_the_schema_and_the_tree(tmp_path):
    chance, waiting = random.Random(1), filled(tmp_path / "sound", 120)
    data = (tmp_path / "sound/outbox.sqlite").read_bytes()
    heads = [at + offset for at in range(4096, len(data), 4096) for offset in range(16)]
    tails = [at - offset for at in (4096, 8192, 12288) for offset in range(1, 420 if at == 4096 else 70)]
    next_version = 8 * 63  # which is left alone, as a later release's
    for bit in chance.sample([8 * at + n for at in [*range(112), *heads, *tails] for n in range(8)], 2 * ROUNDS):
        folder = shutil.copytree(tmp_path / "sound", tmp_path / "spoiled")
        flip(folder / "outbox.sqlite", *{bit} - {next_version})
        assert_costs_at_most(folder, waiting, 1)
        shutil.rmtree(folder)


@pytest.mark.parametrize("zeroed", [100, 3 * 4096])
@pytest.mark.parametrize("spare", [True, False])
def test_a_zeroed_header_costs_nothing(tmp_path, zeroed, spare):
    waiting = filled(tmp_path / "state", 3002)
    with (tmp_path / "state/outbox.sqlite").open("r+b") as file:
        file.write(bytes(zeroed))
    if not spare:
        (tmp_path / "state/outbox-counters.json").unlink()
    assert_costs_at_most(tmp_path / "state", waiting, 0)
    assert (tmp_path / "state/damaged-1-outbox.sqlite").read_bytes()[:zeroed] == bytes(zeroed)


@pytest.mark.parametrize("left", [b"", b"junk" * 2000, None], ids=["empty", "junk", "deleted"])
def test_the_loss_of_the_whole_file_is_counted(tmp_path, left):
    waiting, path = filled(tmp_path / "state", 50), tmp_path / "state/outbox.sqlite"
    path.unlink() if left is None else path.write_bytes(left)
    assert assert_costs_at_most(tmp_path / "state", waiting, 51) == 51


def test_damage_under_a_running_daemon_repeats_no_delivery(tmp_path):
    waiting = filled(tmp_path / "state", 7000)  # more than SQLite's cache holds
    box = Box(tmp_path / "state")
    box.outbox.move_cursor("serial", 0, 1000)
    box.outbox.save()
    data = (tmp_path / "state/outbox.sqlite").read_bytes()
    ids = "|".join(json.loads(waiting[index])["id"] for index in (500, 6400))
    flip(tmp_path / "state/outbox.sqlite", *(8 * found.start() for found in re.finditer(ids.encode(), data)))
    assert box.deliver() == waiting[1000:6400] + waiting[6401:]
    assert "1 waiting and 1 delivered events were lost" in box.faults.recent()[0].message


def released_outbox(tmp_path):
    (tmp_path / "state").mkdir()
    return Path(shutil.copy(FIXTURES / "outbox-1.sqlite", tmp_path / "state/outbox.sqlite"))


def test_an_outbox_of_version_1_opens_whole(tmp_path, start, say):
    released_outbox(tmp_path)
    with Terminal(tmp_path / "tty") as terminal:
        reporter = start(SerialSettings(terminal.path))
        say(reporter, ["new"])
        assert terminal.wait_for("phrase", 31)[-1]["seq"] == len(RELEASED) + 1
        assert terminal.received.decode().splitlines()[:-1] == RELEASED
    assert not reporter.faults.recent()


@pytest.mark.parametrize(
    ("place", "lost"),
    [
        (lambda data: 0, 0),
        (lambda data: data.index(b"forgotten"), 0),
        (lambda data: data.index(b"cursor:serial") + 9, 0),
        (lambda data: data.index(b'"end": 7.5}') + 11, 1),  # the exponent of its time
    ],
)
def test_a_damaged_outbox_of_version_1(tmp_path, place, lost):
    path = released_outbox(tmp_path)
    flip(path, 8 * place(path.read_bytes()) + 4)
    assert assert_costs_at_most(tmp_path / "state", RELEASED, lost) == lost
