"""Prometheus metrics and the health address. They need no login, so they hold only counts, kinds and lines' names."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from appliance.control.health import BoxStatus

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"


def health(box: BoxStatus) -> tuple[int, dict[str, object]]:
    faults = sorted({fault.fault for fault in box.faults})
    return 503 if faults else 200, {"status": "fault" if faults else "ok", "faults": faults}


def metrics(box: BoxStatus) -> bytes:
    registry = CollectorRegistry()
    registry.register(_BoxCollector(box))
    return generate_latest(registry)


@dataclass(eq=False)
class _BoxCollector(Collector):
    box: BoxStatus

    def collect(self) -> Iterator[Metric]:
        box, counter, gauge = self.box, CounterMetricFamily, GaugeMetricFamily
        lines, outputs = {(line.name,): line for line in box.lines}, {(each.name,): each for each in box.outputs}
        up = {name: line.state in ("listening", "waiting") for name, line in lines.items()}
        yield _family(gauge, "line_up", "The line is listening, or waits for a call.", ["line"], up)
        for kind, name, attribute, meaning in (
            (gauge, "calls", "calls", "Calls going on."),
            (gauge, "level_dbfs", "level", "The audio's level."),
            (counter, "frames", "frames", "Frames of 10 ms."),
            (counter, "late_frames", "late_frames", "Frames that missed their deadline."),
            (counter, "lost_frames", "lost_frames", "Frames that never reached the decoder."),
        ):
            yield _family(kind, name, meaning, ["line"], {key: getattr(line, attribute) for key, line in lines.items()})
        events = {(line, kind): count for line, counts in box.events.items() for kind, count in counts.items()}
        yield _family(counter, "events", "Stored events.", ["line", "type"], events)
        yield _family(counter, "dropped_events", "Events lost to a full or damaged outbox.", [], {(): box.dropped})
        faults = Counter((fault.line, fault.fault) for fault in box.faults)
        yield _family(gauge, "fault", "A fault that is there now.", ["line", "fault"], faults)
        working = {name: not output.problem for name, output in outputs.items()}
        yield _family(gauge, "output_up", "The output has no problem.", ["output"], working)
        waiting = {name: output.waiting for name, output in outputs.items()}
        yield _family(gauge, "output_waiting_events", "Events that it has yet to deliver.", ["output"], waiting)
        yield _family(gauge, "clock_set", "Something has set the clock.", [], {(): not box.time_uncertain})


def _family(
    kind: type[CounterMetricFamily | GaugeMetricFamily],
    name: str,
    meaning: str,
    labels: list[str],
    values: Mapping[Any, float | None],
) -> Metric:
    family = kind(f"tipring_{name}", meaning, labels=labels)
    for key, value in values.items():
        if value is not None:
            family.add_metric(key, value)
    return family
