"""A model file's bytes in memory that nothing can change, for processes that must outlast changes to the file."""

from __future__ import annotations

import fcntl
import os
import weakref
from pathlib import Path
from typing import NamedTuple

from appliance.errors import UserError
from appliance.speech.model import Model, load_model, model_path
from appliance.speech.model_file import MAX_BYTES

_SEALS = fcntl.F_SEAL_SEAL | fcntl.F_SEAL_SHRINK | fcntl.F_SEAL_GROW | fcntl.F_SEAL_WRITE


class ModelCopy:
    """Every process that is given its descriptor maps the same pages."""

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        weakref.finalize(self, os.close, descriptor)

    def load(self) -> Model:
        return load_model(self.path)

    @property
    def path(self) -> Path:
        return Path(f"/proc/self/fd/{self.descriptor}")


class LoadedModel(NamedTuple):
    copy: ModelCopy
    model: Model


def copy_model(name: str | Path) -> LoadedModel:
    """Raises UserError as `load_model` does."""
    path, copy = model_path(name), ModelCopy(os.memfd_create("model", os.MFD_CLOEXEC | os.MFD_ALLOW_SEALING))
    try:
        with path.open("rb") as file:
            room = MAX_BYTES + 1
            while room and (copied := os.sendfile(copy.descriptor, file.fileno(), None, room)):
                room -= copied
        fcntl.fcntl(copy.descriptor, fcntl.F_ADD_SEALS, _SEALS)
        return LoadedModel(copy, copy.load())
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from error
    except UserError as error:
        raise UserError(str(error).replace(str(copy.path), str(path))) from error
