"""Bounds what is remembered of peers, who could otherwise fill the memory."""

from typing import Any


def trim(remembered: dict[Any, Any], most: int) -> None:
    """Forgets the oldest. Call it after each addition."""
    if len(remembered) > most:
        del remembered[next(iter(remembered))]
