"""What refining adds to a model: its files, and vectors that answer for unseen words."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from extvec.refining.table import NgramTable
from extvec.stored import damaged, map_array
from extvec.vectors.arrays import Matrix
from extvec.vectors.search import unit_rows
from extvec.vectors.vectors import Vectors


@dataclass(frozen=True)
class Refinement:
    words: Matrix
    table: NgramTable

    def save(self, folder: Path) -> None:
        np.save(folder / "refined.npy", np.asarray(self.words, "<f4"))
        np.save(folder / "ngram_hashes.npy", np.asarray(self.table.hashes, "<u8"))
        np.save(folder / "ngram_rows.npy", np.asarray(self.table.rows, "<i4"))
        np.save(folder / "ngram_vectors.npy", np.asarray(self.table.matrix, "<f4"))

    @classmethod
    def load(cls, folder: Path, words: int, dim: int) -> "Refinement":
        hashes = map_array(folder / "ngram_hashes.npy", "<u8", (None,))
        rows = map_array(folder / "ngram_rows.npy", "<i4", hashes.shape)
        matrix = map_array(folder / "ngram_vectors.npy", "<f4", (None, dim))
        if ((rows < 0) | (rows >= len(matrix))).any():
            raise damaged(folder / "ngram_rows.npy", "a row outside the table")
        refined = map_array(folder / "refined.npy", "<f4", (words, dim))
        return cls(refined, NgramTable(hashes, rows, matrix))


class SubwordVectors(Vectors):
    """Refined words. A word outside the vocabulary is the sum of its n-grams, made unit."""

    def __init__(self, raw: Vectors, refinement: Refinement) -> None:
        """Takes the keys, counts and rules of spelling from `raw`, which has had no query yet."""
        vars(self).update(vars(raw))
        self.matrix, self._table = refinement.words, refinement.table

    def _unseen_vectors(self, keys: Sequence[str]) -> Matrix:
        return unit_rows(self._table.sums([next(self._spellings(key)) for key in keys]))
