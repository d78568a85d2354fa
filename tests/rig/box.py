"""All of a running box but its workers: the config, the outbox, the history and the console's commands."""

from contextlib import ExitStack

from appliance.callers.remembered import Remembered
from appliance.console.commands.table import command_table
from appliance.console.keys import Keystroke
from appliance.console.session import Session
from appliance.control.operation import Control
from appliance.history.keeper import History
from appliance.reporting.event_types import AlertEvent, CallEndEvent, CallFacts, CallStartEvent, PhraseEvent
from appliance.reporting.reporter import Reporter
from appliance.service.config.running import RunningConfig

LINE = '[[line]]\nname = "home"\nsource = "audiosocket:127.0.0.1:9"\nphrases = ["operator", "gift card"]\n'


class Box(ExitStack):
    def __init__(self, folder, text=LINE, lines=list, model="en-gaussian"):
        super().__init__()
        folder.mkdir(exist_ok=True)
        self.path, self.state_dir = folder / "tipring.toml", folder / "state"
        self.path.write_text(f'state_dir = "state"\nmodel = "{model}"\n{text}')
        running = RunningConfig(self.path)
        self.reporter = Reporter(running.config.reporting, self.state_dir)
        self.callback(self.reporter.close)
        self.history = History(self.reporter, self.state_dir, running.config.reporting)
        self.callback(self.history.close)
        for follower in (self.reporter, self.history):
            running.listeners.append(lambda compiled, follower=follower: follower.configure(compiled.config.reporting))
        self.control = Control(
            running, self.reporter, self.state_dir, lines, self.history.file, Remembered(self.state_dir)
        )

    def type(self, text):
        shown = []
        session = Session(command_table(self.control), shown.append, script=True)
        session.open()
        session.feed([Keystroke.ENTER if letter == "\n" else letter for letter in f"{text}\n"])
        return "".join(shown)

    def call(self, call_id, *hits, caller=None, name=None, alert=None, clip=None, duration=75):
        """Each hit is a phrase and its confidence."""
        events = [PhraseEvent(*hit, 10 * n, 10 * n + 1, clip and str(clip)) for n, hit in enumerate(hits, 1)]
        if alert:
            heard = [hit[0] for hit in hits]
            events.append(AlertEvent(alert, heard, 10 * len(hits), 10 * len(hits) + 1, reasons=["asks for money"]))
        for event in (CallStartEvent("ring", False), *events, CallEndEvent("far end hung up", False, duration)):
            self.reporter.emit("home", event, CallFacts(call_id, None, caller, name))
        self.settle()

    def settle(self):
        assert self.reporter.flush(30)
        self.history.catch_up()
