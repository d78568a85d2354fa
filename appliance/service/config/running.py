"""The config that is in force, and the ways to change it: an edit, a reload, and saving it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from appliance.errors import UserError
from appliance.held_files import Held, holding
from appliance.service.config.dotted_keys import Written
from appliance.service.config.reading import Config, parse_config, read_config
from appliance.service.config.saving import save_config
from appliance.service.config.tables import about, parse_toml
from appliance.service.listening import Compiled, compile_config
from appliance.text_files import MAX_BYTES, read_text

if TYPE_CHECKING:
    from appliance.service.config.document import Document

MAX_ROWS_NAMED = 20


class RunningConfig:
    """For one thread at a time, and not the event loop's, as compiling takes time. The files that the config names
    are read once, and held until a reload.

    A wrong file is raised, unless `stay` is set or it has a console on a port. Then it is the `mistake`: what is in
    force has only the console and the outputs, and edits gather in `text` until that is a whole config.
    """

    def __init__(self, path: Path, *, stay: bool = False) -> None:
        self.listeners: list[Callable[[Compiled], None]] = []  # called on the changing thread, in order
        self.mistake: UserError | None = None
        self.sources_edited = False
        self._path = path
        self._compiled: Compiled | None = None
        self._held: Held = {}
        self._text = ""
        self._saved_text: str | None = None
        self._written: Written | None = None
        try:
            self.reload()
        except UserError as error:
            self._rescue(error, needs_port=not stay)

    @property
    def compiled(self) -> Compiled:
        assert self._compiled
        return self._compiled

    @property
    def config(self) -> Config:
        return self.compiled.config

    @property
    def text(self) -> str:
        return self._text

    @property
    def written(self) -> Written:
        self._written = self._written or Written(self._text)
        return self._written

    @property
    def unsaved(self) -> bool:
        return self._text != self._saved_text

    @contextmanager
    def editing(self, check: Callable[[Config], None] = lambda _: None) -> Iterator[Document]:
        """At the end of the block the document is checked, and then takes effect."""
        from appliance.service.config.document import Document  # tomlkit is slow to import

        document = Document(self._text)
        yield document
        if len(text := document.as_string()) > MAX_BYTES:
            raise UserError(f"the config would be larger than the limit of {MAX_BYTES >> 20} MB")
        top = parse_toml(text)
        try:
            with holding(held := dict(self._held)):
                compiled = compile_config(read_config(top, text, self.config.path), self._compiled)
        except UserError as error:
            if not self.mistake:
                raise
            edited, self.mistake = text != self._text, error
            self._set_text(text)
            raise UserError(f"{'that is noted, but ' * edited}the config is still wrong: {error}") from error
        check(compiled.config)
        self.sources_edited |= _sources(compiled.config) != _sources(self.config)
        self._put_in_force(compiled, held)

    def restore(self, config: Config) -> None:
        """Goes back to one that has been in force since the last reload."""
        with holding(self._held):
            self._put_in_force(compile_config(config, self._compiled), self._held)

    def reload(self, check: Callable[[Config], None] = lambda _: None) -> None:
        try:
            text = read_text(self._path)
            held: Held = {}
            with holding(held):
                with about(str(self._path)):
                    config = parse_config(text, self._path)
                compiled = compile_config(config, self._compiled)
        except UserError as error:
            if self.mistake:
                self._rescue(error, needs_port=False)
            raise
        check(compiled.config)
        self._saved_text = text
        self._put_in_force(compiled, held)

    def save(self, *, overwrite: bool = False) -> None:
        assert not self.mistake
        path = self.config.path
        try:
            if not overwrite and path.exists() and read_text(path) not in (self._saved_text, self._text):
                raise UserError(f"{path} has been edited since it was read, and saving would undo that")
        except UserError as error:
            raise UserError(f"{error}; save force writes over it") from error
        save_config(self.config)
        self._saved_text = self._text

    def _rescue(self, mistake: UserError, *, needs_port: bool) -> None:
        from appliance.service.config.rescue import rescue

        config, draft, rows = rescue(self._path)
        if needs_port and not config.console.port:
            raise mistake
        if rows:
            numbers = ", ".join(map(str, rows[:MAX_ROWS_NAMED])) + " and more" * (len(rows) > MAX_ROWS_NAMED)
            mistake = UserError(f"{mistake}; the console leaves out row{'s' * (len(rows) > 1)} {numbers}")
        self._saved_text = None
        with suppress(UserError):
            self._saved_text = read_text(self._path)
        self._put_in_force(compile_config(config, self._compiled), {}, mistake)
        self._set_text(draft)

    def _put_in_force(self, compiled: Compiled, held: Held, mistake: UserError | None = None) -> None:
        self._compiled, self._held, self.mistake = compiled, held, mistake
        self._set_text(compiled.config.text)
        for listener in self.listeners:
            listener(compiled)

    def _set_text(self, text: str) -> None:
        self._text, self._written = text, None


def _sources(config: Config) -> list[str]:
    return [str(line.source) for line in config.lines]
