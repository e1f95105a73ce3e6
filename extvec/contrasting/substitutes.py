"""What a token's contexts say of it: the mean vector of the other words that occur in them.

In parsed text these are its dependency contexts. Otherwise they are the word before it and the
word after it. Either way they hold the grammar that a bag of words loses.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array, csr_array

from extvec._native.tree import KeyMap
from extvec.communicator import COMM_SELF
from extvec.contrasting.occurrences import Index, Integers, ranges, runs
from extvec.corpus.columns import Columns, write_columns
from extvec.corpus.contexts import NO_CONTEXT, context_keys
from extvec.corpus.counting import frequent_keys
from extvec.corpus.strings import NO_ID
from extvec.corpus.trees import TreeChunk
from extvec.vectors.arrays import Matrix

MAX_CONTEXTS = 400_000
_SHRINKAGE = 3  # tokens, so that a context which was seen once or twice says little
_FULL_WEIGHT_SHARE = 1e-3  # a commoner word counts as if it had this share of the tokens
_IS_AFTER = np.uint64(1 << 32)


class Substitutes:
    def __init__(self, index: Index, words: Integers, matrix: Matrix) -> None:
        """`matrix` has a row for each of `words`."""
        self._index, corpus, counts = index, index.text.corpus, index.counts[words]
        weights = np.minimum(_FULL_WEIGHT_SHARE * corpus.tokens / counts, 1).astype(np.float32)
        mean = np.average(matrix, axis=0, weights=weights * counts).astype(np.float32)
        # A word's weighted vector, and then its weight. The last row is for words without one.
        self._vectors = np.zeros((len(words) + 1, matrix.shape[1] + 1), np.float32)
        self._vectors[:-1] = (
            np.column_stack([matrix - mean, np.ones(len(words))]) * weights[:, None]
        )
        self._rows = np.full(len(index.names), len(words), np.int32)
        self._rows[words] = np.arange(len(words))

        keys, self._counts = self._commonest_contexts()
        self._least_count = self._counts.min(initial=2**62)
        self._sums = np.zeros((len(keys), self._vectors.shape[1]), np.float32)
        # Token t has the contexts ids[ends[t] - sizes[t] : ends[t]].
        columns = write_columns(self._fill(keys), corpus.work_dir)
        self._ids, self._ends, self._sizes = columns["id"], columns["end"], columns["size"]

    def of_tokens(self, word: int, tokens: Integers) -> Matrix:
        """A row for each token. The word is left out, so its own frequency changes nothing."""
        ids, sizes = self._contexts(tokens)
        all_tokens = self._index.tokens_of(word)
        every = ids if len(all_tokens) == len(tokens) else self._contexts(all_tokens)[0]
        distinct, own = runs(np.sort(every))
        vector = self._vectors[self._rows[word]]
        own = own[distinct.searchsorted(ids)]
        # A context counts if it would be in the table with just one token of this word.
        is_known = self._counts[ids] - own >= self._least_count - 1
        weights = is_known / (self._sums[ids, -1] - own * vector[-1] + _SHRINKAGE)
        shape, offsets = (len(tokens), len(self._sums)), np.append(0, sizes.cumsum())
        means = csr_array((weights.astype(np.float32), ids, offsets), shape) @ self._sums
        own_weights = np.bincount(np.arange(len(tokens)).repeat(sizes), weights * own, len(tokens))
        means -= own_weights.astype(np.float32)[:, None] * vector
        means[np.abs(means[:, -1]) < 1e-3] = 0  # no other word had a vector
        return np.asarray(means[:, :-1])

    def _contexts(self, tokens: NDArray[np.integer]) -> tuple[NDArray[np.int32], Integers]:
        sizes = self._sizes[tokens].astype(np.int64)
        return self._ids[ranges(self._ends[tokens] - sizes, sizes)], sizes

    def _commonest_contexts(self) -> tuple[NDArray[np.uint64], Integers]:
        corpus, nothing = self._index.text.corpus, np.empty(0, np.uint64)
        keys, counts = frequent_keys(corpus, lambda *s: self._keys(*s)[0], 2, nothing, COMM_SELF)
        kept = keys != NO_CONTEXT
        if len(keys) > MAX_CONTEXTS:
            kept &= counts > np.partition(counts, -MAX_CONTEXTS)[-MAX_CONTEXTS]
        order = np.lexsort((keys[kept], -counts[kept]))
        return keys[kept][order], counts[kept][order]

    def _keys(self, first: int, last: int) -> tuple[NDArray[np.uint64], Integers]:
        """The contexts in these sentences, and the place among them of the token that has each."""
        index = self._index
        if index.trees:
            return arc_contexts(index.trees.chunk(first, last))
        tokens = index.text.corpus.tokens_of(first, last)
        words = index.words[tokens].astype(np.uint64)
        has_next = np.ones(len(words) + 1, bool)
        has_next[index.text.corpus.offsets[first : last + 1] - tokens.start - 1] = False
        places = np.flatnonzero(has_next[:-1])
        places = places[words[places] != words[places + 1]]
        keys = np.concatenate([words[places], words[places + 1] | _IS_AFTER])
        return keys, np.concatenate([places + 1, places])

    def _fill(self, keys: NDArray[np.uint64]) -> Iterator[Columns]:
        """Add up the words in each context, and give each span's contexts, token by token."""
        corpus, table = self._index.text.corpus, KeyMap(keys, np.arange(len(keys), dtype=np.uint32))

        def in_span(first: int, last: int) -> tuple[csr_array, Matrix]:
            found, holders = self._keys(first, last)
            ids, rows = (
                table.get(found),
                self._rows[self._index.words[corpus.tokens_of(first, last)]],
            )
            holders, ids = (
                holders[ids != NO_ID].astype(np.int32),
                ids[ids != NO_ID].astype(np.int32),
            )
            ones, shape = np.ones(len(ids), np.float32), (len(keys), len(self._vectors))
            sums = coo_array((ones, (ids, rows[holders])), shape).tocsr() @ self._vectors
            # As values, a token's equal contexts stay apart.
            columns = np.arange(len(ids), dtype=np.int32)
            return csr_array((ids, (holders, columns)), (len(rows), len(ids))), sums

        before = 0
        for by_token, sums in corpus.map_spans(in_span):
            self._sums += sums
            sizes = np.diff(by_token.indptr).astype(np.uint16)
            ends = by_token.indptr[1:].astype(np.int64) + before
            is_small = 2 * corpus.tokens < 2**32
            yield {
                "id": by_token.data,
                "end": ends.astype("u4" if is_small else "i8"),
                "size": sizes,
            }
            before += by_token.nnz


def arc_contexts(chunk: TreeChunk) -> tuple[NDArray[np.uint64], Integers]:
    """Each arc's two contexts, and the places of the head and the dependent that have them."""
    heads = chunk.offsets[:-1].repeat(np.diff(chunk.offsets)) + chunk.heads - 1
    return context_keys(chunk).ravel(), np.concatenate([heads, np.arange(len(heads))])
