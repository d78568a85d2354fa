"""Phrases that have a threshold of their own. The daemon, `spot` and `evaluate` all sort out hits with this."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from appliance.speech.phrases import without_phones, written_key
from appliance.speech.spotting import Hit


def phrase_key(text: str) -> str:
    return written_key(without_phones(text))


class Thresholds:
    """`usual` is for a phrase that has none of its own and is in no list that decides."""

    def __init__(self, usual: float = 0, own: Mapping[str, float] | None = None) -> None:
        self.usual = usual
        self._own = {phrase_key(text): threshold for text, threshold in (own or {}).items()}

    def lowest(self, phrases: Iterable[str]) -> float:
        """What the search must let through: whatever the least demanding of these phrases would take."""
        lower = {key: own for key, own in self._own.items() if own < self.usual}
        if not lower:
            return self.usual
        return min((lower.get(phrase_key(phrase), self.usual) for phrase in phrases), default=self.usual)

    def is_too_weak(self, hit: Hit) -> bool:
        if not self._own or hit.is_exception:
            return False
        return hit.confidence < self._own.get(phrase_key(hit.phrase), 0 if hit.list_name else self.usual)
