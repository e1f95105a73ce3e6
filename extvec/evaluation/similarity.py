"""Spearman's correlation between cosines and people's scores for pairs of words."""

import re
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from extvec.errors import ExtvecError
from extvec.evaluation.datasets import read_pairs
from extvec.evaluation.matching import matching_rows, why_uncovered, word_vectors
from extvec.storage.folders import verify_source
from extvec.storage.reading import StrPath, display_name
from extvec.vectors.search import unit_rows
from extvec.vectors.vectors import Vectors

_RESAMPLES = 1000
_PAIRS_AT_ONCE = 4096
_DRAWS_AT_ONCE = 1 << 20
_POS_SUFFIX = re.compile(r".+-[nvjar]", re.I)


@dataclass(frozen=True)
class SimilarityScore:
    """`spearman` is over the `covered` and `built` pairs; `low` and `high` bound its interval."""

    dataset: str
    spearman: float
    low: float
    high: float
    pairs: int
    covered: int
    built: int  # further pairs, with a word whose vector was built from its n-grams


def evaluate_similarity(
    vectors: Vectors, path: StrPath, *, keep_case: bool = False, encoding: str = "utf-8"
) -> SimilarityScore:
    """Spearman's correlation between the cosines of `vectors` and the scores in the file `path`.

    Parameters
    ----------
    keep_case
        Tell `Cup` from `cup`. By default the earlier of the two keys serves for both.
    encoding
        That of the test set.

    Examples
    --------
    >>> score = extvec.evaluate_similarity(vectors, "SimLex-999.txt")
    >>> score.low <= score.spearman <= score.high, score.covered
    (True, 6)
    """
    verify_source(vectors.path)
    name, pairs = display_name(path), read_pairs(path, encoding)
    words = [word for pair in pairs for word in pair[:2]]
    rows = matching_rows(words, vectors, keep_case)
    if all(map(_POS_SUFFIX.fullmatch, words)):
        # MEN's lemmas are spelled `sun-n`, as some vectors' keys are too.
        stems = [word[:-2] for word in words]
        stem_rows = matching_rows(stems, vectors, keep_case)
        if 2 * len(rows) < len(stem_rows):
            words, rows = stems, stem_rows

    places, matrix = word_vectors(vectors, rows, words)
    found = np.array([places.get(word, -1) for word in words]).reshape(-1, 2)
    scored = (found >= 0).all(axis=1)
    found, gold = found[scored], np.array([pair.score for pair in pairs])[scored]
    if len(found) < min(2, len(pairs)):
        raise ExtvecError(
            f"{name}: {len(found)} of its {len(pairs):,} pairs are covered; "
            + why_uncovered(words, rows, vectors)
        )
    cosines = np.empty(len(found), np.float32)
    for start in range(0, len(found), _PAIRS_AT_ONCE):
        span = slice(start, start + _PAIRS_AT_ONCE)
        first, second = (unit_rows(matrix[side]) for side in found[span].T)
        cosines[span] = np.einsum("ij,ij->i", first, second)
    for what, values in (("score", gold), ("cosine", cosines)):
        if not np.ptp(values):
            raise ExtvecError(f"{name}: no correlation, as every covered pair has the same {what}")

    spearman, (low, high) = float(stats.spearmanr(gold, cosines)[0]), _interval(gold, cosines)
    built = int((found >= len(rows)).any(axis=1).sum())
    return SimilarityScore(name, spearman, low, high, len(pairs), len(gold) - built, built)


def _spearman(x: NDArray[Any], y: NDArray[Any], axis: int = -1) -> Any:
    """Along an axis of many resamples at once, which `stats.spearmanr` cannot do."""
    x, y = (stats.zscore(stats.rankdata(each, axis=axis), axis=axis) for each in (x, y))
    return (x * y).mean(axis=axis).clip(-1, 1)


def _interval(gold: NDArray[Any], cosines: NDArray[Any]) -> list[float]:
    # Small whole numbers in the same order are ranked much faster.
    small = np.min_scalar_type(len(gold))
    levels = [np.unique(each, return_inverse=True)[1].astype(small) for each in (gold, cosines)]
    # A resample of a few pairs can have one score throughout, and then no correlation.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        resamples = stats.bootstrap(
            levels,
            _spearman,
            paired=True,
            method="percentile",
            n_resamples=_RESAMPLES,
            batch=max(1, _DRAWS_AT_ONCE // len(gold)),
            random_state=np.random.default_rng(0),
        ).bootstrap_distribution
    return [float(each) for each in np.nanpercentile(resamples, [2.5, 97.5])]
