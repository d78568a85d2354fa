"""Where a secret may begin in a line that is being typed. An echo cannot be taken back, so a doubt is enough."""

from __future__ import annotations

import re

from appliance.console.command import unquoted
from appliance.service.config.dotted_keys import DottedKey

LOOKED_AT = 300  # characters, as this runs for each one that is typed
SET = re.compile(r"""\s*set\s+("[^"]*"|“[^”]*”|'[^']*'|[^\s=:"“'][^\s=:]*)[\s=:]""", re.IGNORECASE)
SPOKEN = re.compile(r"\s*(phrase|list|help)\s", re.IGNORECASE)  # where "password" is only a word
NAMED = re.compile(
    r"""(?:\b(?:pas+w[a-z]{0,3}d|pass|pwd|secret|token)(?:_hash)?["”']?[\s=:]|\.password(?=[^\s_"”'=:.]))""",
    re.IGNORECASE,
)
# Until an @ comes, a login looks like a host and its port; only a host that is no user's name tells them apart.
LOGIN = re.compile(r"://(?!\[|(?:localhost|\d+\.\d+\.\d+\.\d+):\d*(?:$|[/\s\"']))[^\s:/]*:")


def secret_from(text: str) -> int | None:
    text = text[:LOOKED_AT]
    found = [LOGIN.search(text)]
    if (assignment := SET.match(text)) and _is_plain(unquoted(assignment[1])):
        return found[0].end() if found[0] else None
    found += [assignment, None if SPOKEN.match(text) else NAMED.search(text), _bare_secret_key(text)]
    return min((each.end() for each in found if each), default=None)


def _is_plain(dotted: str) -> bool:
    key = DottedKey.read(dotted)
    return key.is_declared and not key.setting.secret


def _bare_secret_key(text: str) -> re.Match[str] | None:
    """As when `set` is forgotten or mistyped."""
    for word in re.finditer(r"(?<![\w.*])([\w.*]++)[\"”']?[\s=:]", text):
        if (key := DottedKey.read(word[1])).is_declared and key.setting.secret:
            return word
    return None
