import pytest

from appliance.reporting import output
from appliance.reporting.event_types import NO_CALL, AlertEvent, PhraseEvent
from appliance.reporting.reporter import Reporter
from appliance.reporting.settings import ReportingSettings


@pytest.fixture
def start(tmp_path):
    """Starts a reporter named `box` with these outputs, which is closed after the test."""
    reporters = []

    def start(*outputs, state_dir=tmp_path / "state", stdout=None, **settings):
        reporting = ReportingSettings(**{"name": "box", "outputs": outputs, **settings})
        reporters.append(Reporter(reporting, state_dir, stdout))
        return reporters[-1]

    yield start
    for reporter in reporters:
        reporter.close(0.2)


@pytest.fixture
def say():
    """Reports one phrase for each number."""

    def say(reporter, numbers, line="desk"):
        for number in numbers:
            reporter.emit(line, PhraseEvent(str(number), 0.9, 1.0, 2.0))
        assert reporter.flush(60)

    return say


@pytest.fixture
def alert():
    """Reports one alert of the scam list for each phrase."""

    def alert(reporter, *phrases, call=NO_CALL):
        for phrase in phrases:
            reporter.emit("desk", AlertEvent("scam", [str(phrase)], 1.0, 2.0), call)
        assert reporter.flush(60)

    return alert


@pytest.fixture
def quick_retries(monkeypatch):
    monkeypatch.setattr(output, "FIRST_DELAY_SECONDS", 0.002)
