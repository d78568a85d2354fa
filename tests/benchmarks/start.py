"""What a start costs with each feature: `python -m tests.benchmarks.start [CASE...] [--beside TREE] [--runs N]`.

Bytecode is cached, as in an installed package. Each figure is a median. CPU is that of all processes until the lines
listen, and memory is taken four seconds later.
"""

import argparse
import os
import shutil
import statistics
import tempfile
import time
from pathlib import Path

from appliance.reporting.event_types import CallEndEvent, CallFacts, CallStartEvent, PhraseEvent
from appliance.reporting.reporter import Reporter
from appliance.reporting.settings import ReportingSettings
from tests.benchmarks.daemon import PHRASES, cpu_seconds, megabytes
from tests.rig.boards import unused_port
from tests.rig.daemon import Daemon, peak_megabytes
from tests.rig.waiting import wait_until

ROOT = Path(__file__).parents[2]
SCAM = {"lists": ["scam"]}
WARNING = {"action": [{"list": "scam", "say": "This call may be a scam. Do not pay, and do not read out any code."}]}
OUTPUTS = {"webhook": [{"url": f"http://127.0.0.1:{unused_port()}/"}], "web": {"port": unused_port()}}
# The keys of the line, and the other tables.
CASES = {
    "phrases": ({}, {}),
    "scam": (SCAM, {}),
    "warning": (SCAM, WARNING),
    "screening": ({"dialog": str(ROOT / "examples/dialogs/screen-asterisk.toml")}, {}),
    "1000-numbers": ({"country": "es"}, {"callers": {"known_files": "1000.csv"}}),
    "100000-numbers": ({"country": "es"}, {"callers": {"known_files": "100000.csv"}}),
    "webhook-and-page": ({}, OUTPUTS),
    "full-outbox": ({}, {}),
}


def fill_outbox(state_dir):
    """200,000 events, which the history has not yet seen."""
    reporter = Reporter(ReportingSettings("box"), state_dir)
    hit = PhraseEvent("conference", 0.9, 1, 2)
    for number in range(50_000):
        for event in (CallStartEvent("ring", False), hit, hit, CallEndEvent("silence", True, 60)):
            reporter.emit("a", event, CallFacts(str(number), caller="5550123"))
        if number % 1000 == 0:
            reporter.flush(60)
    reporter.close(60)


def start(folder, case, tree, settling_seconds):
    keys, tables = CASES[case]
    line = {"name": "a", "source": f"audiosocket:127.0.0.1:{unused_port()}", "phrases": PHRASES} | keys
    env = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    env = {"PYTHONPYCACHEPREFIX": str(folder.parent / "bytecode")} | env | {"PYTHONPATH": str(tree)}
    began = time.monotonic()
    with Daemon(folder, {"line": [line], **tables}, env) as daemon:
        wait_until(lambda: "READY=1" in daemon.notices, pause=0.002)
        seconds, cpu = time.monotonic() - began, sum(map(cpu_seconds, (daemon.process.pid, *daemon.workers())))
        time.sleep(settling_seconds)
        figures = seconds, cpu, megabytes(daemon), peak_megabytes(daemon.process.pid)
        assert daemon.stop() == 0
    return figures


def measure(top, case, trees, runs):
    """The trees take turns, so that other work disturbs them alike."""
    folders = [top / str(number) for number in range(len(trees))]
    for folder, tree in zip(folders, trees, strict=True):
        folder.mkdir()
        for count in (1000, 100_000):
            rows = (f"A,{600_000_000 + 7 * number}\n" for number in range(count))
            (folder / f"{count}.csv").write_text("Name,Phone\n" + "".join(rows))
        if case == "full-outbox":
            fill_outbox(folder / "state")
        start(folder, case, tree, 30 if case == "full-outbox" else 0)  # for the bytecode, and the history
    rounds = [[start(folder, case, tree, 4) for folder, tree in zip(folders, trees, strict=True)] for _ in range(runs)]
    for tree, results in zip(trees, zip(*rounds, strict=True), strict=True):
        seconds, cpu, memory, peak = map(statistics.median, zip(*results, strict=True))
        sizes = f"{memory:.1f} MB, the control process at most {peak:.0f} MB"
        print(f"{case}, {tree}: listening after {seconds:.2f} s, CPU {cpu:.2f} s, {sizes}", flush=True)
    for folder in folders:
        shutil.rmtree(folder)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--beside", type=Path, action="append", default=[], metavar="TREE", help="a built checkout")
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        for each in options.cases:
            measure(Path(name), each, [ROOT, *options.beside], options.runs)
