"""Dependency contexts in a linguist's terms: a word, a relation, and how often the arc was seen."""

from dataclasses import replace
from typing import Any

from extvec.errors import ExtvecError, warn
from extvec.vectors.spelling import UnknownKeyError
from extvec.vectors.vectors import ContextVectors, Vectors

_LISTED_RELATIONS = 15
_ARC_OPTIONS = ("keep_case", "turkic", "with_pos", "collapse", "enhanced", "rules")


def context_to_fill(contexts: Vectors, key: str, relation: str | None) -> str:
    """The context `key` as it is stored, or the one that the word `key` gives its `relation`."""
    if not isinstance(contexts, ContextVectors):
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


def count_arcs(store: Any, words: Vectors, contexts: Vectors, word: str, context: str) -> int:
    """How many arcs of a PropStore give the word this context."""
    if not isinstance(contexts, ContextVectors):
        raise ExtvecError("a window model's contexts are words, which no arc gives")
    word, context = words.keys[words.index(word)], contexts.keys[contexts.index(context)]
    # A file records no options; the store's own are then the best guess.
    stored = store._index.options
    options = contexts._options or replace(stored, column="form")
    if different := [
        name for name in _ARC_OPTIONS if getattr(options, name) != getattr(stored, name)
    ]:
        warn(
            f"the model and the store differ in {', '.join(different)}; the counts are of the "
            "store's arcs, which are collapsed and join lower-cased words of any part of speech"
        )
    if options.with_pos:
        word, context = word.rpartition("_")[0], context.rpartition("_")[0]
    term = f"{options.column}={word}"
    if term not in store:
        warn("the store lacks some of the model's words; was it built from the same corpus?")
    # Both a relation and a word may hold underscores, so each is tried as the border.
    borders = [at for at, letter in enumerate(context) if letter == "_"]
    return sum(
        store._arc_count(term, context[:at], f"{options.column}={context[at + 1 :]}")
        for at in borders
    )


def _relations_of(contexts: Vectors, word: str) -> list[str]:
    """In the order of the contexts, which is usually the commonest first."""
    for spelling in contexts._spellings(word):
        ending = f"_{spelling}"
        if found := [key.removesuffix(ending) for key in contexts.keys if key.endswith(ending)]:
            return [_reverse(label) for label in found]
    return []


def _reverse(relation: str) -> str:
    return relation.removesuffix("_inv") if relation.endswith("_inv") else f"{relation}_inv"
