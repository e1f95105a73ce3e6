"""Counts a model's words and contexts, and keeps those that reach the cut-off."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from extvec.corpus.contexts import NO_CONTEXT, context_keys, keys_of, spell, unpack
from extvec.corpus.counting import frequent_keys
from extvec.corpus.strings import Strings
from extvec.corpus.trees import Trees
from extvec.corpus.words import Words


@dataclass(frozen=True)
class Symbols:
    """Commonest first, ties by spelling, so that the order does not depend on how they were read.

    `keys` are word ids, or context keys.
    """

    names: list[str]
    counts: NDArray[np.int64]
    keys: NDArray[np.uint64]
    left_out: int = 0  # words that fell under the cut-off

    def __len__(self) -> int:
        return len(self.names)


NO_SYMBOLS = Symbols([], np.empty(0, np.int64), np.empty(0, np.uint64))


def count_words(text: Words, tokens: slice) -> NDArray[np.int64]:
    """Counts by word id. `tokens` picks every second token, for a file of pairs."""
    counts = np.zeros(len(text.words), np.int64)
    for words in text.corpus.map_spans(text.word_ids):
        np.add.at(counts, words[tokens], 1)
    text.comm.allreduce(counts)
    return counts


def frequent_words(
    words: Strings, counts: NDArray[np.int64], min_count: int, known: Collection[str]
) -> Symbols:
    """The cut-off spares the `known` ones, here and in frequent_contexts."""
    kept = counts >= min_count
    if known:
        ids = words.find(known)
        kept[ids[ids >= 0]] = counts[ids[ids >= 0]] > 0
    ids = np.flatnonzero(kept)
    left_out = int(np.count_nonzero(counts)) - len(ids)
    ids = ids[np.lexsort((_alphabetical_ranks(words, ids), -counts[ids]))]
    return Symbols(words.take(ids), counts[ids], ids.astype(np.uint64), left_out)


def frequent_contexts(trees: Trees, min_count: int, known: Collection[str]) -> Symbols:
    def contexts_in(first: int, last: int) -> NDArray[np.uint64]:
        return context_keys(trees.chunk(first, last)).ravel()

    known_keys = keys_of(known, trees.labels, trees.words) if known else NO_SYMBOLS.keys
    keys, counts = frequent_keys(trees.corpus, contexts_in, min_count, known_keys, trees.comm)
    keys, counts = keys[keys != NO_CONTEXT], counts[keys != NO_CONTEXT]

    label_ids, inverse, word_ids = unpack(keys)
    spelling = (
        _alphabetical_ranks(trees.words, word_ids),
        inverse,
        _alphabetical_ranks(trees.labels, label_ids),
    )
    order = np.lexsort((*spelling, -counts))
    return Symbols(spell(keys[order], trees.labels, trees.words), counts[order], keys[order])


def _alphabetical_ranks(strings: Strings, ids: NDArray[np.int64]) -> NDArray[np.int64]:
    distinct, inverse = np.unique(ids, return_inverse=True)
    names = strings.take(distinct)
    ranks = np.empty(len(names), np.int64)
    ranks[sorted(range(len(names)), key=names.__getitem__)] = np.arange(len(names))
    return ranks[inverse]
