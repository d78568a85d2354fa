"""Finds the mistakes that show only when a dialog's states are taken together."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from difflib import get_close_matches

from appliance.service.dialogs.prompts import Placeholder, parts_of
from appliance.service.dialogs.script import Action, Mistakes, Question, Script, State


def check_flow(script: Script, mistakes: Mistakes) -> None:
    for state in script.states.values():
        for action in _all_actions(state):
            if action.go and action.go not in script.states:
                similar = get_close_matches(action.go, script.states, 1)
                mistakes.add(
                    state.name,
                    f"there is no state {action.go!r}" + "".join(f"; did you mean {name!r}?" for name in similar),
                )
    reached = _reached(script, [script.start], _all_actions)
    for state in script.states.values():
        if state.name not in reached:
            mistakes.add(state.name, "no call can reach it")
        if state.name in _reached(script, _targets(_in_silence(state)), _in_silence):
            mistakes.add(state.name, "a silent caller would come back to it for ever")
    _check_placeholders(script, mistakes)


def check_values(state: State, possible: set[str] | None, mistakes: Mistakes) -> None:
    """`possible` holds every value of an answer, or is None where they are too many to list."""
    question = state.question
    if possible is None:
        if not question.on_match:
            mistakes.add(state.name, "it needs on_match, as on_value cannot list every answer")
        return
    values = {value.lower() for value in possible}
    for value in sorted(question.on_value.keys() - values):
        mistakes.add(state.name, f"on_value has {value!r}, which no answer gives")
    if not question.on_match and (missing := sorted(values - question.on_value.keys())):
        mistakes.add(state.name, f"the answer {missing[0]!r} leads nowhere; add it to on_value, or add on_match")


def _all_actions(state: State) -> list[Action]:
    return [*state.matches, *state.unanswered]


def _in_silence(state: State) -> list[Action]:
    if not isinstance(then := state.then, Question):
        return [then]
    return [then.on_silence if then.on_silence.go or then.on_silence.outcome else then.on_give_up]


def _targets(actions: Iterable[Action]) -> list[str]:
    return [action.go for action in actions if action.go]


def _reached(script: Script, starts: list[str], ways_out: Callable[[State], list[Action]]) -> set[str]:
    reached, waiting = set(), list(starts)
    while waiting:
        if (name := waiting.pop()) not in reached and name in script.states:
            reached.add(name)
            waiting += _targets(ways_out(script.states[name]))
    return reached


def _check_placeholders(script: Script, mistakes: Mistakes) -> None:
    before_answer: dict[str, set[str]] = {}

    def check(state: State, prompts: Iterable[str], just_answered: str | None) -> None:
        for part in (part for prompt in prompts for part in parts_of(prompt)):
            if not isinstance(part, Placeholder):
                if "{" in part or "}" in part:
                    mistakes.add(state.name, f"a brace has no partner in {part[:40]!r}")
            elif part.state not in script.states or not script.states[part.state].matches:
                mistakes.add(state.name, f"{{{part.state}}} is not the name of a state that takes an answer")
            elif part.state != just_answered:
                if part.state not in before_answer:
                    before_answer[part.state] = _reached_without(script, part.state)
                if state.name in before_answer[part.state]:
                    mistakes.add(state.name, f"a call can come here before {{{part.state}}} has been answered")

    for state in script.states.values():
        check(state, (*state.prompt, *_texts(state.unanswered)), None)
        check(state, _texts(state.matches), state.name)


def _texts(actions: Iterable[Action]) -> list[str]:
    return [text for action in actions for text in (*action.say, action.transfer) if text]


def _reached_without(script: Script, answered: str) -> set[str]:
    return _reached(
        script, [script.start], lambda state: state.unanswered if state.name == answered else _all_actions(state)
    )
