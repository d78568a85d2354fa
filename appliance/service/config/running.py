"""The config that is in force, and the ways to change it: an edit, a reload, and saving it."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from appliance.errors import UserError
from appliance.service.config import Config, load_config, parse_config
from appliance.service.config.saving import save_config
from appliance.service.listening import Compiled, compile_config
from appliance.text_files import MAX_BYTES, read_text

if TYPE_CHECKING:
    from appliance.service.config.document import Document


class RunningConfig:
    """For any thread but the event loop's, as compiling takes time. UserError means that nothing has changed.

    with daemon.running.editing() as document:
        document.line(0)["threshold"] = 0.7
    daemon.running.save()
    """

    def __init__(self, path: Path) -> None:
        self.compiled = compile_config(load_config(path))
        self.listeners: list[Callable[[Compiled], None]] = []  # called on the changing thread, in order
        self._saved_text = self.config.text
        self._lock = threading.RLock()

    @property
    def config(self) -> Config:
        return self.compiled.config

    @property
    def unsaved(self) -> bool:
        return self.config.text != self._saved_text

    @contextmanager
    def editing(self) -> Iterator[Document]:
        """At the end of the block the document is checked, and then takes effect."""
        from appliance.service.config.document import Document  # tomlkit is slow to import

        with self._lock:
            document = Document(self.config.text)
            yield document
            if len(text := document.as_string()) > MAX_BYTES:
                raise UserError(f"the config would be larger than the limit of {MAX_BYTES >> 20} MB")
            self._apply(parse_config(text, self.config.path))

    def reload(self) -> None:
        """Takes up the file, and its phrase files, in place of any unsaved edits."""
        with self._lock:
            self._apply(load_config(self.config.path))
            self._saved_text = self.config.text

    def save(self, *, overwrite: bool = False) -> None:
        with self._lock:
            path = self.config.path
            if not overwrite and path.exists() and read_text(path) not in (self._saved_text, self.config.text):
                raise UserError(f"{path} has been edited since it was read, and saving would undo that")
            save_config(self.config)
            self._saved_text = self.config.text

    def _apply(self, config: Config) -> None:
        self.compiled = compile_config(config, self.compiled)
        for listener in self.listeners:
            listener(self.compiled)
