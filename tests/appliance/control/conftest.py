from contextlib import ExitStack

import pytest

from appliance.callers.remembered import Remembered
from appliance.control.operation import Control
from appliance.history.database import HistoryFile
from appliance.reporting.reporter import Reporter
from appliance.service.config.running import RunningConfig


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Starts a box with no workers from this text, or from the file as it is. It stops the one before."""
    monkeypatch.setattr("appliance.service.paths.SYSTEM_STATE_DIR", tmp_path / "default-state")
    path = tmp_path / "tipring.toml"

    def started(text=None, **options):
        running_box.close()
        if text is not None:
            path.write_bytes(text if isinstance(text, bytes) else text.encode())
        running = RunningConfig(path, **options)
        state_dir = running.config.box.state_dir
        reporter = Reporter(running.config.reporting, state_dir)
        running_box.callback(reporter.close)
        control = Control(running, reporter, state_dir, list, HistoryFile(state_dir), Remembered(state_dir))
        running_box.callback(control.history.close)
        control.note_file()
        return control

    with ExitStack() as running_box:
        yield started
