"""Asks espeak-ng how words are pronounced."""

from __future__ import annotations

import re
from collections.abc import Sequence

from appliance.errors import UserError

_FASTEST = "449"  # words a minute: it makes the sound even when told to be quiet, and stretches it above this speed
_MARKS = re.compile(r"[ˈˌ]|\(.*?\)")  # of stress, and of a loan word's language


def in_ipa(texts: Sequence[str], voice: str) -> list[str]:
    """Each text is a word or a few, on one line."""
    if not texts:
        return []
    import subprocess

    try:
        lines = subprocess.run(
            ["espeak-ng", "-q", "-z", "-s", _FASTEST, "-v", voice, "--ipa"],
            input="".join(f"{text}\n" for text in texts),
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            check=True,
        ).stdout.splitlines()
    except (OSError, subprocess.CalledProcessError) as error:
        raise UserError(f'"{texts[0]}" is not in the dictionary, and espeak-ng could not be run: {error}') from error
    if len(texts) == 1:
        lines = [" ".join(lines)]
    elif len(lines) != len(texts):  # it has broken one of them up
        return in_ipa(texts[: len(texts) // 2], voice) + in_ipa(texts[len(texts) // 2 :], voice)
    return [_MARKS.sub("", line).strip() for line in lines]
