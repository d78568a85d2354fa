"""What the lines listen for, and what they hear."""

from __future__ import annotations

from collections import deque

from appliance.console.command import Group, Steps
from appliance.console.commands.live import for_a_while, line_and_seconds
from appliance.console.config_keys import Place, named_lines, tables_to_edit
from appliance.errors import UserError
from appliance.reporting.events import BOX, Event
from appliance.service.config import LineConfig
from appliance.service.daemon import Daemon

GROUP = Group("Phrases")
MAX_UNSHOWN = 1000


@GROUP.command(
    "phrase add LINE TEXT", "listen for a phrase", "phrase add reception calling card", "phrase add * operator"
)
def add(daemon: Daemon, name: str, text: str) -> Steps:
    """Phrases of three syllables or more work best. A word may be followed by its phones: Nguyen [W IH N]."""
    from appliance.service.config.document import append_to_list

    text = " ".join(text.split())
    with daemon.running.editing() as document:
        lines = [line for line in named_lines(daemon.running.config, name) if not _among(text, line.own_phrases)]
        for table in tables_to_edit(document, daemon.running.config, _places(lines)):
            append_to_list(table, "phrases", text)
    yield f'Added "{text}" to {_names(lines)}.' if lines else f'"{text}" is there already.'


@GROUP.command("phrase remove LINE TEXT", "stop listening for a phrase", "phrase remove reception calling card")
def remove(daemon: Daemon, name: str, text: str) -> Steps:
    with daemon.running.editing() as document:
        named = named_lines(daemon.running.config, name)
        lines = [line for line in named if _among(text, line.own_phrases)]
        lists = {shared.name for line in named for shared in line.lists if _among(text, shared.phrases)}
        in_list = f'"{text}" is in the shared list {min(lists)}; see get list.{min(lists)}' if lists else None
        if not lines:
            raise UserError(in_list or f'"{text}" is not among the phrases; see phrase list')
        for table in tables_to_edit(document, daemon.running.config, _places(lines)):
            phrases = table["phrases"]
            for index in reversed(range(len(phrases))):
                if _among(text, (phrases[index],)):
                    del phrases[index]
    yield f'Removed "{text}" from {_names(lines)}.'
    if in_list:
        yield f"It will still be heard: {in_list}"


@GROUP.command("phrase list [LINE]", "show the phrases")
def list_phrases(daemon: Daemon, name: str = "*") -> Steps:
    for line in named_lines(daemon.running.config, name):
        yield f"{line.name}:" + " no phrases" * (not line.phrases)
        yield from (f"  {phrase}" for phrase in line.own_phrases)
        yield from (f"  {phrase}  (list {shared.name})" for shared in line.lists for phrase in shared.phrases)


@GROUP.command("watch [LINE] [SECONDS]", "show hits and other events as they happen", "watch", "watch reception 30")
def watch(daemon: Daemon, *arguments: str) -> Steps:
    name, seconds = line_and_seconds(daemon.running.config, *arguments)
    names = None if name == "*" else {BOX, *(line.name for line in named_lines(daemon.running.config, name))}
    events: deque[Event] = deque(maxlen=MAX_UNSHOWN)
    unsubscribe = daemon.reporter.subscribe(events.append)
    try:
        yield "Watching." + " Press any key to stop." * (seconds is None)
        for pause in for_a_while(seconds):
            yield pause
            while events:
                event = events.popleft()
                if event.type != "status" and (names is None or event.line in names):
                    yield event.describe()
    finally:
        unsubscribe()


def _among(text: str, phrases: tuple[str, ...]) -> bool:
    return text.casefold().split() in [phrase.casefold().split() for phrase in phrases]


def _places(lines: list[LineConfig]) -> list[Place]:
    return [Place("line", line.name, "phrases") for line in lines]


def _names(lines: list[LineConfig]) -> str:
    return lines[0].name if len(lines) == 1 else f"{len(lines)} lines"
