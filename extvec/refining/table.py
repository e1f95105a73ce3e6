"""Fits a table of n-gram vectors to word vectors, by ridge regression."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import scipy  # loads scipy.sparse, which takes half a second, only on first use
from numpy.typing import NDArray

from extvec._native.ridge import sweep
from extvec.parallel import ordered_map
from extvec.vectors.arrays import Matrix
from extvec.vectors.ngrams import NgramTable, incidence_matrix, ngram_hashes, ngram_weights

MAX_ROWS = 1_000_000
MAX_ROWS_PER_WORD = 4

PENALTY = 2.0
# An n-gram's prior variance is this power of the number of its words: `ing` says less than `whal`.
VARIANCE_EXPONENT = -0.4
SWEEPS = 3
_WORDS_AT_ONCE = 20_000  # so that Ctrl-C is answered soon


def max_rows(words: int) -> int:
    return min(MAX_ROWS, MAX_ROWS_PER_WORD * words)


def fit_table(words: Sequence[str], targets: Matrix, threads: int) -> tuple[NgramTable, Matrix]:
    """The table whose sums best point along `targets`, and its estimate of each target."""
    owners, found = ngram_hashes(words)
    hashes = np.unique(found)
    incidence = incidence_matrix(owners, found, len(words), hashes)
    del owners, found
    rows, examples = _shared_rows(incidence)
    kept = rows >= 0

    # The n-grams of a row are one feature, with the sum of their variances.
    features = incidence[:, examples]
    sizes = np.bincount(rows[kept], ngram_weights(hashes[kept]))
    scales = np.sqrt(sizes * features.sum(axis=0) ** VARIANCE_EXPONENT)
    features.data = scales.astype(np.float32)[features.indices]
    lengths = np.sqrt(features.power(2).sum(axis=1))
    features.data /= np.repeat(lengths, np.diff(features.indptr))

    matrix, estimates = solve_ridge(features, targets, threads)
    matrix *= (scales / sizes).astype(np.float32)[:, None]
    return NgramTable(hashes[kept], rows[kept], matrix), estimates


def solve_ridge(
    features: scipy.sparse.csr_array, targets: Matrix, threads: int
) -> tuple[Matrix, Matrix]:
    """The Z that minimises |targets - features Z|² + PENALTY |Z|², and features Z.

    By dual coordinate ascent. Columns are independent, so threads do not change the result.
    """
    count, dim = targets.shape
    solution = np.zeros((features.shape[1], dim), np.float32)
    dual = np.zeros((count, dim), np.float32)
    matrices = features.indptr.astype(np.int64), features.indices.astype(np.int32), features.data
    edges = np.linspace(0, dim, min(threads, dim // 64 + 1) + 1).astype(int).tolist()
    random = np.random.default_rng(0)
    order = np.concatenate([random.permutation(count) for _ in range(SWEEPS)])
    for words in np.array_split(order, len(order) // _WORDS_AT_ONCE + 1):

        def update(part: int, words: NDArray[np.int64] = words) -> None:
            sweep(words, *matrices, targets, PENALTY, dual, solution, *edges[part : part + 2])

        list(ordered_map(update, range(len(edges) - 1), threads))
    # At the optimum, the residuals are PENALTY times the dual variables.
    dual *= -PENALTY
    dual += targets
    return solution, dual


def _shared_rows(incidence: scipy.sparse.csr_array) -> tuple[NDArray[np.int32], NDArray[np.intp]]:
    """Each n-gram's row of the table (-1 past its limit), and an n-gram of each row.

    N-grams that occur in just the same words would get the same vector, so they share a row.
    """
    words = incidence.shape[0]
    # A set of words is told by the sum of their random 64-bit tags.
    tags = np.random.default_rng(0).integers(2**64, size=words, dtype=np.uint64)
    by_ngram = incidence.tocsc()
    starts = by_ngram.indptr[:-1]
    sets = np.add.reduceat(tags[by_ngram.indices], starts)
    _, examples, groups = np.unique(sets, return_index=True, return_inverse=True)
    # Those of the most words come first, and then those of the commonest word.
    order = np.lexsort((by_ngram.indices[starts][examples], -np.diff(by_ngram.indptr)[examples]))
    kept = order[: max_rows(words)]
    rows = np.full(len(examples), -1, np.int32)
    rows[kept] = np.arange(len(kept))
    return rows[groups], examples[kept]
