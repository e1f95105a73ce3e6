"""The support vector machine: standardised features and a Gaussian kernel with gamma = 1/k."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.dummy import DummyClassifier
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from tqdm import tqdm

from extvec.errors import ExtvecError, warn
from extvec.sentences.validation import FOLDS, Ids, Scorer, Trials, assign_folds
from extvec.vectors.arrays import Matrix

COSTS = (0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0, 32.0)
_FIRST_COSTS = (1.0, 2.0, 4.0)
MAX_SENTENCES = 200_000
# Up to here the whole kernel matrix is computed at once, by BLAS: 8 bytes a pair, 3.2 GB.
_GRAM_SENTENCES = 20_000
# The cost is chosen on at most this many.
_SEARCH_SENTENCES = 10_000
_BLOCK_NUMBERS = 1 << 22


@dataclass(frozen=True)
class Svm:
    """One-versus-one, in libsvm's layout. Support vectors are grouped by class."""

    mean: Matrix
    scale: Matrix
    # One flag, false in classifiers that were saved as version 1.
    equal_lengths: NDArray[np.bool_]
    support: Matrix
    support_counts: Ids
    coefficients: NDArray[np.float64]
    intercepts: NDArray[np.float64]

    def decision_values(self, vectors: Matrix) -> NDArray[np.float64]:
        """A column for each class. The greatest is libsvm's answer."""
        # A sentence takes a number for each support vector and for each pair of classes.
        rows = 1 + _BLOCK_NUMBERS // (len(self.support) + len(self.support_counts) ** 2)
        points = (vectors - self.mean) / self.scale
        if self.equal_lengths[0]:
            points = _to_equal_lengths(points)
        starts = range(0, len(points), rows)
        blocks = (_kernel(points[start : start + rows], self.support) for start in starts)
        return np.vstack([np.zeros((0, len(self.support_counts))), *map(self._vote, blocks)])

    def _vote(self, kernel: NDArray[np.float64]) -> NDArray[np.float64]:
        ends = np.cumsum(self.support_counts)
        # sums[i, :, j] is class i's share of its decision against the j-th other class.
        sums = np.stack(
            [
                kernel[:, start:end] @ self.coefficients[:, start:end].T
                for start, end in zip(ends - self.support_counts, ends, strict=True)
            ]
        )
        first, second = np.triu_indices(len(ends), 1)
        decisions = sums[first, :, second - 1] + sums[second, :, first] + self.intercepts[:, None]
        # margins[s, i, j] is class i's over class j, in sentence s.
        margins = np.zeros((len(kernel), len(ends), len(ends)))
        margins[:, first, second], margins[:, second, first] = decisions.T, -decisions.T
        totals, votes = margins.sum(2), (margins > 0).sum(2)
        if len(ends) == 2:
            return np.asarray(totals / 2)
        # As in scikit-learn's SVC: the votes, plus the margins squeezed to within a third.
        values: NDArray[np.float64] = votes + totals / (3 * (np.abs(totals) + 1))
        # Of classes with equal votes libsvm takes the first, so that one is put just on top.
        values[np.arange(len(values)), votes.argmax(1)] = np.nextafter(values.max(1), np.inf)
        return values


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
    vectors: Matrix, classes: Ids, groups: Ids, score: Scorer, seed: int, progress: bool = False
) -> tuple[dict[str, NDArray[Any]], float, Trials]:
    """Choose the cost by cross-validation, then fit all the data. Gives the fields of an Svm."""
    scaler = StandardScaler().fit(vectors)
    mean, scale = scaler.mean_.astype(np.float32), scaler.scale_.astype(np.float32)
    points = _to_equal_lengths((vectors - mean) / scale)
    rows = np.sort(np.random.default_rng(seed).permutation(len(points))[:_SEARCH_SENTENCES])
    gram, folds = _kernel(points[rows]), assign_folds(classes[rows], groups[rows], FOLDS, seed)
    predictions = _search(gram, classes[rows], folds, score, progress)
    cost = max(predictions, key=lambda cost: score(classes[rows], predictions[cost]))
    if len(points) <= _GRAM_SENTENCES:
        gram = gram if len(rows) == len(points) else _kernel(points)
        fitted = SVC(C=cost, kernel="precomputed").fit(gram, classes)
    else:
        fitted = SVC(C=cost, gamma=1 / points.shape[1], cache_size=2000).fit(points, classes)
    # scikit-learn turns libsvm's signs round when there are two classes.
    sign = -1 if len(fitted.classes_) == 2 else 1
    weights = {
        "mean": mean,
        "scale": scale,
        "equal_lengths": np.ones(1, bool),
        "support": points[fitted.support_],
        "support_counts": fitted.n_support_.astype(np.int64),
        "coefficients": sign * fitted.dual_coef_,
        "intercepts": sign * fitted.intercept_,
    }
    return weights, cost, Trials(rows, predictions)


def _to_equal_lengths(points: Matrix) -> Matrix:
    """A mean of few vectors is long, so the kernel would put a short sentence far from all."""
    spread = np.sqrt(np.mean(points**2, 1, keepdims=True))
    return np.asarray(points / np.where(spread > 0, spread, 1), np.float32)


def _search(
    gram: NDArray[np.float64], classes: Ids, folds: Ids, score: Scorer, progress: bool
) -> dict[float, Ids]:
    """Predictions at the usual costs, and on each side until the best is passed."""
    scores, predictions, costs = {}, {}, list(_FIRST_COSTS)
    with tqdm(desc="choosing C", unit=" costs", disable=not progress) as bar:
        while costs:
            for cost in costs:
                predictions[cost] = _cross_validate(gram, classes, folds, cost)
                scores[cost] = score(classes, predictions[cost])
                bar.update()
            best = [cost for cost in scores if scores[cost] == max(scores.values())]
            costs = [c for c in COSTS if c not in scores and (c / 2 in best or c * 2 in best)]
    return {cost: predictions[cost] for cost in sorted(predictions)}


def _cross_validate(gram: NDArray[np.float64], classes: Ids, folds: Ids, cost: float) -> Ids:
    # One group cannot be divided. Its rows are all alike, so there is nothing to leak.
    split = PredefinedSplit(folds if folds.any() else np.arange(len(folds)) % FOLDS)
    has_one_class = any(len(set(classes[kept])) < 2 for kept, _ in split.split())
    machine = DummyClassifier() if has_one_class else SVC(C=cost, kernel="precomputed")
    return np.asarray(cross_val_predict(machine, gram, classes, cv=split))


def _kernel(points: Matrix, others: Matrix | None = None) -> NDArray[np.float64]:
    return np.asarray(rbf_kernel(points.astype(np.float64), others, gamma=1 / points.shape[1]))
