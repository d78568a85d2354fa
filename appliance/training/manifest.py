"""A manifest: the corpora and the noise that a model is trained on."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path

from appliance.service.config.tables import about, parse_toml, read_table
from appliance.text_files import read_text
from appliance.training.corpora import CorpusEntry, read_corpus
from firmware_iface.setting import setting


@dataclass(frozen=True)
class Manifest:
    corpora: tuple[str, ...] = setting('Folders of speech. "nl:FOLDER" gives the language of one that does not say.')
    foreign: tuple[str, ...] = setting("Folders of speech in other languages, heard for its accents alone.", ())
    noise: tuple[str, ...] = setting("Folders of noise or music, with no speech.", ())

    def utterances(self, root: Path, language: str = "en") -> list[CorpusEntry]:
        named = (entry.rpartition(":") for entry in self.corpora)
        own = [each for tag, _, name in named for each in read_corpus(root / name, tag or language)]
        return own + [
            replace(each, text=None, foreign=True) for name in self.foreign for each in read_corpus(root / name)
        ]


def read_manifest(path: Path) -> Manifest:
    text = read_text(path)
    with about(str(path)):
        return read_table(Manifest, parse_toml(text), path.parent)
