"""The files that the page gives: audio by its path, and others by their name and content."""

from __future__ import annotations

import io
import json
import zipfile
from collections.abc import Callable
from contextlib import suppress
from datetime import date
from pathlib import Path

from appliance.control import history
from appliance.control.backups import make_backup
from appliance.control.operation import Control
from appliance.web.forms import Form

Download = Callable[[Control, Form], Path | tuple[str, bytes]]


def audio(control: Control, query: Form) -> Path:
    return history.audio_of(control, query.whole("number"))


def backup(control: Control, _: Form) -> tuple[str, bytes]:
    made = make_backup(control)
    return f"{made.box}-{date.today()}.backup", made.text.encode()


def labels(control: Control, _: Form) -> tuple[str, bytes]:
    found = history.export_labels(control)
    rows: list[str] = []
    with zipfile.ZipFile(data := io.BytesIO(), "w", strict_timestamps=False) as archive:
        for label in found.labels:
            with suppress(FileNotFoundError):  # it has expired meanwhile
                archive.write(label.file, name := f"audio/{len(rows) + 1}.wav")
                rows.append(json.dumps(label._replace(file=name)._asdict()) + "\n")
        archive.writestr("labels.jsonl", "".join(rows))
        archive.writestr("phrases.txt", "".join(f"{phrase}\n" for phrase in found.phrases))
    return f"labels-{date.today()}.zip", data.getvalue()


def alert_labels(control: Control, query: Form) -> tuple[str, bytes]:
    found = history.export_alerts(control, query.text("name"))
    return f"alerts-{date.today()}.jsonl", "".join(json.dumps(each._asdict()) + "\n" for each in found.labels).encode()


DOWNLOADS: dict[str, Download] = {
    "/audio/{number}": audio,
    "/backup": backup,
    "/labels": labels,
    "/alert-labels": alert_labels,
}
