"""The outputs and the console, each on a small and a larger input: `python -m tests.benchmarks.reporting`."""

import io
import json
import statistics
import tempfile
import time
from pathlib import Path

from appliance.console.client import connect, run_script
from appliance.reporting.event_types import AlertEvent, CallFacts, PhraseEvent
from appliance.reporting.outputs.mqtt import MqttSettings
from appliance.reporting.outputs.notify import NotifySettings
from appliance.reporting.outputs.webhook import WebhookSettings
from appliance.reporting.reporter import Reporter
from appliance.reporting.settings import ReportingSettings
from tests.benchmarks.daemon import megabytes
from tests.rig.boards import SOUNDS, unused_port
from tests.rig.command import tipring
from tests.rig.daemon import Daemon
from tests.rig.mosquitto import Mosquitto
from tests.rig.receivers import WebServer
from tests.rig.terminal import Terminal
from tests.rig.waiting import wait_until

HIT = ("desk", PhraseEvent("calling card", 0.97, 2.31, 3.02), CallFacts("c" * 36))


def show(what, **figures):
    print(json.dumps({"what": what} | {name: round(value, 2) for name, value in figures.items()}), flush=True)


def milliseconds(job, times=5):
    def once():
        began = time.perf_counter()
        job()
        return 1000 * (time.perf_counter() - began)

    return statistics.median(once() for _ in range(times))


def delivery(folder, broker, subscriber):
    mqtt = MqttSettings(broker.url, ca_file=broker.ca_file)
    reporter = Reporter(ReportingSettings("box", outputs=(mqtt,)), folder / "live")
    wait_until(lambda: reporter.health().outputs[0].connected)
    delays = []
    for count in range(1, 101):
        began = time.monotonic()
        reporter.emit(*HIT)
        wait_until(lambda count=count: len(subscriber.messages) == count)
        delays.append(1000 * (subscriber.messages[-1].timestamp - began))
    reporter.close()
    show("from report to subscriber", median_ms=statistics.median(delays), worst_ms=max(delays))


def backlog(folder, broker, count):
    down = MqttSettings(f"mqtt://127.0.0.1:{unused_port()}")
    reporter = Reporter(ReportingSettings("backlog", outputs=(down,)), folder / str(count))
    began = time.process_time()
    for _ in range(count):
        reporter.emit(*HIT)
    reporter.flush(60)
    stored = time.process_time()
    reporter.configure(ReportingSettings("backlog", outputs=(MqttSettings(broker.url, ca_file=broker.ca_file),)))
    wait_until(lambda: reporter.health().outputs[0].waiting == 0)
    sent = time.process_time()
    reporter.close()
    size = (folder / str(count) / "outbox.sqlite").stat().st_size
    figures = {"store_us": 1e6 * (stored - began), "send_us": 1e6 * (sent - stored), "bytes": size}
    show(f"CPU and disk for each of {count} events", **{name: value / count for name, value in figures.items()})


def reaching(folder, kind, count):
    def emit(times):
        began, wanted = time.monotonic(), len(arrivals) + times
        for _ in range(times):
            reporter.emit("desk", AlertEvent("scam", ["gift card"], 1, 2))
        wait_until(lambda: len(arrivals) == wanted)
        time.sleep(0.1)
        return 1000 * (arrivals[-1] - began)

    arrivals = []
    with WebServer(folder, tls=True, answer=lambda _: arrivals.append(time.monotonic()) or 200) as server:
        url = server.url if kind is WebhookSettings else f"ntfys://127.0.0.1:{server.port}/topic?mode=private"
        reporter = Reporter(ReportingSettings("box", outputs=(kind(url, ca_file=server.ca_file),)), folder / kind.table)
        wait_until(lambda: reporter.health().outputs[0].connected)
        time.sleep(0.1)
        delays = [emit(1) for _ in range(10)]
        each = emit(count) / count
        reporter.close()
    show(kind.table, median_ms=statistics.median(delays), worst_ms=max(delays), each_of_a_backlog_ms=each)


def repair(folder, count):
    def reopen():
        Reporter(ReportingSettings("box"), folder).close()

    reporter = Reporter(ReportingSettings("box"), folder)
    for number in range(count):
        reporter.emit(*HIT)
        if number % 1000 == 0:
            reporter.flush(60)
    reporter.close(60)
    open_ms = milliseconds(reopen)
    with (folder / "outbox.sqlite").open("r+b") as file:
        file.write(bytes(100))
    show(f"an outbox of {count} events", open_ms=open_ms, repair_ms=milliseconds(reopen, times=1))


def console(folder, lines, phrases):
    def ask(command):
        with connect(folder / "state") as connection:
            answer = list(run_script(connection, io.BytesIO(command.encode()).read))
        assert not answer[-1].startswith("error"), answer

    said = [f"extension {number}" for number in range(phrases)]
    tables = [{"name": f"l{n}", "source": f"alsa:usb:9-9.{n // 30}", "channel": n % 30} for n in range(lines)]
    config = {"line": [table | {"phrases": said} for table in tables]}
    with Daemon(folder, config) as daemon:
        daemon.ready()
        show(
            f"console with {lines} lines of {phrases} phrases",
            status_ms=milliseconds(lambda: ask("status")),
            get_ms=milliseconds(lambda: ask("get")),
            add_ms=milliseconds(lambda: ask("phrase add * calling card"), times=1),
            remove_ms=milliseconds(lambda: ask("phrase remove * calling card"), times=1),
            save_ms=milliseconds(lambda: ask("save")),
            command_line_ms=milliseconds(lambda: tipring("console", "--config", daemon.path, "status", check=True)),
        )


def footprint(folder, broker):
    lines = [
        {"name": f"l{n}", "source": f"file:{SOUNDS}/demo-instruct.wav", "phrases": ["pound key"]} for n in range(4)
    ]
    mqtt = {"url": broker.url, "ca_file": str(broker.ca_file)}
    config = {"line": lines, "mqtt": mqtt, "serial": {"port": "tty"}, "console": {"port": "tty"}}
    with Terminal(folder / "tty") as terminal, Daemon(folder, config) as daemon:
        ready_ms = milliseconds(daemon.ready, times=1)
        terminal.type("phrase add * operator\rtest\r")
        terminal.expect("delivered")
        time.sleep(3)
        show("four lines, TLS, serial and a console in use", ready_ms=ready_ms, megabytes=megabytes(daemon))


def main():
    with tempfile.TemporaryDirectory() as name, Mosquitto(folder := Path(name), tls=True) as broker:
        with broker.subscriber("tipring/box/+/phrase") as subscriber:
            delivery(folder, broker, subscriber)
        for count in (2_000, 20_000):
            backlog(folder, broker, count)
        reaching(folder, WebhookSettings, 2000)
        reaching(folder, NotifySettings, 100)
        for count in (3_000, 200_000):
            repair(folder / f"full-{count}", count)
        for lines, phrases in [(4, 10), (4, 100), (1, 999), (120, 27)]:
            console(folder, lines, phrases)
        footprint(folder, broker)


if __name__ == "__main__":
    main()
