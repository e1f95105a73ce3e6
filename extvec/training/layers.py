"""The two matrices, laid out as the kernel wants them."""

import mmap
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from extvec._native.sgns import LINE_FLOATS
from extvec.parallel import ordered_map
from extvec.vectors.arrays import Matrix, row_blocks

# Trained values stay under 10 or so; diverging ones grow without bound.
_LARGEST_SANE_VALUE = 1000.0


def stride_of(dim: int) -> int:
    return -(-dim // LINE_FLOATS) * LINE_FLOATS


def zero_matrix(rows: int, dim: int) -> Matrix:
    """Rows padded and aligned to cache lines, on huge pages where the system gives them."""
    size = rows * stride_of(dim) * 4
    try:
        memory = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE)
    except OSError as error:
        raise MemoryError(
            f"no memory for a matrix of {size / 1e9:.1f} GB; raise --min-count or lower --dim"
        ) from error
    with suppress(AttributeError, OSError):
        memory.madvise(mmap.MADV_HUGEPAGE)
    return np.frombuffer(memory, np.float32).reshape(rows, -1)


@dataclass(frozen=True)
class Layers:
    embedding: Matrix
    prediction: Matrix
    dim: int

    @classmethod
    def zeros(cls, embedding_rows: int, prediction_rows: int, dim: int) -> "Layers":
        return cls(zero_matrix(embedding_rows, dim), zero_matrix(prediction_rows, dim), dim)

    @property
    def both(self) -> tuple[Matrix, Matrix]:
        return self.embedding, self.prediction

    def randomise(self, seed: int, threads: int) -> None:
        """Small random embeddings. The prediction layer starts at zero, as in word2vec."""

        def fill(rows: slice) -> None:
            block = self.embedding[rows, : self.dim]
            uniform = np.random.default_rng([seed, rows.start]).random(block.shape, np.float32)
            block[:] = (uniform - 0.5) * (2 / self.dim)

        list(ordered_map(fill, row_blocks(self.embedding), threads))

    def are_sane(self) -> bool:
        return all(
            np.abs(matrix[rows]).max() < _LARGEST_SANE_VALUE
            for matrix in self.both
            for rows in row_blocks(matrix)
        )
