"""What a grammar makes of words or keys, without any audio."""

from appliance.speech.grammars.meaning import keyed_meaning, meaning_of
from appliance.speech.grammars.sentences import all_meanings
from appliance.speech.grammars.typed import TypedGrammar


def values(grammar):
    return {meaning.text: meaning.value for meaning, _ in all_meanings(grammar).meanings}


def typed(grammar, said, keyed=False):
    """The value, or None."""
    marks = (grammar.keyed.follow(said) if keyed else TypedGrammar(grammar.edges).follow(said.split())).marks
    meaning = marks and (keyed_meaning if keyed else meaning_of)(marks, grammar.scripts)
    return meaning.value if meaning else None
