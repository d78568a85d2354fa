"""Marks on wrong hits and alerts, and what can be learned from them. A hit that is not marked counts as right."""

from __future__ import annotations

from collections import Counter, defaultdict
from sqlite3 import Connection
from typing import NamedTuple

from appliance.errors import UserError
from appliance.history.calls import Moment, find_moment, select_moments

MOST_PHRASES = 20
MOST_ALERTS = 1000  # that are looked at
MOST_NAMED = 5


class Remedy(NamedTuple):
    threshold: float
    stopped: int  # wrong hits below it
    lost: int  # right ones


class WrongPhrase(NamedTuple):
    phrase: str
    hits: int
    wrong: int
    remedy: Remedy | None  # None where each threshold would lose as many as it stops


class WrongAlerts(NamedTuple):
    list: str
    wrong: int
    phrases: dict[str, int]  # those that most of them rested on


def set_mark(database: Connection, number: int, wrong: bool) -> Moment:
    moment = find_moment(database, number)
    if moment.type not in ("phrase", "alert"):
        raise UserError("only a hit or an alert can be marked")
    database.execute("UPDATE moments SET wrong = ? WHERE id = ?", (wrong, number))
    if moment.type == "alert":
        database.execute("UPDATE calls SET alerts = alerts + ? WHERE id = ?", (moment.wrong - wrong, moment.call))
    return moment._replace(wrong=wrong)


def wrong_phrases(database: Connection) -> list[WrongPhrase]:
    """The worst first."""
    worst = "SELECT phrase FROM moments WHERE wrong AND type = 'phrase' GROUP BY phrase ORDER BY count(*) DESC LIMIT ?"
    spread = "SELECT percent, count(*) FROM moments WHERE phrase = ? AND wrong = ? GROUP BY percent"
    found = []
    for (phrase,) in database.execute(worst, (MOST_PHRASES,)).fetchall():
        right, wrong = (Counter(dict(database.execute(spread, (phrase, mark)).fetchall())) for mark in (0, 1))
        found.append(WrongPhrase(phrase, right.total() + wrong.total(), wrong.total(), best_remedy(right, wrong)))
    return found


def best_remedy(right: Counter[int], wrong: Counter[int]) -> Remedy | None:
    """From hits by their percent: the lowest of the thresholds that leave the fewest mistakes."""
    best, gain, stopped, lost = None, 0, 0, 0
    for percent in range(99):
        stopped, lost = stopped + wrong[percent], lost + right[percent]
        if stopped - lost > gain:
            best, gain = Remedy((percent + 1) / 100, stopped, lost), stopped - lost
    return best


def wrong_alerts(database: Connection) -> list[WrongAlerts]:
    by_list: defaultdict[str, list[Moment]] = defaultdict(list)
    for alert in select_moments(database, "wrong AND type = 'alert' ORDER BY moments.id DESC LIMIT ?", MOST_ALERTS):
        by_list[alert.fields["list"]].append(alert)
    found = []
    for name, alerts in sorted(by_list.items(), key=lambda each: -len(each[1])):
        phrases = Counter(words for alert in alerts for words in alert.heard)
        found.append(WrongAlerts(name, len(alerts), dict(phrases.most_common(MOST_NAMED))))
    return found


def hits_to_label(database: Connection, count: int) -> list[Moment]:
    """The newest that were given a clip: the marked ones, then others."""
    where = "type = 'phrase' AND fields ->> 'clip' IS NOT NULL AND {} ORDER BY moments.id DESC LIMIT ?"
    marked = select_moments(database, where.format("wrong"), count)
    return marked + select_moments(database, where.format("NOT wrong"), count - len(marked))
