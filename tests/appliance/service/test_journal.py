import os
import sys

from appliance.errors import UserError
from appliance.service import journal
from appliance.service.listening import PhraseError
from appliance.service.workers.line import LineStatus


def test_a_wrong_phrase_is_named_to_a_person_but_not_to_the_journal(monkeypatch):
    error, stream = PhraseError("reception", UserError("phrase 'my secret'")), os.fstat(sys.stderr.fileno())
    monkeypatch.delenv("JOURNAL_STREAM", raising=False)
    assert "my secret" in journal.loggable(error)
    monkeypatch.setenv("JOURNAL_STREAM", f"{stream.st_dev}:{stream.st_ino}")
    assert "reception" in journal.loggable(error)
    assert "my secret" not in journal.loggable(error)


def test_the_status_line_counts_lines_and_names_the_first_fault():
    good = LineStatus("a", "alsa:x", "listening", 1, 900, 2, 0, -20.0, ())
    bad = LineStatus("b", "alsa:y", "fault", 0, 900, 0, 30, None, ("unplugged",))
    assert journal.status_line([good, bad], ["b: unplugged", "no broker"], 4) == (
        "1 of 2 lines listening; calls: 1; frames late: 2, lost: 30; events waiting: 4; b: unplugged (and 1 more)"
    )
