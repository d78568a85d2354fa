"""What a command is, and how a typed line finds one."""

from __future__ import annotations

import difflib
import re
import textwrap
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from appliance.console.editor import COLUMNS
from appliance.errors import UserError

QUOTED = re.compile(r'["“”„]([^"“”]*)["“”]|[\'‘]([^\'‘’]*)[\'’]')
FIRST_WORD = re.compile(rf"(?:{QUOTED.pattern})(?= |$)|\S+")
USAGE_COLUMNS = 23


class Ask(NamedTuple):
    """`answer = yield Ask(...)` reads a line."""

    prompt: str
    secret: bool = False


class Pause(NamedTuple):
    """`yield Pause()` goes on a moment later, and gives the beginning of whatever has been typed ahead.

    Ctrl-C ends the command there, and with `until_key` any key does.
    """

    until_key: bool = False
    meter: str | None = None  # drawn over the last one


class Leave(NamedTuple):
    """`yield Leave()` closes the console."""


class Data(NamedTuple):
    """`yield Data(result)` is what a script that asked for JSON gets, in place of the lines."""

    result: object


Steps = Generator[str | Data | Ask | Pause | Leave, str, None]  # a string is a line to print
Run = Callable[..., Steps]
Choices = Mapping[str, Callable[..., Iterable[str]]]


@dataclass(frozen=True)
class Command:
    name: tuple[str, ...]
    parameters: tuple[str, ...]
    summary: str
    examples: tuple[str, ...]
    run: Run
    as_typed: bool = False  # it takes the rest of the line whole, and reads it itself

    @property
    def usage(self) -> str:
        return " ".join(self.name + self.parameters)

    def arguments(self, text: str) -> list[str]:
        """One word or quoted text for each parameter; the last takes the rest of the line."""
        if self.as_typed:
            return [text]
        arguments: list[str] = []
        while text and len(arguments) < len(self.parameters):
            word = FIRST_WORD.match(text)
            taken = word[0] if word and len(arguments) < len(self.parameters) - 1 else text
            arguments.append(unquoted(taken))
            text = text[len(taken) :].lstrip()
        if text or len(arguments) < sum(not name.startswith("[") for name in self.parameters):
            example = f", as in: {self.examples[0]}" if self.examples else ""
            raise UserError(f"type {self.usage}{example}")
        return arguments


@dataclass
class Group:
    """Commands under one heading of `help`.

    A command is a generator that takes the table's context, then a string for each parameter that was given. It calls
    an operation, and puts the result into words. It raises UserError for a mistake. Its docstring is the rest of its
    help.
    """

    title: str
    commands: list[Command] = field(default_factory=list)

    def command(self, usage: str, summary: str, *examples: str, as_typed: bool = False) -> Callable[[Run], Run]:
        """In `usage`, words in capitals are parameters, and those in brackets may be left out."""

        def add(run: Run) -> Run:
            name = tuple(word for word in usage.split() if word.isalpha() and word.islower())
            parameters = tuple(usage.split()[len(name) :])
            self.commands.append(Command(name, parameters, summary, examples, run, as_typed))
            return run

        return add


class CommandTable:
    """`choices` gives, by the name of a parameter, what Tab offers for it, from the context and earlier arguments."""

    def __init__(self, context: Any, groups: Iterable[Group], choices: Choices) -> None:
        self._context = context
        self._choices = choices
        console = Group("Help")
        console.command("help [COMMAND]", "list the commands, or explain one", "help phrase add")(self._help)
        self._groups = [*groups, console]
        self._commands = [command for group in self._groups for command in group.commands]

    def knows(self, line: str) -> bool:
        return self._find(line) is not None

    def start(self, line: str) -> Steps:
        line = {"?": "help", "quit": "exit"}.get(line.strip().lower(), line)
        command = self._find(line)
        if command is None:
            raise UserError(self._unknown(line))
        rest = line.split(None, len(command.name))[len(command.name) :]
        yield from command.run(self._context, *command.arguments("".join(rest).strip()))

    def complete(self, text: str) -> Iterator[str]:
        words = text.split()[: None if text.endswith(" ") else -1]
        lowered = tuple(word.lower() for word in words)
        if lowered[:1] == ("help",):
            words, lowered = [], lowered[1:]
        for command in self._commands:
            given = len(words) - len(command.name)
            if len(lowered) < len(command.name) and command.name[: len(lowered)] == lowered:
                yield command.name[len(lowered)]
            elif lowered[: len(command.name)] == command.name and 0 <= given < len(command.parameters):
                choose = self._choices.get(command.parameters[given].strip("[]"))
                yield from choose(self._context, *words[len(command.name) :]) if choose else ()

    def _find(self, line: str) -> Command | None:
        words = tuple(line.lower().split())
        fitting = [command for command in self._commands if words[: len(command.name)] == command.name]
        return max(fitting, key=lambda command: len(command.name), default=None)

    def _unknown(self, line: str) -> str:
        """Never repeats the line, which may be a password typed at the wrong prompt."""
        first = line.lower().split()[0]
        if family := [command.usage for command in self._commands if command.name[0] == first]:
            return f"type {' or '.join(family)}"
        close = difflib.get_close_matches(first, {command.name[0] for command in self._commands}, 1)
        return f"no such command; did you mean {close[0]}?" if close else "no such command; type help"

    def _help(self, _context: Any, topic: str = "") -> Steps:
        words = tuple(topic.lower().split())
        if not words:
            for group in self._groups:
                yield f"{group.title}:"
                yield from (f"  {command.usage:{USAGE_COLUMNS}}  {command.summary}" for command in group.commands)
            yield "Tab completes, Up recalls, and * means every line. For examples: help COMMAND"
            return
        commands = [command for command in self._commands if command.name[: len(words)] == words]
        if not commands:
            raise UserError(self._unknown(topic))
        for command in commands:
            yield f"{command.usage}: {command.summary}"
            details = " ".join((command.run.__doc__ or "").split())
            yield from textwrap.wrap(details, COLUMNS, initial_indent="  ", subsequent_indent="  ")
            yield from (f"  Example: {example}" for example in command.examples)


def quoted(argument: str) -> str:
    """As it must be typed."""
    return f'"{argument}"' if " " in argument else argument


def unquoted(text: str) -> str:
    within = QUOTED.fullmatch(text)
    return (within[1] or within[2] or "") if within else text
