"""Spearman's correlation between cosines and people's scores for pairs of words."""

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from extvec.errors import ExtvecError
from extvec.evaluation.datasets import read_pairs
from extvec.evaluation.matching import matching_rows, why_uncovered, word_vectors
from extvec.storage.reading import StrPath, display_name
from extvec.vectors.search import unit_rows
from extvec.vectors.vectors import Vectors

_RESAMPLES = 1000
_PAIRS_AT_ONCE = 4096
_POS_SUFFIX = re.compile(r".+-[nvjar]", re.I)


@dataclass(frozen=True)
class SimilarityScore:
    """`spearman` is over the `covered` pairs; `low` and `high` bound its 95% interval."""

    dataset: str
    spearman: float
    low: float
    high: float
    pairs: int
    covered: int
    built: int = 0  # the covered pairs with a word whose vector was built from its n-grams


def evaluate_similarity(
    vectors: Vectors, path: StrPath, *, keep_case: bool = False, encoding: str = "utf-8"
) -> SimilarityScore:
    """Score the pairs whose words both have vectors. Of `Cup` and `cup`, the earlier key serves."""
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
    covered = (found >= 0).all(axis=1)
    found = found[covered]
    if len(found) < min(2, len(pairs)):
        raise ExtvecError(
            f"{name}: {len(found)} of its {len(pairs):,} pairs are covered; "
            + why_uncovered(words, rows, vectors.keys)
        )
    cosines = np.empty(len(found), np.float32)
    for start in range(0, len(found), _PAIRS_AT_ONCE):
        span = slice(start, start + _PAIRS_AT_ONCE)
        first, second = (unit_rows(matrix[side]) for side in found[span].T)
        cosines[span] = np.einsum("ij,ij->i", first, second)

    gold = np.array([pair.score for pair in pairs])[covered]
    levels = np.array([np.unique(values, return_inverse=True)[1] for values in (gold, cosines)])
    spearman = _spearman(levels)
    if np.isnan(spearman):
        same = "cosine" if levels[0].any() else "score"
        raise ExtvecError(f"{name}: no correlation, as every covered pair has the same {same}")
    random = np.random.default_rng(0)
    draws = (random.integers(len(gold), size=len(gold)) for _ in range(_RESAMPLES))
    low, high = np.nanpercentile([_spearman(levels[:, draw]) for draw in draws], [2.5, 97.5])
    built = int((found >= len(rows)).any(axis=1).sum())
    return SimilarityScore(name, spearman, float(low), float(high), len(pairs), len(gold), built)


def _spearman(levels: NDArray[np.intp]) -> float:
    """Of two rows of small whole numbers, which are ranked by counting; ties share a rank."""
    centred = []
    for side in levels:
        counts = np.bincount(side)
        centred.append((np.cumsum(counts) - counts / 2 - len(side) / 2)[side])
    x, y = centred
    spread = np.sqrt((x @ x) * (y @ y))
    return float(x @ y / spread) if spread else float("nan")
