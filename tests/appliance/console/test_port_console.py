import random
from functools import partial

import pytest

from appliance.console.port_console import PortConsole, PortPolicy
from appliance.password import check_password, hash_password


class Port:
    def __init__(self, table, shared=True, password=None):
        self.now, self.shown, self.holds = 0.0, [], [False]
        policy = PortPolicy(shared, 300, password and partial(check_password, hash_password(password)))
        self.console = PortConsole(table, lambda: policy, self.shown.append, self.holds.append, lambda: self.now)

    def type(self, text):
        self.shown.clear()
        self.console.feed(text.encode())
        return "".join(self.shown)

    def wait(self, seconds):
        self.now += seconds
        self.console.tick()


def test_reports_wait_from_enter_until_exit_or_idleness(table):
    port = Port(table)
    assert port.type("replay 5\r\n") == ""
    assert port.type("\r\n").endswith("tipring> ")
    port.type("exit\r\n")
    assert port.holds == [False, True, False]
    port.type("say a b\r")
    port.wait(299)
    assert port.holds[-1]
    port.wait(2)
    assert not port.holds[-1]


def test_a_watch_that_was_left_running_lets_the_reports_go_on(table, ran):
    port = Port(table)
    port.type("spin\r")
    port.wait(1000)
    assert port.holds[-1]
    port.wait(1000)
    assert (port.holds[-1], ran) == (False, ["stopped"])


@pytest.mark.parametrize("shared", [True, False])
@pytest.mark.parametrize("piece", [1, 64])
def test_noise_does_nothing(table, ran, shared, piece):
    port, chance = Port(table, shared), random.Random(piece)
    for _ in range(10_000 // piece):
        port.console.feed(chance.randbytes(piece))
    assert ran == []
    assert not (shared and port.holds[-1])
    port.wait(3)
    port.type("\r")
    port.type("say a b\r")
    assert ran == [("a", "b")]


@pytest.mark.parametrize("way_out", ["wrong\r", "\x03", "\x04", "say a b\r", "x" * 5000 + "\r"])
def test_nothing_runs_without_the_password(table, ran, way_out):
    port = Port(table, shared=False, password="sésame")
    assert port.type("say a b\r").endswith("Password: ")
    assert "tipring> " not in port.type(f"{way_out}say a b\r")
    assert ran == []


def test_a_wrong_password_delays_the_next_try_and_idleness_locks_again(table, ran):
    port = Port(table, shared=False, password="sésame")
    assert "wrong password" in port.type("\rguess\r")
    assert "sésame" not in port.type("\rsésame\rsay a b\r")
    assert ran == []
    port.wait(1)
    assert ran == [("a", "b")]
    port.wait(301)
    assert port.type("\r").endswith("Password: ")
