"""The manager, told of events by hand."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from appliance.reporting.event_types import FaultEvent
from appliance.service.dialogs.dialog import compile_dialog
from appliance.service.dialogs.manager import MAX_STEPS, Manager
from appliance.speech.decoder import Decoder
from appliance.speech.utterance import SpeechBegan, Utterance
from firmware_iface.events import CallEnd, Key, Played
from tests.rig.scores import scores_of

DIALOG = """
[defaults]
tries = 2
on_rejection = { say = "Sorry." }

[state.menu]
prompt = "Sales or account?"
phrases = { sales = "sales", "my account" = "account", "say again" = "again" }
keys = { 1 = "sales", 2 = "account" }
on_value = { sales = { say = "Goodbye.", outcome = "sales" }, account = "pin", again = "menu" }

[state.pin]
prompt = "Your number?"
barge_in = false
digits = 4
keys = { "*" = "back" }
silence_seconds = 9
on_value = { back = "menu" }
on_match = { outcome = "account" }
on_silence = { outcome = "no_pin" }
on_hang_up = { outcome = "abandoned" }
"""
TIME = "the timer"


def said(value, rejected=False):
    return Utterance(value, value, 0.9, rejected, 0, 1, "menu")


class Call:
    """Notes the manager's orders."""

    def __init__(self, dialog, *events):
        self.prompts, self.outcomes, self.playing, self.plan, self.hung_up = [], [], False, None, False
        self.faults = []
        self._manager = Manager(dialog, self, lambda seconds: setattr(self, "timer", seconds))
        self._manager.start()
        self.then(*events)

    def then(self, *events):
        for event in events:
            self.playing &= event not in (Played(), TIME)
            self._manager.time_is_up() if event == TIME else self._manager.take(event)
        return self

    def listen(self, plan):
        self.plan = plan

    def play(self, prompt):
        self.prompts.append(len(prompt))
        self.playing = True

    def stop_playing(self):
        self.playing = False

    def hang_up(self):
        self.hung_up = True

    def report(self, event):
        if isinstance(event, FaultEvent):
            self.faults.append(event.message)
            return
        self.words = event.words
        self.outcomes.append((event.outcome, event.answers, event.hung_up))


@pytest.fixture(scope="module")
def dialog(en, tmp_path_factory):
    path = tmp_path_factory.mktemp("dialog") / "bank.toml"
    path.write_text(DIALOG)
    return compile_dialog(en, path)


def test_the_call_ends_once_the_last_words_are_out(dialog):
    call = Call(dialog, Played(), said("sales"))
    assert (call.playing, call.hung_up, call.outcomes) == (True, False, [])
    assert (call.then(Played()).hung_up, call.outcomes) == (True, [("sales", {"menu": "sales"}, False)])


def test_a_caller_interrupts_unless_the_state_forbids_it(dialog):
    call = Call(dialog)
    assert call.playing
    assert not call.then(SpeechBegan(0, "menu")).playing
    assert call.then(said("account"), *map(Key, "1234")).playing
    assert call.then(Played(), *map(Key, "5678")).outcomes == [("account", {"menu": "account", "pin": "5678"}, False)]


def test_a_question_is_asked_again_until_the_tries_run_out(dialog):
    call = Call(dialog, said("sales", rejected=True))
    assert call.prompts[1] > call.prompts[0]
    assert call.then(Played(), TIME).outcomes == [("gave_up", {}, False)]
    assert Call(dialog, Key("9"), Key("9")).outcomes == [("gave_up", {}, False)]


def test_silence_counts_from_the_end_of_the_prompt(dialog):
    call = Call(dialog, Key("2"), Played())
    assert (call.timer, call.then(TIME).outcomes[0][0]) == (9, "no_pin")


@pytest.mark.parametrize("end", [Key("#"), TIME])
def test_digits_end_early(dialog, end):
    assert Call(dialog, Key("2"), Played(), Key("4"), Key("2"), end).outcomes[0][1]["pin"] == "42"


def test_a_late_result_is_no_answer_to_the_next_question(dialog):
    assert Call(dialog, Key("2"), Played(), said("sales"), CallEnd("peer")).outcomes == [
        ("abandoned", {"menu": "account"}, True)
    ]


def test_no_caller_holds_the_line_for_ever(dialog):
    assert Call(dialog, *[said("again")] * MAX_STEPS).outcomes[0][0] == "too_long"


