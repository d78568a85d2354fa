"""What a user has added to a built-in list, apart from the thousands of phrases that came with it."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from appliance.lists.list_review import ListReview, review_list, summary
from appliance.lists.phrase_list import PhraseList, built_in_lists
from appliance.service.config.lists import find_list
from appliance.speech.model import Model
from appliance.speech.phrases import without_phones

MOST_SHOWN = 50  # phrases at a time; a serial console takes seconds for a few hundred


class OwnPart(NamedTuple):
    built_in: str  # the name of the list that the rest is from
    added: PhraseList  # with the phrases that have another weight


def own_part(written: PhraseList) -> OwnPart | None:
    """None unless it holds most of a built-in list, be that through `based_on` or a copy of its file."""
    for name in built_in_lists() if len(written.entries) > MOST_SHOWN else ():
        base = find_list(name, {})
        given = set(base.entries)
        if len(given.intersection(written.entries)) > len(given) / 2:
            entries = tuple(entry for entry in written.entries if entry not in given)
            exceptions = tuple(text for text in written.exceptions if text not in base.exceptions)
            return OwnPart(name, replace(written, entries=entries, exceptions=exceptions))
    return None


def review_own_part(model: Model, written: PhraseList) -> ListReview:
    """The user's phrases are judged beside the built-in ones, but only they are shown."""
    if not (own := own_part(written)):
        return review_list(model, written)
    about = f"{summary(written)}; for the built-in phrases: tipring check --list {own.built_in}"
    if not (shown := set(map(without_phones, (*own.added.phrases, *own.added.exceptions)))):
        return ListReview(written.name, about, [], [], [])
    whole = review_list(model, written)
    phrases = [each for each in whole.phrases if each.phrase in shown]
    exceptions = [each for each in whole.exceptions if each.phrase in shown]
    return ListReview(written.name, about, phrases, exceptions, whole.warnings)
