"""Refined vectors: centred, from both layers, and drawn towards what their n-grams predict.

docs/subwords.md gives the formulas, and what each step is worth.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from extvec.refining.refinement import Refinement
from extvec.refining.table import fit_table
from extvec.vectors.arrays import Matrix, row_blocks
from extvec.vectors.search import check_finite, unit_rows

PREDICTION_WEIGHT = 0.5
# The n-grams' share of a word's vector is a half at this count, and never under the least share.
HALF_SHARE_COUNT = 60
LEAST_SHARE = 0.3


def refine_words(
    words: Sequence[str], counts: NDArray[np.int64], layers: list[Matrix], threads: int
) -> Refinement:
    """`layers` are the words' embeddings, then their prediction rows if they have any."""
    means = layer_means(layers, counts)
    # The prediction layer tells more of topic than of form, so the n-grams are not fitted to it.
    vectors = combined(layers[:1], means[:1])
    table, estimates = fit_table(words, vectors, threads)
    shares = np.full((len(words), 1), LEAST_SHARE, np.float32)
    if counts.all():
        shares[:, 0] = np.maximum(HALF_SHARE_COUNT / (HALF_SHARE_COUNT + counts), LEAST_SHARE)
    for rows in row_blocks(vectors):
        own, share = combined([layer[rows] for layer in layers], means), shares[rows]
        vectors[rows] = unit_rows((1 - share) * own + share * unit_rows(estimates[rows]))
    return Refinement(vectors, table)


def layer_means(layers: list[Matrix], counts: NDArray[np.int64]) -> list[Matrix]:
    """Weighted as negatives are drawn. Where counts are unknown (0), Zipf's law stands in."""
    weights = (counts if counts.all() else 1 / np.arange(1, len(counts) + 1)) ** 0.75
    weights = (weights / weights.sum()).astype(np.float32)
    # Not BLAS, whose sums depend on its threads.
    means = [np.einsum("i,ij->j", weights, layer) for layer in layers]
    check_finite(np.array(means))
    return means


def combined(layers: list[Matrix], means: list[Matrix]) -> Matrix:
    """The weighted sum of the layers' centred unit rows, made unit. Rows of zeros add nothing."""
    result = np.empty(layers[0].shape, np.float32)
    for rows in row_blocks(result):
        total = np.zeros_like(result[rows])
        for layer, mean, weight in zip(layers, means, (1, PREDICTION_WEIGHT), strict=False):
            block = layer[rows]
            total += weight * unit_rows(block - mean) * block.any(axis=1, keepdims=True)
        result[rows] = unit_rows(total)
    return result
