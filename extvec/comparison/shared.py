"""The words that two sets of vectors share, and the rotation from one to the other."""

from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import orthogonal_procrustes

from extvec.errors import ExtvecError
from extvec.models.loading import Source, load, name_of
from extvec.models.model import Model
from extvec.vectors.arrays import Matrix
from extvec.vectors.search import unit_rows
from extvec.vectors.vectors import Vectors

Counts: TypeAlias = NDArray[np.int64]

FEWEST_SHARED = 50
# A frequent word is seen 50 times on each side. In small corpora the bar drops, as far as 5, until
# 1,000 words pass it.
_FREQUENT_COUNT, _LOWEST_FREQUENT_COUNT, _WANTED_FREQUENT = 50, 5, 1000


@dataclass(frozen=True)
class Side:
    """A vector file has no model and no counts."""

    name: str
    words: Vectors
    model: Model | None = None

    @property
    def counts(self) -> Counts | None:
        return self.words.counts


def open_side(source: Source, name: str, encoding: str = "utf-8") -> Side:
    model = load(source, encoding=encoding)
    return Side(name_of(source, name), model.words, None if model.prediction is None else model)


class SharedWords:
    """The keys of both sides, commonest first, with their rows on each."""

    def __init__(self, a: Side, b: Side) -> None:
        if a.words.dim != b.words.dim:
            raise ExtvecError(
                f"{a.name} has {a.words.dim} dimensions and {b.name} has {b.words.dim}; "
                "train both with the same --dim"
            )
        self.a, self.b = a, b
        rows_a, rows_b = common_rows(a.words.keys, b.words.keys)
        if len(rows_a) < FEWEST_SHARED:
            raise ExtvecError(
                f"{a.name} and {b.name} share too few words to be aligned: {len(rows_a)}, where "
                f"{FEWEST_SHARED} are needed; both must be of one language, and spell words alike"
            )
        # Noise grows with 1 / count. By Zipf's law, so does a word's row in a sorted file.
        if a.counts is None or b.counts is None:
            rarity = rows_a + rows_b
        else:
            rarity = 1 / a.counts[rows_a].clip(1) + 1 / b.counts[rows_b].clip(1)
        order = np.argsort(rarity, kind="stable")
        self.rows_a, self.rows_b = rows_a[order], rows_b[order]
        self.keys = [a.words.keys[row] for row in self.rows_a]

        sides = ((a.counts, self.rows_a), (b.counts, self.rows_b))
        known = [counts[rows] for counts, rows in sides if counts is not None]
        self.lower_counts: Counts | None = np.min(known, axis=0) if known else None
        self.frequent_count: int | None = None
        if self.lower_counts is None:
            self.frequent = np.arange(len(order)) < max(len(order) // 3, _WANTED_FREQUENT)
        else:
            self.frequent_count = _frequent_count(self.lower_counts)
            self.frequent = self.lower_counts >= self.frequent_count

    def unit_vectors(self) -> tuple[Matrix, Matrix]:
        a, b = self.a.words.matrix[self.rows_a], self.b.words.matrix[self.rows_b]
        return unit_rows(a), unit_rows(b)

    def rotation(self) -> Matrix:
        """The orthogonal matrix that brings a's frequent words nearest to b's."""
        a, b = self.unit_vectors()
        rotation: Matrix = orthogonal_procrustes(a[self.frequent], b[self.frequent])[0]
        return rotation


def common_rows(a: list[str], b: list[str]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The rows in a and in b of each key of both. A repeated key has its first row."""
    in_a, in_b = ({key: row for row, key in reversed(list(enumerate(keys)))} for keys in (a, b))
    pairs = sorted((row, in_b[key]) for key, row in in_a.items() if key in in_b)
    rows = np.array(pairs, np.intp).reshape(-1, 2)
    return rows[:, 0], rows[:, 1]


def _frequent_count(counts: Counts) -> int:
    descending = np.sort(counts)[::-1]
    count = np.clip(descending[:_WANTED_FREQUENT][-1], _LOWEST_FREQUENT_COUNT, _FREQUENT_COUNT)
    return int(min(count, descending[FEWEST_SHARED - 1]))


def align(vectors: Source, reference: Source) -> Vectors:
    """All of `vectors`, rotated into the space of `reference` by their shared frequent words.

    Each is a model folder, a vector file, a Model or Vectors. Lengths and cosines are kept.
    """
    shared = SharedWords(open_side(vectors, "the vectors"), open_side(reference, "the reference"))
    words, rotation = shared.a.words, shared.rotation()
    ngrams = words.ngrams and replace(words.ngrams, matrix=words.ngrams.matrix @ rotation)
    return words.replace(matrix=words.matrix @ rotation, ngrams=ngrams, path=None)
