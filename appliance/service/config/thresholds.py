"""The [thresholds] table, which gives single phrases a threshold of their own."""

from __future__ import annotations

from appliance.errors import UserError


def read_thresholds(table: object) -> dict[str, float]:
    if not isinstance(table, dict):
        raise UserError('thresholds must be a table: write [thresholds], and lines such as "gift card" = 0.8 below it')
    for number, value in enumerate(table.values(), 1):
        if type(value) not in (int, float) or not 0 <= value <= 1:
            raise UserError(f'thresholds: phrase number {number} must be like "gift card" = 0.8, from 0 to 1')
    return table
