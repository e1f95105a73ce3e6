"""The support vector machine: standardised features and a Gaussian kernel with gamma = 1/k."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from extvec.errors import ExtvecError, warn
from extvec.vectors.arrays import Matrix

Classes = NDArray[np.int64]
Scorer = Callable[[Classes, Classes], float]

COSTS = (0.3, 1.0, 3.0, 10.0, 30.0)
FOLDS = 3
MAX_SENTENCES = 200_000
# Up to here the whole kernel matrix is computed at once, by BLAS: 8 bytes a pair, 3.2 GB.
_GRAM_SENTENCES = 20_000
# The cost is chosen on at most this many.
_SEARCH_SENTENCES = 10_000
_BLOCK_NUMBERS = 1 << 22


@dataclass(frozen=True)
class Svm:
    """One class against another, in libsvm's layout. Support vectors are grouped by class."""

    mean: Matrix
    scale: Matrix
    support: Matrix
    support_counts: Classes
    coefficients: NDArray[np.float64]
    intercepts: NDArray[np.float64]

    def predict(self, vectors: Matrix) -> Classes:
        # A sentence takes a number for each support vector and for each pair of classes.
        rows = 1 + _BLOCK_NUMBERS // (len(self.support) + len(self.support_counts) ** 2)
        blocks = _kernel_blocks((vectors - self.mean) / self.scale, self.support, rows)
        return np.concatenate([np.zeros(0, np.int64), *map(self._vote, blocks)])

    def _vote(self, kernel: NDArray[np.float64]) -> Classes:
        ends = np.cumsum(self.support_counts)
        # sums[i, :, j] is what class i's support vectors add to its j-th contest.
        sums = np.stack(
            [
                kernel[:, start:end] @ self.coefficients[:, start:end].T
                for start, end in zip(ends - self.support_counts, ends, strict=True)
            ]
        )
        first, second = np.triu_indices(len(ends), 1)
        margins = sums[first, :, second - 1] + sums[second, :, first] + self.intercepts[:, None]
        winners = np.where(margins > 0, first[:, None], second[:, None])
        return np.array([np.bincount(votes).argmax() for votes in winners.T], np.int64)


def check_size(sentences: int) -> None:
    if sentences > MAX_SENTENCES:
        raise ExtvecError(
            f"{sentences:,} sentences; the SVM's limit is {MAX_SENTENCES:,}: use --classifier cnn"
        )
    if sentences > _GRAM_SENTENCES:
        warn(
            f"the SVM's time grows with the square of the sentences, and {sentences:,} may take "
            "hours; --classifier cnn grows in proportion"
        )


def train_svm(
    vectors: Matrix, classes: Classes, score: Scorer, seed: int, progress: bool = False
) -> tuple[Svm, dict[str, Any]]:
    """Choose the cost by cross-validation, then fit all the data. Also returns what was chosen."""
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import SVC

    scaler = StandardScaler().fit(vectors)
    mean, scale = scaler.mean_.astype(np.float32), scaler.scale_.astype(np.float32)
    points = (vectors - mean) / scale
    sample = np.random.default_rng(seed).permutation(len(points))[:_SEARCH_SENTENCES]
    # Dealt out from this order, the folds are stratified.
    sample = sample[np.argsort(classes[sample], kind="stable")]
    scores = _cross_validate(_gram(points[sample]), classes[sample], score, progress)
    cost = COSTS[int(np.argmax(scores))]
    if len(points) <= _GRAM_SENTENCES:
        fitted = SVC(C=cost, kernel="precomputed").fit(_gram(points), classes)
    else:
        fitted = SVC(C=cost, gamma=1 / points.shape[1], cache_size=2000).fit(points, classes)
    # scikit-learn turns libsvm's signs round when there are two classes.
    sign = -1 if len(fitted.classes_) == 2 else 1
    svm = Svm(
        mean,
        scale,
        points[fitted.support_],
        fitted.n_support_.astype(np.int64),
        sign * fitted.dual_coef_,
        sign * fitted.intercept_,
    )
    return svm, {"C": cost, "validation": "cross-validation", "validation_score": max(scores)}


def _cross_validate(
    gram: NDArray[np.float64], classes: Classes, score: Scorer, progress: bool
) -> list[float]:
    from sklearn.svm import SVC

    predicted = np.empty((len(COSTS), len(classes)), np.int64)
    with tqdm(desc="choosing C", total=FOLDS * len(COSTS), disable=not progress) as bar:
        for fold in range(min(FOLDS, len(classes))):
            held = np.arange(len(classes)) % FOLDS == fold
            inner, outer = gram[np.ix_(~held, ~held)], gram[np.ix_(held, ~held)]
            known = classes[~held]
            for row, cost in zip(predicted, COSTS, strict=True):
                if known.min() == known.max():
                    row[held] = known[0]
                else:
                    row[held] = SVC(C=cost, kernel="precomputed").fit(inner, known).predict(outer)
                bar.update()
    return [score(classes, row) for row in predicted]


def _gram(points: Matrix) -> NDArray[np.float64]:
    gram = np.empty((len(points), len(points)))
    rows = 1 + _BLOCK_NUMBERS // len(points)
    for index, block in enumerate(_kernel_blocks(points, points, rows)):
        gram[index * rows : (index + 1) * rows] = block
    return gram


def _kernel_blocks(points: Matrix, others: Matrix, rows: int) -> Iterator[NDArray[np.float64]]:
    other_squares = np.einsum("ij,ij->i", others, others)
    for start in range(0, len(points), rows):
        block = points[start : start + rows]
        exponents = 2 * block @ others.T
        exponents -= other_squares
        exponents -= np.einsum("ij,ij->i", block, block)[:, None]
        exponents /= points.shape[1]
        yield np.exp(np.minimum(exponents, 0, out=exponents), out=exponents).astype(np.float64)
