"""A use of a word as a unit vector, made of the words around it and of its substitutes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from extvec.contrasting.occurrences import Index, Integers, Occurrences, window
from extvec.contrasting.substitutes import Substitutes
from extvec.errors import ExtvecError, warn
from extvec.vectors.arrays import Matrix
from extvec.vectors.search import check_finite, unit_rows
from extvec.vectors.vectors import Vectors

DIMENSIONS, SUBSTITUTE_DIMENSIONS = 80, 47
SUBSTITUTE_WEIGHT = 0.8  # beside the window's 1
SMOOTHING = 3e-3  # a word weighs a / (a + its share of the tokens), as in Arora et al. 2017
WHITENING = 0.5
STEPS = window(10)
_STEP_WEIGHTS = (np.abs(STEPS) ** -0.5).astype(np.float32)
_FITTED_WORDS = 50_000


@dataclass(frozen=True)
class DocumentUses:
    """For each document that has the word: its mean use, its number of uses, and its group."""

    means: Matrix
    sizes: Integers
    groups: Integers

    def without(self, shifts: Matrix) -> "DocumentUses":
        """`shifts` has a row for each group."""
        return DocumentUses(self.means - shifts[self.groups], self.sizes, self.groups)

    def of_groups(self, is_kept: NDArray[np.bool_]) -> "DocumentUses":
        """With the groups numbered anew."""
        if is_kept.all():
            return self
        kept, numbers = is_kept[self.groups], is_kept.cumsum() - 1
        return DocumentUses(self.means[kept], self.sizes[kept], numbers[self.groups[kept]])


class UseSpace:
    """The corpus's words that have a vector, commonest first, each with a row of `matrix`."""

    def __init__(self, index: Index, vectors: Vectors) -> None:
        self._index = index
        rows = _rows_in(vectors, index)
        words = np.flatnonzero((rows >= 0) & (index.counts > 0))
        words = words[np.argsort(-index.counts[words], kind="stable")]
        matrix = vectors.matrix[rows[words]]
        check_finite(matrix)
        is_present = matrix.any(axis=1)
        self.words, matrix = words[is_present], unit_rows(matrix[is_present])
        shares = index.counts[self.words] / index.counts.sum()
        if len(self.words) < 2:
            raise ExtvecError("the corpus's words are not among the keys of --vectors")
        if shares.sum() < 0.5:
            warn(f"only {shares.sum():.0%} of the corpus's tokens have a vector")
        weights = SMOOTHING / (SMOOTHING + shares)
        self.matrix = _principal_components(matrix, shares * weights)
        # Each has a last entry for -1, which stands for no word.
        self._rows = np.zeros(len(rows) + 1, np.int32)
        self._weights = np.zeros(len(rows) + 1, np.float32)
        self._rows[self.words], self._weights[self.words] = np.arange(len(self.words)), weights
        leading = unit_rows(self.matrix[:, :SUBSTITUTE_DIMENSIONS])
        self.dimensions = self.matrix.shape[1] + leading.shape[1]
        self._substitutes = Substitutes(index, self.words, leading)

    def uses(self, word: int, tokens: Integers) -> Matrix:
        """A row for each of these tokens of the word; zeros if nothing is known of its context."""
        parts = self.windows(tokens), self._substitutes.of_tokens(word, tokens)
        squares = [np.einsum("ij,ij->i", part, part)[:, None] for part in parts]
        weights = [(squares[0] > 0) * 1.0, (squares[1] > 0) * SUBSTITUTE_WEIGHT]
        # Each part has its own length divided out, and then the whole.
        total = weights[0] ** 2 + weights[1] ** 2
        scales = (w / np.sqrt(s * total + 1e-30) for w, s in zip(weights, squares, strict=True))
        return np.hstack([p * s.astype(np.float32) for p, s in zip(parts, scales, strict=True)])

    def windows(self, tokens: Integers) -> Matrix:
        """The weighted sum of the words around each token. These are the first columns of a use."""
        words = self._index.windows(tokens, STEPS)
        weights, rows = self._weights.take(words) * _STEP_WEIGHTS, self._rows.take(words)
        offsets = np.arange(0, words.size + 1, len(STEPS), dtype=np.int32)
        shape = len(tokens), len(self.matrix)
        return np.asarray(csr_array((weights.ravel(), rows.ravel(), offsets), shape) @ self.matrix)

    def by_document(self, found: Occurrences) -> DocumentUses:
        uses, offsets = self.uses(found.word, found.tokens), np.append(0, found.sizes.cumsum())
        has_context = uses.any(axis=1).astype(np.float32)
        members = csr_array((has_context, np.arange(len(uses)), offsets))
        sizes = np.add.reduceat(has_context, offsets[:-1]).astype(np.int64)
        kept = sizes > 0
        means = (members @ uses)[kept] / sizes[kept, None].astype(np.float32)
        return DocumentUses(means, sizes[kept], found.groups[kept])


def _rows_in(vectors: Vectors, index: Index) -> Integers:
    """Each word's row, or -1. A key that differs only in spelling, such as Paris, will do."""
    rows = {index.text.options.normalise(key): row for row, key in enumerate(vectors.keys[::-1])}
    rows = {key: len(vectors) - 1 - row for key, row in rows.items()} | vectors.key_to_index
    return np.array([rows.get(name, -1) for name in index.names], np.int64)


def _principal_components(matrix: Matrix, weights: NDArray[np.float64]) -> Matrix:
    """Centred, and partly whitened, so that a few broad directions do not drown the others."""
    shares = (weights / weights.sum()).astype(np.float32)
    matrix -= shares @ matrix
    scaled = matrix[:_FITTED_WORDS] * np.sqrt(shares[:_FITTED_WORDS, None])
    variances, directions = np.linalg.eigh((scaled.T @ scaled).astype(np.float64))
    variances, directions = variances[::-1][:DIMENSIONS], directions[:, ::-1][:, :DIMENSIONS]
    if variances[0] < 1e-10:
        raise ExtvecError("the corpus's words all have the same vector")
    # The floor keeps directions that hold only noise from being blown up.
    scales = (variances + 0.1 * variances.mean()) ** (-WHITENING / 2)
    return unit_rows(matrix @ (directions * scales).astype(np.float32))
