"""Reads a dialog file into its states. docs/dialogs.md describes every key."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from appliance.errors import UserError
from appliance.service.config.tables import parse_toml, read_table, refuse_later_version
from appliance.service.dialogs.prompts import is_recording
from appliance.speech.rejection import Rejection
from appliance.speech.spotting import DEFAULT_THRESHOLD
from appliance.speech.stock_phrases import StockPhrases
from appliance.text_files import read_text
from firmware_iface.setting import listed, setting, settings_of

VERSION = 1
MAX_STATES = 1000
MAX_MESSAGE_SECONDS = 180
KEYPAD = "0123456789*#ABCD"
_UNMATCHED = ("on_rejection", "on_silence", "on_give_up", "on_hang_up")
_ACTIONS = ("on_match", "on_unsure", *_UNMATCHED)
_ANSWERS = ("grammar", "phrases", "keywords", "keys", "digits")
_SHARED = ("tries", "silence_seconds", "barge_in", "threshold", "rejection", "sure", "which_one", *_UNMATCHED)


@dataclass(frozen=True, kw_only=True)
class Ending:
    """What may go with an outcome."""

    remember: bool = setting("Let this caller ring through from now on.", False)
    transfer: str | None = setting("The extension to hand the call to.", None)
    message: float | None = setting("Take a message of up to so many seconds.", None, range=(1, MAX_MESSAGE_SECONDS))


@dataclass(frozen=True)
class Action(Ending):
    """With neither a state to go to nor an outcome, the question is asked again."""

    say: tuple[str, ...] = setting("Prompts to play first.", (), tidy=listed)
    go: str | None = setting("The next state.", None)
    outcome: str | None = setting("Ends the call, with this outcome.", None)

    def __post_init__(self) -> None:
        if (self.remember or self.transfer or self.message) and not self.outcome:
            raise UserError("remember, transfer and message go with an outcome")
        if self.transfer and self.message:
            raise UserError("a call cannot end in both a transfer and a message")


@dataclass(frozen=True)
class Question:
    grammars: tuple[str, ...]
    phrases: Mapping[str, str]  # each with its value, like the next two
    keywords: Mapping[str, str]
    keys: Mapping[str, str]
    digits: int | None
    min_digits: int
    tries: int
    silence_seconds: float
    barge_in: bool
    threshold: float
    rejection: Rejection
    sure: float
    which_one: str | None
    on_value: Mapping[str, Action]  # by the value in lower case
    on_match: Action | None
    on_unsure: Action | None
    on_rejection: Action
    on_silence: Action
    on_give_up: Action

    def choice_prompts(self, stock: StockPhrases, count: int) -> list[str]:
        return [self.which_one or stock.which_one, *map(stock.choice_prompt, range(1, count + 1))]

    @property
    def matches(self) -> list[Action]:
        return [*self.on_value.values(), *filter(None, (self.on_match, self.on_unsure))]


@dataclass(frozen=True)
class State:
    name: str
    prompt: tuple[str, ...]
    then: Question | Action
    hang_up_outcome: str

    @property
    def question(self) -> Question:
        assert isinstance(self.then, Question)
        return self.then

    @property
    def matches(self) -> list[Action]:
        return self.then.matches if isinstance(self.then, Question) else []

    @property
    def unanswered(self) -> list[Action]:
        """The actions that leave the state without an answer."""
        then = self.then
        return [then.on_rejection, then.on_silence, then.on_give_up] if isinstance(then, Question) else [then]

    def spoken(self) -> Iterator[str]:
        yield from self.prompt
        for action in (*self.matches, *self.unanswered):
            yield from action.say


@dataclass(frozen=True)
class Script:
    path: Path
    language: str | None
    voice: str | None
    start: str
    states: Mapping[str, State]


@dataclass(frozen=True)
class _Top:
    version: int = setting("The file's format.", VERSION)
    language: str | None = setting("The language that it is written in.", None, unset="the line's")
    voice: str | None = setting("The voice that speaks the prompts.", None, unset="that of the line's language")
    start: str | None = setting("The state in which a call begins.", None, unset="the first")


@dataclass(frozen=True)
class _StateTable(Ending):
    prompt: tuple[str, ...] = setting("Texts to speak, or recordings to play.", (), tidy=listed)
    go: str | None = setting("The next state, where no answer is taken.", None)
    outcome: str | None = setting("Ends the call after the prompt, with this outcome.", None)
    grammar: tuple[str, ...] = setting("The grammars of the answer.", (), tidy=listed)
    digits: int | None = setting("Take up to this many keys as one answer.", None, range=(1, 64))
    min_digits: int = setting("The fewest keys that make an answer.", 1, range=(1, 64))
    sure: float = setting("Below this confidence, on_unsure is taken.", 0.9, range=(0, 1))
    which_one: str | None = setting("Asked before the choice between answers that sound alike.", None)
    tries: int = setting("How often to ask.", 3, range=(1, 20))
    silence_seconds: float = setting("How long to wait for an answer.", 5, range=(0.5, 600))
    barge_in: bool = setting("An answer may interrupt the prompt.", True)
    threshold: float = setting("The least confidence of an answer.", DEFAULT_THRESHOLD, range=(0, 1))
    rejection: Rejection = setting("How an answer outside the grammar is rejected.", Rejection.CONFIDENCE)


@dataclass
class Mistakes:
    """Collects them, so that one run of `tipring check` shows all."""

    path: Path
    found: list[str] = field(default_factory=list)

    def add(self, state: str, cause: object) -> None:
        self.found.append(f"{self.path}: state {state[:64]!r}: {cause}")

    def refuse_any(self) -> None:
        if self.found:
            raise UserError("\n".join(dict.fromkeys(self.found)))


def read_script(path: Path) -> Script:
    """Checks each state on its own. The UserError has a line for each mistake."""
    text, mistakes = read_text(path), Mistakes(path)
    try:
        values = parse_toml(text)
        refuse_later_version(values, VERSION)
        top = read_table(_Top, values, path.parent, others=("defaults", "state"))
        defaults, tables = _read_defaults(values.get("defaults", {})), _state_tables(values.get("state"))
        if top.start and top.start not in tables:
            raise UserError(f"start: there is no state {top.start!r}")
    except UserError as error:
        raise UserError(f"{path}: {error}") from error
    states = {}
    for name, table in tables.items():
        try:
            states[name] = _read_state(name, table, defaults)
        except UserError as error:
            mistakes.add(name, error)
    mistakes.refuse_any()
    return Script(path, top.language, top.voice, top.start or next(iter(states)), states)


def _read_defaults(values: Any) -> dict[str, Any]:
    if not isinstance(values, dict) or values.keys() - set(_SHARED):
        raise UserError(f"[defaults] is a table that may hold only {', '.join(_SHARED)}")
    return values


def _state_tables(tables: object) -> dict[str, dict[str, Any]]:
    if not (isinstance(tables, dict) and tables and all(isinstance(table, dict) for table in tables.values())):
        raise UserError("a dialog needs states, each of which starts with its name, as in [state.greeting]")
    if len(tables) > MAX_STATES:
        raise UserError(f"{len(tables)} states are more than the limit of {MAX_STATES}")
    return tables


def _read_state(name: str, own: dict[str, Any], defaults: dict[str, Any]) -> State:
    values = defaults | own
    table = read_table(_StateTable, values, Path(), others=(*_ACTIONS, "on_value", "phrases", "keywords", "keys"))
    hang_up = _read_action("on_hang_up", values.get("on_hang_up", {}))
    if hang_up != Action(outcome=hang_up.outcome):
        raise UserError('on_hang_up can only name an outcome, as in { outcome = "abandoned" }')
    if any(values.get(key) for key in _ANSWERS):
        if table.go or table.outcome or own.keys() & settings_of(Ending).keys():
            raise UserError("a state that takes an answer goes on by on_match or on_value, not by go or outcome")
        then: Question | Action = _read_question(table, values)
    elif stray := sorted(own.keys() - {"prompt", "go", "outcome", "on_hang_up", *settings_of(Ending)}):
        raise UserError(f"it has {stray[0]}, but nothing to listen for; give it one of {', '.join(_ANSWERS)}")
    elif bool(table.go) == bool(table.outcome):
        raise UserError("a state that takes no answer needs either go or outcome")
    else:
        then = Action((), table.go, table.outcome, **{key: getattr(table, key) for key in settings_of(Ending)})
    return State(name, table.prompt, then, hang_up.outcome or "hung_up")


def _read_question(table: _StateTable, values: dict[str, Any]) -> Question:
    keys = _read_values("keys", values.get("keys", {}))
    if wrong := [key for key in keys if len(key) != 1 or key not in KEYPAD]:
        raise UserError(f"keys: {wrong[0][:20]!r} is not one key of {KEYPAD}")
    if not isinstance(on_value := values.get("on_value", {}), dict):
        raise UserError('on_value must be a table, such as { yes = "connect", no = "ask" }')
    if not (on_value or "on_match" in values):
        raise UserError("it needs on_match or on_value, to say where an answer leads")
    if table.min_digits > (table.digits or 1):
        raise UserError("min_digits needs digits, the most keys to take, to be at least as many")
    if table.which_one and ("{" in table.which_one or is_recording(table.which_one)):
        raise UserError("which_one must be a plain text")
    return Question(
        table.grammar,
        _read_values("phrases", listed(values.get("phrases", {}))),
        _read_values("keywords", listed(values.get("keywords", {}))),
        keys,
        table.digits,
        table.min_digits,
        table.tries,
        table.silence_seconds,
        table.barge_in,
        table.threshold,
        table.rejection,
        table.sure,
        table.which_one,
        {value.lower(): _read_way_out(f"on_value.{value[:64]}", action) for value, action in on_value.items()},
        _read_way_out("on_match", values["on_match"]) if "on_match" in values else None,
        _read_way_out("on_unsure", values["on_unsure"]) if "on_unsure" in values else None,
        _read_action("on_rejection", values.get("on_rejection", {})),
        _read_action("on_silence", values.get("on_silence", {})),
        _read_way_out("on_give_up", values.get("on_give_up", {"outcome": "gave_up"})),
    )


def _read_values(key: str, given: object) -> dict[str, str]:
    if isinstance(given, list) and all(type(item) in (str, int) for item in given):
        given = {str(item): item for item in given}
    if not (isinstance(given, dict) and all(type(value) in (str, int) for value in given.values())):
        raise UserError(f'{key} must be a list of texts, or a table that gives each a value, as in {{ "1" = "yes" }}')
    return {" ".join(text.split()): " ".join(str(value).split()) for text, value in given.items()}


def _read_action(key: str, given: object) -> Action:
    if not isinstance(given, str | dict):
        raise UserError(f'{key} must be a state\'s name, or a table such as {{ say = "Sorry.", go = "ask" }}')
    action = read_table(Action, {"go": given} if isinstance(given, str) else given, Path(), f"{key}.")
    if action.go and action.outcome:
        raise UserError(f"{key} has both go and outcome, but an outcome ends the call")
    return action


def _read_way_out(key: str, given: object) -> Action:
    action = _read_action(key, given)
    if not (action.go or action.outcome):
        raise UserError(f"{key} needs either go or outcome")
    return action
