"""Reads the files in which a user describes a language."""

from __future__ import annotations

import re
import tomllib
import unicodedata
from pathlib import Path

from appliance.errors import UserError
from appliance.speech import language
from appliance.speech.language import Language, written_form
from appliance.text_files import read_text

BUILT_IN = Path(language.__file__).parent / "languages"


def read_language(name: str, lexicon: Path | None = None) -> Language:
    """A built-in language by its name or any other by its path, with the lexicon's words added to its own."""
    built_in = {path.stem: path for path in sorted(BUILT_IN.glob("*.toml"))}
    path = built_in.get(name, Path(name))
    if not path.is_file():
        raise UserError(f"{name}: no such language file; the built-in languages are {', '.join(built_in)}")
    try:
        described = Language(tomllib.loads(unicodedata.normalize("NFC", read_text(path))))
        described.pronounce([*described.tables.get("words", {}), "a"])  # these tables are read only on demand
        described.readings("1")
    except NotImplementedError as error:
        raise UserError(f"{path}: num2words does not know the language that `numbers` names") from error
    except RecursionError as error:
        raise UserError(f"{path}: is nested too deeply") from error
    except (ValueError, re.error) as error:
        raise UserError(f"{path}: {error}") from error
    except (TypeError, AttributeError) as error:
        raise UserError(f"{path}: a value has the wrong type; compare it with {built_in['cs']}") from error
    if not lexicon:
        return described
    return Language(described.tables | {"words": described.tables.get("words", {}) | _read_lexicon(lexicon, described)})


def _read_lexicon(path: Path, described: Language) -> dict[str, list[str]]:
    """A word and its phones a line, as in CMUdict; a word may have several lines."""
    words: dict[str, list[str]] = {}
    for number, line in enumerate(unicodedata.normalize("NFC", read_text(path)).splitlines(), 1):
        if line.startswith(";;;") or not (fields := line.partition("#")[0].split()):
            continue
        phones = " ".join(phone if phone in described.phones else phone.rstrip("012") for phone in fields[1:])
        try:
            if not described.parse(phones):
                raise ValueError(f"{fields[0]!r} has no phones after it")
        except ValueError as error:
            raise UserError(f"{path}, line {number}: {error}") from error
        words.setdefault(written_form(re.sub(r"\([0-9]+\)$", "", fields[0])), []).append(phones)
    if not words:
        raise UserError(f"{path}: holds no words")
    return words
