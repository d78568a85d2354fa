"""Time zones, by their names."""

from __future__ import annotations

import os
import time
from datetime import tzinfo

from appliance.errors import UserError

_SYSTEM_ZONE = os.environ.get("TZ")


def find_zone(key: str, name: str | None) -> tzinfo | None:
    if name is None:
        return None
    from zoneinfo import ZoneInfo

    try:
        return ZoneInfo(name.strip())
    except (KeyError, ValueError, OSError):
        raise UserError(f"{key} must be a name such as America/New_York or Europe/London") from None


def use_zone(name: str | None) -> None:
    """Makes it this process's local time."""
    if (wanted := name.strip() if name else _SYSTEM_ZONE) == os.environ.get("TZ"):
        return
    if wanted is None:
        del os.environ["TZ"]
    else:
        os.environ["TZ"] = wanted
    time.tzset()
