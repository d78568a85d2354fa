"""The model file: named arrays and settings in the safetensors layout, aligned so that C uses them where they lie.

safetensors' own reader copies each array; a mapping lets every process share one read-only copy.
"""

from __future__ import annotations

import json
import math
import mmap
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from appliance.errors import UserError
from appliance.writing import write_atomically

FORMAT_VERSION = 2  # in version 1, a neural model did not name its phones: they were the English ones
MAX_BYTES = 256 << 20
_MAX_HEADER_BYTES = 16 << 20
_ALIGNMENT = 64
_TYPES = {"I8": "|i1", "U8": "|u1", "I16": "<i2", "I32": "<i4", "F32": "<f4"}


@dataclass(frozen=True)
class ModelFile:
    kind: str
    settings: dict[str, Any]
    arrays: dict[str, NDArray[Any]]

    def array(self, name: str, dtype: type, *shape: int | None) -> NDArray[Any]:
        """The named array, if it has this type and shape (None is any size); else ValueError or KeyError."""
        array = self.arrays[name]
        fits = array.ndim == len(shape) and all(
            want in (None, size) for want, size in zip(shape, array.shape, strict=True)
        )
        if array.dtype != dtype or not fits:
            raise ValueError(f"{name} has the wrong type or shape")
        if dtype is np.float32 and not np.isfinite(array).all():
            raise ValueError(f"{name} is not finite")
        return array


def write_model(path: Path, model: ModelFile) -> None:
    header: dict[str, Any] = {}
    data = bytearray()
    # The layout allows no holes, so the arrays whose sizes keep the alignment go first.
    for name, array in sorted(model.arrays.items(), key=lambda item: -math.gcd(item[1].nbytes, _ALIGNMENT)):
        dtype = {code: name for name, code in _TYPES.items()}[array.dtype.str]
        header[name] = {"dtype": dtype, "shape": array.shape, "data_offsets": [len(data), len(data) + array.nbytes]}
        data += array.tobytes()
    settings = json.dumps(model.settings)
    header["__metadata__"] = {
        "tipring_format": str(FORMAT_VERSION),
        "kind": model.kind,
        "settings": settings,
        "crc32": _checksum(settings, data),
    }
    text = json.dumps(header).encode()
    text += b" " * (-(8 + len(text)) % _ALIGNMENT)
    write_atomically(path, len(text).to_bytes(8, "little") + text + data, 0o644)  # a daemon may have the old one mapped


def read_model(path: Path) -> ModelFile:
    """Raises UserError for what is no model of a known version, and ValueError or the like for a damaged one."""
    size = path.stat().st_size
    if size > MAX_BYTES:
        raise UserError(f"{path}: is larger than the limit of {MAX_BYTES >> 20} MB for a model")
    with path.open("rb") as file:
        header_size = int.from_bytes(file.read(8), "little")
        if header_size > _MAX_HEADER_BYTES or b'"tipring_format"' not in (text := file.read(header_size)):
            raise UserError(f"{path}: is not a tipring model")
        data = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))[8 + header_size :]
    header = json.loads(text)
    metadata = header.pop("__metadata__")
    if metadata["tipring_format"] not in map(str, range(1, FORMAT_VERSION + 1)):
        raise UserError(f"{path}: has model format {metadata['tipring_format']!r}, which needs a newer tipring")
    if metadata["crc32"] != _checksum(metadata["settings"], data):
        raise ValueError("its checksum is wrong")
    arrays = {
        name: np.frombuffer(data[slice(*entry["data_offsets"])], _TYPES[entry["dtype"]]).reshape(entry["shape"])
        for name, entry in header.items()
    }
    if not all(array.flags.aligned for array in arrays.values()):
        raise ValueError("its arrays are not aligned")
    return ModelFile(metadata["kind"], json.loads(metadata["settings"]), arrays)


def _checksum(settings: str, data: bytearray | memoryview) -> str:
    return f"{zlib.crc32(data, zlib.crc32(settings.encode())):08x}"
