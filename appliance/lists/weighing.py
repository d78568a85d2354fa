"""Weighs the hits of one conversation against its lists. No I/O: the daemon, `spot` and `evaluate` all use this."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Sequence
from typing import NamedTuple

from appliance.lists.plurals import stems
from appliance.lists.rules import ListRule, Rules
from appliance.lists.scale import Counted, Said, Scale
from appliance.speech.spotting import Hit

_REPORTING_SECONDS = 1.0  # that a hit may still take to come after its phrase has ended
_REMEMBERED = 32  # recent exceptions, and recent reports
_MOST_NAMED = 6  # phrases in the alert of a list with weights
_MOST_REASONS = 4


class Alert(NamedTuple):
    list: str
    phrases: Sequence[str]  # none, where an expected phrase did not come
    start: float  # in the seconds that hits are in
    end: float
    heard: Sequence[str] = ()  # the wording of each phrase
    reasons: Sequence[str] = ()  # the signs that weighed most

    @property
    def wordings(self) -> Sequence[str]:
        """`heard`, where that says more than `phrases`."""
        return () if self.heard == self.phrases else self.heard


class Verdict(NamedTuple):
    report: bool  # whether the hit is to be told by itself
    alerts: Sequence[Alert] = ()


class Weighing:
    """The rules are given each time, as the config may change during a call."""

    def __init__(self) -> None:
        self.peaks: dict[str, list[Counted]] = {}  # for each list, what was on its scale when that was heaviest
        self._scales: defaultdict[str, Scale] = defaultdict(Scale)
        self._alerted: set[str] = set()
        self._settled: set[str] = set()  # lists that expect nothing more
        self._exceptions: deque[Said] = deque(maxlen=_REMEMBERED)
        self._reported: deque[Said] = deque(maxlen=_REMEMBERED)
        self._resumed = 0.0

    def hear(self, hit: Hit, side: str | None, rules: Rules, began: float = 0.0) -> Verdict:
        """Takes every hit, in the decoder's order. `side` is whose speech it is, where the source can tell."""
        said = Said(hit, side)
        if hit.list_name is None:
            return Verdict(self._is_news(said))
        rule = rules.get(hit.list_name)
        if not rule or not rule.list.is_for(side):
            return Verdict(False)
        if hit.is_exception:
            self._exceptions.append(said)
            return Verdict(False)
        if any(other.hit.list_name == hit.list_name and other.overlaps(said) for other in self._exceptions):
            return Verdict(False)
        return Verdict(rule.reports_hits and self._is_news(said), self._weigh(said, rule, began))

    def pass_time(
        self, began: float, seconds: float, side: str | None, rules: Rules, ended: bool = False
    ) -> list[Alert]:
        """That side of the call has reached this second. Once it has ended, all of its hits have been heard."""
        overdue = [
            Alert(name, (), began, began + limit)
            for name, rule in rules.items()
            if (limit := rule.list.expect_within) is not None
            and seconds - began >= limit + (0 if ended else _REPORTING_SECONDS)
            and name not in self._settled
            and rule.list.is_for(side)
        ]
        self._settled.update(alert.list for alert in overdue)
        return overdue

    def resume(self, seconds: float) -> None:
        """After a pause that may have been the end of a call.

        A list that has alerted starts afresh, as this may be a second scam. Another keeps what it heard in its last
        stretch of talk but no earlier one, so that a row of innocent calls does not add up.
        """
        self._alerted.clear()
        for scale in self._scales.values():
            if scale.latest >= self._resumed:
                scale.forget_before(self._resumed)
        self._resumed = seconds

    def _is_news(self, said: Said) -> bool:
        """The line and its lists may each have found the same words."""
        words, finder = stems(said.hit.heard), said.hit.list_name
        if any(o.hit.list_name != finder and o.overlaps(said) and stems(o.hit.heard) == words for o in self._reported):
            return False
        self._reported.append(said)
        return True

    def _weigh(self, said: Said, rule: ListRule, began: float) -> list[Alert]:
        name, hit = rule.list.name, said.hit
        if rule.list.expect_within is not None:
            self._settled.add(name)
        level = rule.list.level_at(hit.end - began)
        if level is None or name in self._alerted or not (entry := rule.entries.get(hit.phrase)):
            return []
        self._scales[name].add(said, entry, rule.share(hit.confidence), rule.list.within)
        if entry.weight < 0:
            return []
        counted = self._scales[name].counted()
        if (weight := total(counted)) > total(self.peaks.get(name, [])):
            self.peaks[name] = counted
        if weight < level:
            return []
        self._alerted.add(name)
        del self._scales[name]
        return [_alert(rule, counted, hit)]


def total(counted: Sequence[Counted]) -> float:
    return round(sum(each.weight for each in counted), 6)  # so that 0.1 and 0.7 reach 0.8


def _alert(rule: ListRule, counted: Sequence[Counted], last: Hit) -> Alert:
    against = sorted((each for each in counted if each.weight > 0), key=lambda each: -each.weight)
    named = [each.hit for each in (against[:_MOST_NAMED] if rule.list.is_weighted else against)]
    signs: defaultdict[str, float] = defaultdict(float)
    for each in against:
        if each.entry.sign:
            signs[each.entry.sign] += each.weight
    reasons = tuple(sorted(signs, key=lambda sign: -signs[sign])[:_MOST_REASONS])
    return Alert(rule.list.name, [h.phrase for h in named], last.start, last.end, [h.heard for h in named], reasons)
