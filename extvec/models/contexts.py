"""Dependency contexts in a linguist's terms: a word and a relation."""

from typing import Protocol

from extvec.errors import ExtvecError
from extvec.vectors.spelling import Spelling, UnknownKeyError
from extvec.vectors.vectors import Vectors

_LISTED_RELATIONS = 15


class ArcCounter(Protocol):
    """A PropStore."""

    def count_arcs(
        self, word: str, context: str, spelling: Spelling | None, tokens: int | None
    ) -> int: ...


def context_to_fill(contexts: Vectors, key: str, relation: str | None) -> str:
    """The context `key` as it is stored, or the one that the word `key` gives its `relation`."""
    if not contexts.spelling.of_contexts:
        if relation is not None:
            raise ExtvecError("a window model's contexts are words, which have no relation")
        return contexts.keys[contexts.index(key)]
    # The dobj of drink has the context dobj_inv_drink.
    context = key if relation is None else f"{_reverse(relation)}_{key}"
    if context not in contexts and (relations := _relations_of(contexts, key)):
        listed = ", ".join(relations[:_LISTED_RELATIONS])
        more = ", ..." if len(relations) > _LISTED_RELATIONS else ""
        raise UnknownKeyError(context, hint=f"for {key!r}, --relation takes {listed}{more}")
    return contexts.keys[contexts.index(context)]


def _relations_of(contexts: Vectors, word: str) -> list[str]:
    """In the order of the contexts, which is usually the commonest first."""
    for spelling in contexts.spelling.candidates(word):
        ending = f"_{spelling}"
        if found := [key.removesuffix(ending) for key in contexts.keys if key.endswith(ending)]:
            return [_reverse(label) for label in found]
    return []


def _reverse(relation: str) -> str:
    return relation.removesuffix("_inv") if relation.endswith("_inv") else f"{relation}_inv"
