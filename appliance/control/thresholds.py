"""A phrase's own threshold."""

from __future__ import annotations

from typing import NamedTuple

from appliance.control.operation import Control, operation
from appliance.errors import UserError
from appliance.lists.thresholds import phrase_key


class OwnThresholds(NamedTuple):
    thresholds: dict[str, float]


@operation
def own_thresholds(control: Control) -> OwnThresholds:
    return OwnThresholds(dict(control.config.thresholds))


@operation
def set_threshold(control: Control, text: str, threshold: float | None) -> OwnThresholds:
    """With None, the phrase goes by its line or its list again."""
    key, config = phrase_key(text), control.config
    written = [phrase for phrase in config.thresholds if phrase_key(phrase) == key]
    listened_for = set[str]().union(*(line.phrases for line in config.lines))
    if not (written or key in map(phrase_key, listened_for)):
        raise UserError(f'no line listens for "{text}"')
    with control.editing() as document:
        for phrase in written:
            del document.table("thresholds")[phrase]
        if threshold is not None:
            document.table("thresholds")[key] = threshold
    return own_thresholds(control)
