"""What the config file says about reporting."""

from __future__ import annotations

import zlib
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, TypeVar

from firmware_iface.setting import setting, settings_of

if TYPE_CHECKING:
    from appliance.reporting.output import Output, OutputContext

DEFAULT_BAUD, BAUDS = 115200, (300, 4_000_000)
LOOPBACK = ("localhost", "127.0.0.1", "::1")
MAX_FILE_BYTES = 1 << 20

T = TypeVar("T")


@dataclass(frozen=True)
class OutputSettings(ABC):
    """An output's table in the config. Making one checks it, and raises UserError."""

    by_table: ClassVar[dict[str, type[OutputSettings]]] = {}
    table: ClassVar[str]
    many: ClassVar[bool]  # written [[table]], any number of times

    def __init_subclass__(cls, table: str = "", many: bool = False) -> None:
        if table:
            cls.table, cls.many, cls.by_table[table] = table, many, cls

    @abstractmethod
    def target(self, name: str) -> str:
        """What people see it called. It holds no secret."""

    @abstractmethod
    def make_output(self, context: OutputContext) -> Output: ...

    @abstractmethod
    def probe(self) -> str:
        """For `doctor` while no daemon runs: says what works, or raises OutputError. It sends no event."""

    def cautions(self) -> Iterator[str]:
        """What is unwise in these settings."""
        return iter(())

    def receiver(self) -> str:
        """Tells the tables of a `many` output apart, so that each keeps its backlog when they are moved about."""
        return ""

    def version(self, reporting: ReportingSettings) -> object:
        """The output starts afresh when this changes, as it does with a renewed certificate."""
        return self, [fingerprint(path) for path in self.files()]

    def files(self) -> list[Path]:
        values = (getattr(self, name) for name in settings_of(self.__class__))
        return [value for value in values if isinstance(value, Path)]

    def secret_files(self) -> list[Path]:
        return []


@dataclass(frozen=True)
class OutboxSettings:
    """The [outbox] table."""

    max_events: int = setting("Past this, the oldest events are dropped.", 200_000, range=(10, 10_000_000))
    keep_days: float = setting("How long delivered events and the history of calls are kept.", 30, range=(0, 3650))


@dataclass(frozen=True)
class ReportingSettings:
    name: str  # the box's
    lines: tuple[str, ...] = ()
    outputs: tuple[OutputSettings, ...] = ()
    outbox: OutboxSettings = OutboxSettings()
    console_port: str | None = None
    check_console_password: Callable[[str], bool] | None = field(default=None, compare=False, repr=False)
    provisional: bool = False  # from a config that could be read only in part, so nothing is deleted on its word

    def output(self, kind: type[T]) -> T | None:
        return next((output for output in self.outputs if isinstance(output, kind)), None)

    def named_outputs(self) -> dict[str, OutputSettings]:
        """By the start of their keys: `mqtt`, `webhook.1`, `webhook.2`."""
        counts: Counter[str] = Counter()
        named = {}
        for output in self.outputs:
            counts[output.table] += 1
            named[f"{output.table}.{counts[output.table]}" if output.many else output.table] = output
        return named


def fingerprint(path: Path) -> int | None:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return zlib.crc32(file.read(MAX_FILE_BYTES))
    return None
