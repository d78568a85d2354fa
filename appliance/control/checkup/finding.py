"""What one check found."""

from __future__ import annotations

from typing import Literal, NamedTuple

from appliance.reporting.events import printable


class Finding(NamedTuple):
    verdict: Literal["ok", "note", "PROBLEM"]
    subject: str
    text: str  # unless all is well, it ends with what to do

    def __str__(self) -> str:
        return printable(f"{self.verdict:8} {self.subject}: {self.text}")


def count_problems(findings: list[Finding]) -> int:
    return sum(finding.verdict == "PROBLEM" for finding in findings)
