"""The mean of runs that differ only in their seed, and how far they agree on each word.

Turning both layers by one rotation leaves a model's scores as they were, so each replica is
turned to face the mean of those before it (orthogonal Procrustes), and then added.
"""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from extvec.training.dataset import Vocabulary
from extvec.training.fit import Fitted, Fitter
from extvec.training.options import Settings
from extvec.vectors.arrays import Matrix, row_blocks
from extvec.vectors.search import unit_rows

NEIGHBORS = 10
# Replicas are aligned on these, and neighbours are sought among them, so that time stays linear.
COMMON_WORDS = 10_000
_WORDS_AT_ONCE = 1024


def replica_seed(seed: int, replica: int) -> int:
    """Not seed + replica, or the models of seeds 1 and 2 would share most of their replicas."""
    return int(np.random.default_rng([seed, replica]).integers(2**63)) if replica else seed


def fit_replicas(fitter: Fitter) -> Fitted:
    """Fit each seed that the settings ask for, which is usually one."""
    settings = fitter.settings
    if settings.replicas == 1:
        fitter.resume()
        return fitter.fit(settings.seed)
    mean = ReplicaMean(fitter.vocabulary, settings)
    done = fitter.resume([mean.state])
    while True:
        fitted = fitter.fit(replica_seed(settings.seed, done))
        if fitted.is_finished or not done:  # half a replica would spoil whole ones
            mean.add(done, fitted.layers)
            done += 1
        if fitted.is_stopped or done == settings.replicas:
            layers, stability = mean.finish(done)
            return replace(fitted, layers=layers, replicas=done, stability=stability)
        del fitted  # before the next one takes as much memory


class ReplicaMean:
    def __init__(self, vocabulary: Vocabulary, settings: Settings) -> None:
        self._words = words = len(vocabulary.words)
        neighbors = settings.replicas, words, min(NEIGHBORS, max(words - 1, 1))
        values = sum(vocabulary.rows) * settings.dim
        # One array of whole 64-bit words, which a checkpoint holds as it is.
        self.state = np.zeros(-(-(4 * values + 2 * math.prod(neighbors)) // 8), np.uint64)
        sums = self.state.view(np.float32)[:values].reshape(-1, settings.dim)
        self._sums = np.split(sums, vocabulary.rows[:1])
        self._neighbors = np.ndarray(neighbors, np.uint16, self.state.data, 4 * values)

    def add(self, replica: int, layers: list[Matrix]) -> None:
        from scipy.linalg import orthogonal_procrustes

        words = layers[0][: self._words]
        common = words[:COMMON_WORDS]
        self._find_neighbors(words, unit_rows(common), self._neighbors[replica])
        rotation = np.eye(words.shape[1], dtype=np.float32)
        if replica:
            rotation = orthogonal_procrustes(common, self._sums[0][: len(common)])[0]
        for total, layer in zip(self._sums, layers, strict=True):
            for rows in row_blocks(total):
                total[rows] += layer[rows] @ rotation

    def finish(self, replicas: int) -> tuple[list[Matrix], Matrix | None]:
        """The mean layers, and the share of each word's neighbours that two replicas both have."""
        for total in self._sums:
            total /= replicas
        if replicas == 1:
            return self._sums, None
        stability = np.empty(self._words, np.float32)
        for start in range(0, self._words, _WORDS_AT_ONCE):
            lists = self._neighbors[:replicas, start : start + _WORDS_AT_ONCE]
            pooled = np.sort(np.hstack(list(lists)))
            # Each pair of equal entries is a neighbour that two lists share.
            shared = sum((pooled[:, n:] == pooled[:, :-n]).sum(axis=1) for n in range(1, replicas))
            stability[start : start + len(pooled)] = (
                shared / math.comb(replicas, 2) / lists.shape[2]
            )
        return self._sums, stability

    @staticmethod
    def _find_neighbors(words: Matrix, common: Matrix, found: NDArray[np.uint16]) -> None:
        count = found.shape[1]
        for start in range(0, len(words), _WORDS_AT_ONCE):
            scores = words[start : start + _WORDS_AT_ONCE] @ common.T
            np.fill_diagonal(scores[:, start:], -np.inf)  # the word itself
            found[start : start + len(scores)] = np.argpartition(scores, -count)[:, -count:]
