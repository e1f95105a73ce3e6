"""Distances between sparse matrices, under the paper's three normalisations."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from extvec._native.postings import overlaps

NORMALISATIONS = ("rowwise", "full", "collapsed")
METRICS = ("euclidean", "cityblock", "cosine")

Cells = NDArray[np.uint32]  # rows of (relation, word, count), sorted
Pairs = NDArray[np.int64]  # rows of two positions
Features = NDArray[np.float32]
Key = TypeVar("Key", bound=Hashable)


@dataclass(frozen=True)
class Stack:
    """Matrices, each flattened to one row over the cells that any of them has."""

    rows: csr_array
    relations: NDArray[np.int64]  # of each cell, ascending
    words: NDArray[np.int64]

    @classmethod
    def of(cls, matrices: Sequence[Cells]) -> "Stack":
        relations, words, counts = np.concatenate(matrices).T
        cells, columns = np.unique(relations.astype(np.int64) << 32 | words, return_inverse=True)
        starts = np.cumsum([0, *map(len, matrices)])
        rows = csr_array((counts.astype(float), columns, starts), (len(matrices), len(cells)))
        return cls(rows, cells >> 32, np.unique(cells & 0xFFFFFFFF, return_inverse=True)[1])

    def distances(self, pairs: Pairs) -> Features:
        """For pairs of rows, each of METRICS within each of NORMALISATIONS."""
        rows = self.rows
        rows.sort_indices()
        owners = _owners(rows)
        # A run is the cells that one matrix has under one relation.
        changes = np.diff(owners << 32 | self.relations[rows.indices], prepend=-1) != 0
        layers = [_shares(rows.data, np.cumsum(changes)), _shares(rows.data, owners)]
        shape = rows.shape[0], self.words.max(initial=0) + 1
        # Going through the transpose sorts in linear time.
        summed = csr_array((rows.data, self.words[rows.indices], rows.indptr), shape).tocsc()
        summed.sum_duplicates()
        collapsed = summed.tocsr()
        return np.hstack(
            [
                *_distances(rows, layers, pairs),
                *_distances(collapsed, [_shares(collapsed.data, _owners(collapsed))], pairs),
            ],
            dtype=np.float32,
        )


def _owners(rows: csr_array) -> NDArray[np.int64]:
    return np.repeat(np.arange(rows.shape[0]), np.diff(rows.indptr))


def _shares(values: NDArray[np.float64], groups: NDArray[np.int64]) -> NDArray[np.float64]:
    return np.asarray(values / np.bincount(groups, values)[groups], np.float64)


def _distances(
    rows: csr_array, layers: list[NDArray[np.float64]], pairs: Pairs
) -> list[NDArray[np.float64]]:
    products, minima = overlaps(
        rows.indptr.astype(np.int64), rows.indices.astype(np.uint32), np.stack(layers, 1), pairs
    )
    owners, found = _owners(rows), []
    for values, product, minimum in zip(layers, products.T, minima.T, strict=True):
        sums = np.bincount(owners, values, rows.shape[0])[pairs]
        squares = np.bincount(owners, values * values, rows.shape[0])[pairs]
        norms = np.sqrt(squares.prod(1))
        distances = [
            np.sqrt(_without_noise(squares.sum(1) - 2 * product)),
            _without_noise(sums.sum(1) - 2 * minimum),
            _without_noise(1 - product / np.where(norms > 0, norms, 1)),
        ]
        found.append(np.stack(distances, 1))
    return found


def _without_noise(differences: NDArray[Any]) -> NDArray[np.float64]:
    """Equal matrices are at exactly 0, so that rounding gives a tree nothing to learn from."""
    return np.where(differences < 1e-11, 0.0, differences)


def distinct_pairs(pairs: Pairs) -> tuple[Pairs, NDArray[np.int64]]:
    """The distinct unordered pairs, and each given pair's position among them."""
    keys, positions = np.unique(pairs.min(1) << 32 | pairs.max(1), return_inverse=True)
    return np.stack([keys >> 32, keys & 0xFFFFFFFF], 1), positions


def numbered(keys: Iterable[Key]) -> tuple[list[Key], NDArray[np.int64]]:
    """The distinct keys, and each given key's position among them."""
    numbers: dict[Key, int] = {}
    positions = np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.int64)
    return list(numbers), positions
