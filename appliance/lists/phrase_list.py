"""What a list says, however it was written."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from appliance.errors import UserError
from appliance.speech.multilingual.catalogue import code_of, name_of

FORMAT_VERSION = 1
BUILT_IN = Path(__file__).parent / "built_in"
MOST_REPORTED = 50  # a list with weights and more phrases than this reports only its alert, unless it says otherwise


class Entry(NamedTuple):
    text: str
    weight: float = 1.0  # below 0, it speaks for innocence
    sign: str | None = None  # what it and its like are a sign of, in words for the person who gets the alert


@dataclass(frozen=True)
class PhraseList:
    """docs/lists.md explains each field."""

    name: str
    entries: tuple[Entry, ...] = ()
    exceptions: tuple[str, ...] = ()
    alert: float | None = None
    within: float | None = None
    expect_within: float | None = None
    side: str | None = None
    threshold: float | None = None
    sure: float | None = None
    report: bool | None = None
    alert_later: float | None = None
    language: str | None = None

    @cached_property
    def phrases(self) -> tuple[str, ...]:
        return tuple(entry.text for entry in self.entries)

    @property
    def is_weighted(self) -> bool:
        return any(entry.weight != 1 or entry.sign for entry in self.entries)

    @property
    def reports_hits(self) -> bool:
        return not (self.is_weighted and len(self.entries) > MOST_REPORTED) if self.report is None else self.report

    @property
    def only_shares_phrases(self) -> bool:
        """Then they are as good as a line's own."""
        rules = self.alert, self.expect_within, self.side, self.threshold
        return self.reports_hits and not self.exceptions and all(rule is None for rule in rules)

    def with_alert(self, level: float) -> PhraseList:
        """The later level moves with it."""
        later = round(self.alert_later * level / self.alert, 2) if self.alert_later and self.alert else None
        return replace(self, alert=level, alert_later=later)

    def level_at(self, seconds: float) -> float | None:
        """So many seconds into a call."""
        return self.alert_later if self.alert_later and self.within and seconds > self.within else self.alert

    def check_language(self, code: str) -> None:
        """Against that of a model, which is empty where it takes any."""
        if self.language and code and code_of(self.language) != code:
            raise UserError(
                f"list {self.name!r} is made for {name_of(self.language)}, but the language here is {name_of(code)}"
            )

    def is_for(self, side: str | None) -> bool:
        """A source that cannot tell the parties apart may be hearing the right one."""
        return not (self.side and side) or self.side.casefold() == side.casefold()


def built_in_lists() -> dict[str, Path]:
    return {path.stem: path for path in sorted(BUILT_IN.glob("*.toml"))}
