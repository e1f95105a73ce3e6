"""How far each word moved, compared with the other words of its frequency.

Most of the distance between a word's two vectors is noise of training, spread thinly over all
dimensions. So moves are measured only along the few directions on which the two sides agree best.
"""

from statistics import NormalDist
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh

from extvec.vectors.arrays import Matrix
from extvec.vectors.search import unit_rows

Floats: TypeAlias = NDArray[np.float64]

_DIRECTIONS = 20
_WORDS_PER_DIMENSION = 50  # with fewer, directions agree by chance
_USUAL_SHARE = 0.98
_ROUNDING = 1e-4  # differences below this come from arithmetic or a file's few digits
_FIRST_BAND, _BAND_GROWTH = 30, 1.5
_MAD_TO_DEVIATION = 1.4826
_LEAST_DEVIATION = 0.1  # keeps the scores of two copies of one model at 0


def distances(a: Matrix, b: Matrix, anchors: NDArray[np.bool_]) -> Floats:
    """The squared distance between each row of a and of b, in units of the anchors' noise."""
    a, b = (unit_rows(side - side[anchors].mean(axis=0)) for side in (a, b))
    # Procrustes' rotation is left @ right. Its leading directions carry what the sides share.
    left, _, right = np.linalg.svd(a[anchors].T @ b[anchors])
    leading = slice(max(np.count_nonzero(anchors) // _WORDS_PER_DIMENSION, _DIRECTIONS))
    a, b = a @ left[:, leading], b @ right.T[:, leading]
    a, b = (side / side[anchors].std(axis=0).clip(_ROUNDING) for side in (a, b))
    moves = b - a

    # The longest moves may be real changes, which must not count as noise.
    lengths = np.linalg.norm(moves, axis=1)
    usual = anchors & (lengths <= np.quantile(lengths[anchors], _USUAL_SHARE))
    noise = _covariance(moves[usual]) + _ROUNDING * np.eye(moves.shape[1])
    # As in Fisher's discriminant: the directions with most signal for their noise come last.
    _, directions = eigh(_covariance((a + b)[anchors]), noise)
    return np.asarray(((moves @ directions[:, -_DIRECTIONS:]) ** 2).sum(axis=1))


def _covariance(centred: Matrix) -> Floats:
    return np.asarray(centred.T.astype(np.float64) @ centred / len(centred))


def standard_scores(distances: Floats, compared: NDArray[np.bool_]) -> Floats:
    """By how many standard deviations each log distance exceeds the median at its frequency.

    The words come commonest first. Medians let the words that changed count for little.
    """
    logs = np.log(distances + _ROUNDING)
    bands = int(np.log(len(logs) / _FIRST_BAND) / np.log(_BAND_GROWTH))
    edges = np.geomspace(_FIRST_BAND, len(logs), bands, endpoint=False).astype(int)
    log_ranks = np.log1p(np.arange(len(logs)))
    middles, medians = ([*map(np.median, np.split(each, edges))] for each in (log_ranks, logs))
    excess = logs - np.interp(log_ranks, middles, medians)
    deviation = _MAD_TO_DEVIATION * np.median(np.abs(excess[compared]))
    return np.asarray(excess / max(deviation, _LEAST_DEVIATION))


def median_maximum(words: int) -> float:
    """The median of the largest of this many standard normal scores."""
    return NormalDist().inv_cdf(0.5 ** (1 / words))
