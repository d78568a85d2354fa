"""Finds the events in the bytes of a damaged SQLite file, trusting neither its header nor its tree.

SQLite itself gives up at a bad header, and loses all that lies under a bad page. The layout of a cell and of the log
is that of sqlite.org/fileformat2.html.
"""

from __future__ import annotations

import re
import struct
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

from appliance.reporting.storage.records import Row, is_sound

PAGE_BYTES = 4096
MOST_IN_PAGE = PAGE_BYTES - 35  # of one record; the rest of a longer one is in a chain of pages
LEAST_IN_PAGE = (PAGE_BYTES - 12) * 32 // 255 - 23
LONGEST_RECORD = 1 << 24
LOG_HEADER_BYTES = 32
FRAME_HEADER_BYTES = 24
# A record's header: its own size, the null that stands for `seq`, and the type of a text as long as a UUID.
RECORD_START = re.compile(rb"[\x0a-\x12]\x00\x55")
SIZE_AND_SEQ = re.compile(rb"[\x80-\xff]{0,3}[\x00-\x7f]([\x80-\xff]{0,8}[\x00-\x7f])\Z")
INTEGER_BYTES = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8}
CONSTANTS = {0: None, 8: 0, 9: 1}
FLOAT = 7


def salvage_rows(path: Path, log: bytes) -> Iterator[Row]:
    """Every sound row of the file, then of its write-ahead log. An event may come more than once."""
    starts = range(LOG_HEADER_BYTES, len(log), FRAME_HEADER_BYTES + PAGE_BYTES)
    frames = [(log[at : at + 4], log[at + 8 : at + 16], at + FRAME_HEADER_BYTES) for at in starts]
    # Frames with another salt than the first are left over from an earlier round of the log.
    newest = {int.from_bytes(number): at for number, salt, at in frames if salt == frames[0][1]}
    with path.open("rb") as file:

        def page(number: int) -> bytes:
            if number in newest:
                return log[newest[number] : newest[number] + PAGE_BYTES]
            return stored_page(number)

        def stored_page(number: int) -> bytes:
            with suppress(OSError):  # a sector that cannot be read
                file.seek((number - 1) * PAGE_BYTES)
                return file.read(PAGE_BYTES)
            return b""

        stored = map(stored_page, range(1, path.stat().st_size // PAGE_BYTES + 2))
        for content in chain(stored, (log[at : at + PAGE_BYTES] for *_, at in frames)):
            for found in RECORD_START.finditer(content):
                with suppress(ValueError, IndexError, struct.error):
                    if is_sound(row := _row_at(content, found.start(), page)):
                        yield row


def _row_at(content: bytes, start: int, page: Callable[[int], bytes]) -> Row:
    before = SIZE_AND_SEQ.search(content, max(0, start - 13), start)
    types = list(_varints(content[start + 1 : start + content[start]]))
    size = content[start] + sum(map(_size, types))
    if not before or size > LONGEST_RECORD:
        raise ValueError
    record, at, values = _record(content, start, size, page), content[start], []
    for serial_type in types:
        values.append(_value(serial_type, record[at : at + _size(serial_type)]))
        at += _size(serial_type)
    return (next(_varints(before[1])), *values[1:])


def _record(content: bytes, start: int, size: int, page: Callable[[int], bytes]) -> bytes:
    if size <= MOST_IN_PAGE:
        return content[start : start + size]
    here = LEAST_IN_PAGE + (size - LEAST_IN_PAGE) % (PAGE_BYTES - 4)
    here = here if here <= MOST_IN_PAGE else LEAST_IN_PAGE
    parts, link = [content[start : start + here]], content[start + here : start + here + 4]
    for _ in range(here, size, PAGE_BYTES - 4):
        overflow = page(int.from_bytes(link))
        link = overflow[:4]
        parts.append(overflow[4:])
    return b"".join(parts)


def _varints(data: bytes) -> Iterator[int]:
    value = 0
    for byte in data:
        value = value << 7 | byte & 0x7F
        if byte < 0x80:
            yield value
            value = 0


def _size(serial_type: int) -> int:
    return 8 if serial_type == FLOAT else INTEGER_BYTES.get(serial_type, max(0, (serial_type - 12) // 2))


def _value(serial_type: int, data: bytes) -> Any:
    if serial_type in CONSTANTS:
        return CONSTANTS[serial_type]
    if serial_type in INTEGER_BYTES:
        return int.from_bytes(data, signed=True)
    return struct.unpack(">d", data)[0] if serial_type == FLOAT else data.decode()
