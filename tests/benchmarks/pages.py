"""Times each page with 100,000 calls stored: `python -m tests.benchmarks.pages`."""

import random
import statistics
import time
import uuid
from pathlib import Path
from tempfile import TemporaryDirectory

from appliance.history.filing import file_event
from appliance.reporting.events import Event
from tests.rig.web import WebBox

CALLS = 100_000
PHRASES = ["operator", "gift card", "calling card", "wire transfer", "social security"]
PATHS = ["/", "/calls", "/calls?alerts=1", "/calls?before=50", "/calls?text=nobody", "/calls?day=2020-01-01"]
PATHS += ["/calls?line=other", "/calls/500", "/mistakes", "/phrases", "/list?name=scam", "/callers", "/settings"]


def fill(box):
    """Two hits a call, an alert in one call of ten, and one hit or alert in fifty marked wrong."""
    chance, now = random.Random(1), time.time()
    with box.history.file.transaction() as database:
        for number in range(CALLS):
            facts, span = {"call": str(number), "caller": f"555{chance.randrange(10**7):07}"}, {"start": 5, "end": 6}
            hits = [{"phrase": each, "confidence": chance.uniform(0.5, 1)} for each in chance.sample(PHRASES, 2)]
            events = [("call_start", {}), *(("phrase", hit | span) for hit in hits)]
            events += [("alert", {"list": "scam", "phrases": PHRASES[:2]} | span)] * (number % 10 == 0)
            for kind, fields in [*events, ("call_end", {"cause": "silence", "duration": 60})]:
                file_event(
                    database, Event(str(uuid.uuid4()), kind, "home", facts | fields, now - 20 * (CALLS - number))
                )
        database.execute("UPDATE moments SET wrong = 1 WHERE type IN ('phrase', 'alert') AND id % 50 = 0")
    box.history.file.flush()


if __name__ == "__main__":
    with TemporaryDirectory() as folder, WebBox(Path(folder)) as box:
        fill(box)
        box.log_in()
        print(f"{box.history.file.path.stat().st_size / CALLS:.0f} bytes a call")
        for path in PATHS:
            answers = [box.get(path) for _ in range(5)]
            assert all(answer.ok for answer in answers)
            times = [answer.elapsed.total_seconds() * 1000 for answer in answers]
            print(f"{path:24} median {statistics.median(times):4.0f} ms, worst {max(times):4.0f}")
