"""The templates. Jinja escapes every value, so a caller's name or a phrase is always text."""

from __future__ import annotations

import zlib
from datetime import date, datetime
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from appliance.control.probe import decibels
from appliance.history.filing import folded
from appliance.history.wording import lasted, length, what, who
from appliance.reporting.events import BOX

FOLDER = Path(__file__).parent
STATIC = {
    name: (content_type, (FOLDER / "static" / name).read_bytes())
    for name, content_type in {
        "page.css": "text/css",
        "page.js": "text/javascript",
        "icon.svg": "image/svg+xml",
    }.items()
}


def _day(moment: datetime) -> str:
    today = date.today()
    if near := {0: "Today", 1: "Yesterday"}.get((today - moment.date()).days):
        return near
    return f"{moment:%a} {moment.day} {moment:%b}" + f" {moment.year}" * (moment.year != today.year)


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _static(name: str) -> str:
    """An address that changes with the file, which browsers may therefore keep."""
    return f"/static/{name}?{zlib.crc32(STATIC[name][1]):x}"


_templates = Environment(
    loader=FileSystemLoader(FOLDER / "templates"),
    autoescape=True,
    auto_reload=False,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters |= {"day": _day, "counted": _counted, "duration": length}
_templates.filters |= {"who": who, "lasted": lasted, "what": what, "decibels": decibels}
_templates.tests["holding"] = lambda text, part: folded(part) in folded(text)
_templates.globals |= {"static": _static, "BOX": BOX}


def render(template: str, **values: object) -> str:
    return _templates.get_template(f"{template}.html").render(values)


def prepare() -> None:
    """Compiles them all, so that no visitor waits for that."""
    for name in _templates.list_templates():
        _templates.get_template(name)
