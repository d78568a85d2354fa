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
MOST_TURNS = 100  # in the label of an alert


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


class AlertLabel(NamedTuple):
    """A row for `tipring evaluate --list` and `tipring learn`."""

    file: str  # only a name
    wanted: bool
    turns: list[tuple[str, str]]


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
    """Of those that were given a clip."""
    return _marked_first(database, count, "type = 'phrase' AND fields ->> 'clip' IS NOT NULL")


def alerts_to_label(database: Connection, list_name: str, count: int) -> list[AlertLabel]:
    """An alert about what was not said has no words, and so gives no label."""
    where = "type = 'alert' AND fields ->> 'list' = ? AND json_array_length(fields, '$.phrases')"
    return [
        AlertLabel(f"call {alert.call}", not alert.wrong, _turns(database, alert))
        for alert in _marked_first(database, count, where, list_name)
    ]


def _marked_first(database: Connection, count: int, condition: str, *values: object) -> list[Moment]:
    """The newest marked ones, then the newest others."""
    where = f"{condition} AND {{}} ORDER BY moments.id DESC LIMIT ?"
    marked = select_moments(database, where.format("wrong"), *values, count)
    return marked + select_moments(database, where.format("NOT wrong"), *values, count - len(marked))


def _turns(database: Connection, alert: Moment) -> list[tuple[str, str]]:
    """All that is known to have been said until the alert, each with its side, or none."""
    where = "moments.call = ? AND +type = 'phrase' AND moments.id < ? ORDER BY moments.id DESC LIMIT ?"
    hits = select_moments(database, where, alert.call, alert.number, MOST_TURNS)[::-1]
    reported = {words for hit in hits for words in hit.heard}
    turns = [(hit.side, words) for hit in hits if not hit.wrong for words in hit.heard]
    return turns + [(alert.side, words) for words in alert.heard if words not in reported]
