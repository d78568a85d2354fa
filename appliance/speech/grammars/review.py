"""What loads, but is unlikely to do what its author meant."""

from __future__ import annotations

from collections.abc import Iterator

from appliance.speech.grammars.automaton import Edge, ways_on
from appliance.speech.grammars.grammar import Grammar
from appliance.speech.grammars.marks import Kind, outranks
from appliance.speech.grammars.meaning import as_text
from appliance.speech.grammars.rules import Origin
from appliance.speech.grammars.sentences import Listed, all_meanings, sound_alikes


def warnings_of(grammar: Grammar, spoken: Listed | None) -> list[str]:
    found = [*grammar.lapses, *_overwritten(grammar)]
    keyed = all_meanings(grammar, keyed=True) if grammar.scripts else None
    found += [listed.failure for listed in (spoken, keyed) if listed and listed.failure]
    for group in sound_alikes(grammar, spoken) if spoken else ():
        found.append(" and ".join(f"{each.text} ({as_text(each.value)})" for each in group) + " sound alike")
    return list(dict.fromkeys(found))


def _overwritten(grammar: Grammar) -> Iterator[str]:
    """A rule's own tag is meant to outrank those of the rules within it, so only others count."""
    if grammar.scripts:
        return
    for edges in (grammar.edges, grammar.keyed.edges if grammar.keyed else ()):
        ways = ways_on(edges)
        earlier: dict[int, Edge] = {edge.target: edge for edge in edges if _is_own_tag(edge)}
        waiting, told = list(earlier), set()
        while waiting:
            first = earlier[node := waiting.pop()]
            for edge in ways[node]:
                nested = outranks(edge.scope, first.scope) or outranks(first.scope, edge.scope)
                if not _is_own_tag(edge) and edge.target not in earlier:
                    earlier[edge.target] = first
                    waiting.append(edge.target)
                elif _is_own_tag(edge) and edge.text != first.text and not nested and edge.place not in told:
                    told.add(edge.place)
                    yield Origin(*edge.place).note(
                        f"the tag {{{edge.text}}} overwrites {{{first.text}}}; a script can keep both"
                    )


def _is_own_tag(edge: Edge) -> bool:
    """Those of the built-in grammars have no line."""
    return edge.kind is Kind.TAG and edge.place[1] > 0