@pytest.fixture
def asking(en, tmp_path):
    def asking(keys, **files):
        for name, text in files.items():
            (tmp_path / name.replace("_", ".")).write_text(text)
        ways_out = 'on_match.outcome = "taken"\non_rejection.outcome = "refused"'
        (tmp_path / "d.toml").write_text(f"[state.menu]\n{keys}\n{ways_out}")
        return compile_dialog(en, tmp_path / "d.toml")

    return asking


def keyed(dialog, keys):
    return Call(dialog, *map(Key, keys), TIME).outcomes[0][1].get("menu")


def test_keyed_digits_have_a_least_length(asking):
    dialog = asking('digits = 6\nmin_digits = 4\nkeys = { 0 = "operator" }')
    assert [keyed(dialog, keys) for keys in ("12#", "123", "1234#", "0")] == [None, None, "1234", "operator"]


def test_grammars_take_keys(asking):
    amount = asking('grammar = "builtin:currency"')
    assert [keyed(amount, keys) for keys in ("42*5#", "42", "4**", "#")] == ["42.50", "42.00", None, None]
    pin = "#ABNF 1.0; mode dtmf; $r = (1 | 2)<2> # {out = meta.current().text.length} | 9 {out = null.x};"
    dialog = asking('grammar = "pin.abnf"', pin_abnf=pin)
    assert (dialog.takes_keys, dialog.plans, keyed(dialog, "21#"), keyed(dialog, "21")) == (True, {}, 5, None)
    assert "pin.abnf, line 1: the script failed" in Call(dialog, Key("9")).faults[0]


def test_the_hash_after_a_whole_answer_does_not_answer_the_next_question(asking):
    dialog = asking('digits = 2\non_value.12 = "next"\non_match.outcome = "other"\n[state.next]\ndigits = 1')
    assert Call(dialog, *map(Key, "12#7")).outcomes[0][1] == {"menu": "12", "next": "7"}


def test_only_an_unsure_answer_is_confirmed(asking):
    dialog = asking('phrases = ["sales"]\non_unsure.outcome = "confirm"')
    calls = [Call(dialog, Utterance("sales", "sales", confidence, False, 0, 1, "menu")) for confidence in (0.7, 0.95)]
    assert [call.outcomes[0][0] for call in calls] == ["confirm", "taken"]


def test_it_asks_which_of_two_names_that_sound_alike(en, asking):
    def hears(call, *words):
        return call.then(*Decoder(en).search_table(call.plan, scores_of(*words)))

    names = "Mary Smith,201,sales\nMary Smith,202,repairs\nKathy Lee,203\nCathy Lee,204\nJohn Brown,205"
    dialog = asking('grammar = "names.csv"', names_csv=names)
    assert [warning.rpartition(": ")[2] for warning in dialog.warnings] == [
        "Mary Smith (201) and Mary Smith (202) sound alike",
        "Kathy Lee (203) and Cathy Lee (204) sound alike",
    ]
    mary, cathy = hears(Call(dialog), "mary", "smith"), hears(Call(dialog), "cathy", "lee")
    assert (mary.playing, mary.outcomes, "repairs" in dialog.prompts.clips) == (True, [], True)
    assert mary.then(Key("2")).outcomes == [("taken", {"menu": "202"}, False)]
    assert (hears(cathy, "two").outcomes[0][1], cathy.words) == ({"menu": "204"}, {"menu": "Cathy Lee"})
    assert hears(Call(dialog), "john", "brown").outcomes[0][1] == {"menu": "205"}
    dialog = asking('grammar = "names.csv"', names_csv="Name,Department\nKathy Lee,sales\nCathy Lee,repairs")
    assert hears(Call(dialog), "cathy", "lee").then(Key("2")).outcomes[0][1] == {"menu": "Kathy Lee"}


EVENTS = [Played(), TIME, SpeechBegan(0, "menu"), said("again"), said("account"), said("", True), *map(Key, "129*#")]


@given(st.lists(st.sampled_from(EVENTS)), st.booleans())
def test_every_call_has_one_outcome_and_leaves_the_line_quiet(dialog, events, hangs_up):
    call = Call(dialog, *events).then(*([CallEnd("peer")] if hangs_up else [TIME] * 8))
    assert (len(call.outcomes), call.playing, call.plan) == (1, False, None)
    assert len(call.then(*EVENTS, CallEnd("peer")).outcomes) == 1
