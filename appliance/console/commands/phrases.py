"""What the lines listen for, and what they hear."""

from __future__ import annotations

from contextlib import closing

from appliance.console.command import Data, Group, Steps
from appliance.console.commands.live import for_a_while, line_and_seconds
from appliance.control import health, phrases
from appliance.control.operation import Control
from appliance.lists.phrase_list import MOST_REPORTED

GROUP = Group("Phrases")


@GROUP.command(
    "phrase add LINE TEXT", "listen for a phrase", "phrase add reception calling card", "phrase add * operator"
)
def add(control: Control, name: str, text: str) -> Steps:
    """Phrases of three syllables or more work best. A word may be followed by its phones: Nguyen [W IH N].

    A phrase may offer choices: (cancel|close) (my|the)? account.
    """
    yield Data(added := phrases.add_phrase(control, name, text))
    yield f'Added "{added.phrase}" to {_names(added.lines)}.' if added.lines else f'"{added.phrase}" is there already.'
    yield from added.review.lines()[1:]


@GROUP.command("phrase check TEXT", "show how a phrase would be heard", "phrase check gift card")
def check(control: Control, text: str) -> Steps:
    yield Data(review := phrases.check_phrase(control, text))
    yield from review.lines()


@GROUP.command("phrase remove LINE TEXT", "stop listening for a phrase", "phrase remove reception calling card")
def remove(control: Control, name: str, text: str) -> Steps:
    yield Data(removed := phrases.remove_phrase(control, name, text))
    yield f'Removed "{text}" from {_names(removed.lines)}.'
    for shared in removed.lists[:1]:
        yield f'It will still be heard: "{text}" is in the shared list {shared}; see list show {shared}'


@GROUP.command("phrase list [LINE]", "show the phrases")
def list_phrases(control: Control, name: str = "*") -> Steps:
    yield Data(found := phrases.list_phrases(control, name))
    for line in found.lines:
        yield f"{line.line}:" + " no phrases" * (not line.phrases and not any(line.lists.values()))
        yield from (f"  {phrase}" for phrase in line.phrases)
        for shared, texts in line.lists.items():
            if len(texts) > MOST_REPORTED:
                yield f"  {len(texts)} phrases of the list {shared}; see list show {shared}"
            else:
                yield from (f"  {phrase}  (list {shared})" for phrase in texts)


@GROUP.command("watch [LINE] [SECONDS]", "show hits and other events as they happen", "watch", "watch reception 30")
def watch(control: Control, *arguments: str) -> Steps:
    name, seconds = line_and_seconds(control, *arguments)
    with closing(health.watch(control, name)) as steps:
        events = next(steps)
        yield "Watching." + " Press any key to stop." * (seconds is None)
        for pause in for_a_while(seconds):
            yield pause
            for event in events + next(steps):
                yield Data(event)
                yield event.describe()
            events = []


def _names(lines: list[str]) -> str:
    return lines[0] if len(lines) == 1 else f"{len(lines)} lines"
