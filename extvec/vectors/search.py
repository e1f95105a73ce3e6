"""The best rows for many queries, without a score matrix or a copy of the vectors."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from extvec.errors import ExtvecError
from extvec.vectors.arrays import Matrix

Score: TypeAlias = Callable[[slice], Matrix]

_BLOCK_ROWS = 1024
_BLOCK_SCORES = 1 << 18
# Keeps 3CosMul from dividing by zero; gensim's value.
_COSMUL_EPSILON = 1e-6


def inverse_lengths(matrix: Matrix) -> Matrix:
    """What makes each row a unit vector; 0 for a row of zeros, which so has cosine 0 with all."""
    lengths = np.sqrt(np.einsum("ij,ij->i", matrix, matrix, dtype=np.float64))
    if not np.isfinite(lengths).all():
        raise ExtvecError("a vector holds a number that is not finite")
    inverse = np.zeros(len(matrix), np.float32)
    np.divide(1, lengths, out=inverse, where=lengths > 1e-38)
    return inverse


def unit_rows(matrix: Matrix) -> Matrix:
    return matrix * inverse_lengths(matrix)[:, None]


def cosine_score(matrix: Matrix, inverse: Matrix, units: Matrix) -> Score:
    def score(rows: slice) -> Matrix:
        cosines = units @ matrix[rows].T
        cosines *= inverse[rows]
        return cosines

    return score


def analogy_score(
    matrix: Matrix, inverse: Matrix, questions: NDArray[np.intp], method: str
) -> Score:
    """Scores for questions that are each three rows: a is to b as c is to what?"""
    if method not in ("add", "mul"):
        raise ExtvecError(f"unknown method {method!r}; choose add or mul")
    # Questions share their words, and each word's cosines are worked out once.
    words, places = np.unique(questions, return_inverse=True)
    a, b, c = places.reshape(-1, 3).T
    units = unit_rows(matrix[words])
    cosines_of = cosine_score(matrix, inverse, units)
    to_unit = inverse_lengths(units[b] + units[c] - units[a])[:, None]

    def add(rows: slice) -> Matrix:
        cosines = cosines_of(rows)
        scores = cosines[b]
        scores += cosines[c]
        scores -= cosines[a]
        scores *= to_unit
        return scores

    def multiply(rows: slice) -> Matrix:
        shifted = cosines_of(rows)
        shifted += 1
        shifted /= 2
        scores = shifted[b]
        scores *= shifted[c]
        scores /= (shifted + _COSMUL_EPSILON)[a]
        return scores

    return add if method == "add" else multiply


def best_rows(
    scorer: Callable[[slice], Score], rows: int, excluded: Sequence[Sequence[int]], top: int
) -> Iterator[list[tuple[int, float]]]:
    """For each query, its `top` (row, score) pairs, best first; of equal ones, the earlier row.

    `scorer(queries)(rows)` gives one block of scores. `excluded` has each query's barred rows.
    """
    if top < 1:
        raise ExtvecError(f"the number of results must be 1 or more, not {top}")
    wanted = min(top + max(map(len, excluded), default=0), rows)
    # A lone query takes long runs of rows; many share short ones.
    row_step = max(_BLOCK_ROWS, wanted, _BLOCK_SCORES // max(len(excluded), 1))
    query_step = max(1, _BLOCK_SCORES // row_step)
    for start in range(0, len(excluded), query_step):
        queries = slice(start, start + query_step)
        found, scores = _search(scorer(queries), rows, row_step, wanted)
        for barred, its_rows, its_scores in zip(excluded[queries], found, scores, strict=True):
            pairs = zip(its_rows.tolist(), its_scores.tolist(), strict=True)
            yield [pair for pair in pairs if pair[0] not in barred][:top]


def _search(score: Score, rows: int, step: int, top: int) -> tuple[NDArray[np.intp], Matrix]:
    block = score(slice(0, step))
    if not top:
        return np.empty(block.shape, np.intp), block
    if np.isnan(block).any():
        raise ExtvecError("a vector holds a number that is not finite")
    count = len(block)
    found, best = np.empty((count, 0), np.intp), np.empty((count, 0), np.float32)
    for start in range(0, rows, step):
        # Few scores beat the worst one kept, so only those few are sorted.
        if start:
            block = score(slice(start, start + step))
            hits = np.flatnonzero(block > best[:, -1:])
        else:
            hits = np.flatnonzero(block >= np.partition(block, -top)[:, -top, None])
        query, column = np.divmod(hits, block.shape[1])
        scores = np.concatenate([best.ravel(), block[query, column]])
        query = np.concatenate([np.repeat(np.arange(count), best.shape[1]), query])
        order = np.lexsort((-scores, query))
        kept = order[np.searchsorted(query[order], np.arange(count))[:, None] + np.arange(top)]
        found, best = np.concatenate([found.ravel(), column + start])[kept], scores[kept]
    return found, best
