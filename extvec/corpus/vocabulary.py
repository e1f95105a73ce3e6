"""Counts a model's words and contexts, and keeps those that reach the cut-off."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from extvec.communicator import Communicator
from extvec.corpus import counting
from extvec.corpus.columns import SPAN_TOKENS
from extvec.corpus.contexts import NO_CONTEXT, arcs, spell, unpack
from extvec.corpus.options import ReadOptions
from extvec.corpus.strings import Strings
from extvec.corpus.trees import Trees
from extvec.parallel import ordered_map

# Each thread holds some 50 MB of a chunk's arrays, and memory sets the pace long before this.
MAX_COUNTING_THREADS = 8


@dataclass(frozen=True)
class Symbols:
    """Commonest first, ties by spelling, so that the order does not depend on how they were read.

    `keys` are word ids, or context keys.
    """

    names: list[str]
    counts: NDArray[np.int64]
    keys: NDArray[np.uint64]

    def __len__(self) -> int:
        return len(self.names)


NO_SYMBOLS = Symbols([], np.empty(0, np.int64), np.empty(0, np.uint64))


def word_chunks(trees: Trees) -> Iterator[NDArray[np.uint32]]:
    for start in range(0, trees.corpus.tokens, SPAN_TOKENS):
        yield trees.word_ids(start, start + SPAN_TOKENS)


def count_words(trees: Trees, comm: Communicator, tokens: slice) -> NDArray[np.int64]:
    """Counts by word id. `tokens` picks every second token, for a file of pairs."""
    counts = np.zeros(len(trees.words), np.int64)
    for words in word_chunks(trees):
        np.add.at(counts, words[tokens], 1)
    comm.allreduce(counts)
    return counts


def frequent_words(words: Strings, counts: NDArray[np.int64], min_count: int) -> Symbols:
    ids = np.flatnonzero(counts >= min_count)
    ids = ids[np.lexsort((_alphabetical_ranks(words, ids), -counts[ids]))]
    return Symbols(words.take(ids), counts[ids], ids.astype(np.uint64))


def frequent_contexts(
    trees: Trees, min_count: int, options: ReadOptions, comm: Communicator
) -> Symbols:
    threads = min(options.threads, MAX_COUNTING_THREADS)

    def count_span(span: tuple[int, int]) -> counting.Counts:
        found = arcs(trees.chunk(*span))
        return counting.count_run(np.concatenate([found.of_head, found.of_dependent]))

    runs = counting.Runs(ordered_map(count_span, trees.corpus.spans(), threads), options.work_dir)
    turns = sum(comm.allgather(len(runs))) // (counting.BUCKET_ENTRIES * comm.size) + 1

    def own_bucket(turn: int) -> list[counting.Counts]:
        """In each turn, each rank gets everyone's part of one bucket."""
        buckets = range(turn * comm.size, (turn + 1) * comm.size)
        parts = comm.alltoall([runs.bucket(index, turns * comm.size) for index in buckets])
        return [part for received in parts for part in received]

    own = ordered_map(
        lambda parts: counting.merge(parts, min_count), map(own_bucket, range(turns)), threads
    )
    merged = [frequent for _, frequent in comm.allgather_items(list(own))]
    keys, counts = (np.concatenate(column) for column in zip(*merged, strict=True))
    keys, counts = keys[keys != NO_CONTEXT], counts[keys != NO_CONTEXT]

    labels = trees.labels
    label_ids, inverse, word_ids = unpack(keys)
    spelling = (
        _alphabetical_ranks(trees.words, word_ids),
        inverse,
        _alphabetical_ranks(labels, label_ids),
    )
    order = np.lexsort((*spelling, -counts))
    return Symbols(spell(keys[order], labels, trees.words), counts[order], keys[order])


def _alphabetical_ranks(strings: Strings, ids: NDArray[np.int64]) -> NDArray[np.int64]:
    distinct, inverse = np.unique(ids, return_inverse=True)
    names = strings.take(distinct)
    ranks = np.empty(len(names), np.int64)
    ranks[sorted(range(len(names)), key=names.__getitem__)] = np.arange(len(names))
    return ranks[inverse]
