import random
import sqlite3
import time
from contextlib import closing

import pytest

from appliance.reporting.clock import Clock
from appliance.reporting.events import Event
from appliance.reporting.faults import Faults
from appliance.reporting.settings import OutboxSettings
from appliance.reporting.storage import outbox as outbox_module
from appliance.reporting.storage.outbox import Outbox


@pytest.fixture
def faults():
    return Faults(lambda *_: None)


@pytest.fixture
def open_outbox(tmp_path, faults, monkeypatch):
    monkeypatch.setattr(outbox_module, "RETRY_SECONDS", 0)

    def open_outbox(**settings):
        outbox = Outbox(tmp_path / "state", OutboxSettings(**settings), Clock(), faults)
        outbox.use_cursors(["out"])
        return outbox

    return open_outbox


def add(outbox, names, age=0):
    outbox.add([Event(str(name), "phrase", "desk", {}, time.time() - age) for name in names])


def deliver(outbox, limit=1000):
    cursor = outbox.cursor("out")
    if events := outbox.read(cursor, limit):
        outbox.move_cursor("out", cursor, events[-1].seq)
    return [event.id for event in events]


@pytest.mark.parametrize("seed", range(3))
def test_each_event_is_delivered_in_order_or_counted_as_dropped(open_outbox, seed):
    chance, outbox, made, delivered = random.Random(seed), open_outbox(max_events=20), 0, []
    for _ in range(100):
        count = chance.randrange(12)
        add(outbox, range(made, made := made + count))
        delivered += deliver(outbox, chance.randrange(10))
        if chance.random() < 0.2:
            outbox.close()
            outbox = open_outbox(max_events=20)
    delivered = [int(name) for name in delivered + deliver(outbox)]
    assert delivered == sorted(set(delivered))
    assert 0 < outbox.dropped == made - len(delivered)
    assert len(outbox.read(0, 1000)) == 20


def test_overflow_is_a_fault_until_the_output_catches_up(open_outbox, faults):
    outbox = open_outbox(max_events=5)
    add(outbox, range(8))
    assert ([fault.kind for fault in faults.active()], outbox.dropped) == (["overflow"], 3)
    assert deliver(outbox) == ["3", "4", "5", "6", "7"]
    outbox.save()
    assert not faults.active()


def test_only_delivered_events_expire(open_outbox, monkeypatch):
    monkeypatch.setattr(outbox_module, "EXPIRY_INTERVAL_SECONDS", 0)
    outbox = open_outbox(keep_days=1)
    add(outbox, "abc", age=2 * 86400)
    add(outbox, "d")
    deliver(outbox, 2)
    outbox.save()
    assert [event.id for event in outbox.read(0, 10)] == ["c", "d"]
    assert outbox.dropped == 0


def test_an_idle_outbox_leaves_the_card_alone(open_outbox, tmp_path):
    outbox = open_outbox()
    add(outbox, "a")
    log = (tmp_path / "state/outbox.sqlite-wal").read_bytes()
    outbox.save()
    assert (tmp_path / "state/outbox.sqlite-wal").read_bytes() == log
    assert {path.stat().st_mode & 0o077 for path in (tmp_path / "state").iterdir()} == {0}


@pytest.mark.parametrize("kept", [0, 40, 9000])
def test_what_has_expired_is_erased_from_the_disk(open_outbox, tmp_path, monkeypatch, kept):
    monkeypatch.setattr(outbox_module, "EXPIRY_INTERVAL_SECONDS", 0)
    outbox = open_outbox(keep_days=1)
    (tmp_path / "state/damaged-1-outbox.sqlite").write_text("secret")
    for first in range(0, 960, 40):
        add(outbox, (f"secret {number}" * 9 for number in range(first, first + 40)), age=2 * 86400)
    add(outbox, (f"young {number}" * 9 for number in range(kept)))
    while deliver(outbox, 170 if outbox.cursor("out") < 960 else 9000):
        outbox.save()
    assert len(outbox.read(0, 9000)) == kept
    assert [path.name for path in (tmp_path / "state").iterdir() if b"secret" in path.read_bytes()] == []


def test_an_event_from_the_far_future_keeps_none_from_expiring(open_outbox, monkeypatch):
    monkeypatch.setattr(outbox_module, "EXPIRY_INTERVAL_SECONDS", 0)
    monkeypatch.setattr("appliance.reporting.clock.time_source", lambda: "the network")
    outbox = open_outbox(keep_days=1)
    for name, days in [("a", -4000), ("b", 2), ("c", 0)]:
        add(outbox, name, age=days * 86400)
    deliver(outbox)
    outbox.save()
    assert [event.id for event in outbox.read(0, 10)] == ["c"]


def test_a_corrected_address_keeps_its_backlog_and_the_others_theirs(open_outbox):
    outbox = open_outbox()
    outbox.use_cursors(["hook/typo", "hook/b", "serial"])
    add(outbox, "abc")
    outbox.move_cursor("hook/b", 0, 2)
    outbox.use_cursors(["hook/b", "hook/right", "hook/new", "mqtt"])
    assert [outbox.waiting(name) for name in ("hook/b", "hook/right", "hook/new", "mqtt")] == [1, 3, 0, 0]


def test_a_later_format_is_left_alone(open_outbox, tmp_path, faults):
    open_outbox().close()
    with closing(sqlite3.connect(tmp_path / "state/outbox.sqlite")) as database:
        database.execute("PRAGMA user_version = 3")
    before = (tmp_path / "state/outbox.sqlite").read_bytes()
    outbox = open_outbox()
    add(outbox, "a")
    assert deliver(outbox) == ["a"]
    outbox.close()
    assert "later release" in faults.active()[0].message
    assert (tmp_path / "state/outbox.sqlite").read_bytes() == before


def test_a_disk_that_comes_late_loses_neither_its_events_nor_the_new_ones(open_outbox, tmp_path, faults):
    outbox = open_outbox()
    add(outbox, "abc")
    deliver(outbox, 1)
    outbox.close()
    (tmp_path / "state").rename(tmp_path / "away")
    (tmp_path / "state").touch()
    outbox = open_outbox()
    add(outbox, "de")
    assert deliver(outbox, 1) == ["d"]
    (tmp_path / "state").unlink()
    (tmp_path / "away").rename(tmp_path / "state")
    outbox.save()
    assert deliver(outbox) == ["b", "c", "d", "e"]
    assert not faults.active()
