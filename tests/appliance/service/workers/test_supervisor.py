from appliance.callers.remembered import Remembered
from appliance.reporting.reporter import Reporter
from appliance.service.clips import Clips
from appliance.service.config import parse_config
from appliance.service.listening import compile_config
from appliance.service.room import Room
from appliance.service.workers.launcher import Launcher
from appliance.service.workers.line import Line, LineContext
from appliance.service.workers.messages import News
from appliance.service.workers.supervisor import Worker
from firmware_iface.events import CallEnd, CallStart, Key, Opened


def test_one_piece_of_news_that_fails_costs_only_itself(tmp_path, caplog):
    compiled = compile_config(parse_config('line = [{name = "a", source = "rtp:4000"}]', tmp_path / "t.toml"))
    config = compiled.config
    reporter = Reporter(config.reporting, tmp_path)
    context = LineContext(
        reporter, Clips(tmp_path, config.clips, reporter.faults), Room(reporter.faults), Remembered(tmp_path)
    )
    worker = Worker(compiled, compiled.model_of(config.lines[0]), Launcher(), set())
    worker.lines[0] = Line(0, config.lines[0], compiled.lines["a"], context)
    never_opened = (7, Key("1"))
    batch = [(1, Opened()), never_opened, (1, CallStart("test")), never_opened, (1, CallEnd("test"))]
    worker.receive([News(0, stream, None, 0.0, event) for stream, event in batch])
    reporter.flush(30)
    assert [event.type for event in reporter.history(9)] == ["call_start", "call_end"]
    assert caplog.text.count("news was lost") == 2
    reporter.close()
