"""The dependency contexts that a word gained and lost."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax

from extvec.comparison.shared import common_rows
from extvec.models.model import Model

_NOISE_EXPONENT = 0.75
_SHOWN = 5


class SharedContexts:
    """The contexts of both models that at least one has seen `min_count` times."""

    def __init__(self, a: Model, b: Model, min_count: int) -> None:
        assert a.context_counts is not None and b.context_counts is not None
        rows_a, rows_b = common_rows(a.context_keys, b.context_keys)
        seen = np.maximum(a.context_counts[rows_a], b.context_counts[rows_b]) >= min_count
        self._keys = [a.context_keys[row] for row in rows_a[seen]]
        self._a, self._b = _Predictor(a, rows_a[seen]), _Predictor(b, rows_b[seen])

    def gained_and_lost(self, word: str) -> tuple[list[str], list[str]]:
        if not self._keys:
            return [], []
        a, b = self._a.log_shares(word), self._b.log_shares(word)
        return self._risen(word, a, b), self._risen(word, b, a)

    def _risen(self, word: str, old: NDArray[np.float64], new: NDArray[np.float64]) -> list[str]:
        """The largest terms of the Kullback-Leibler divergence: likely now, and far less before."""
        terms = np.exp(new) * (new - old)
        best = (self._keys[row] for row in np.argsort(-terms)[: 4 * _SHOWN] if terms[row] > 0)
        # Models expect a word beside itself (`conj_coffee` for coffee), which corpora seldom have.
        return [context for context in best if not context.endswith(f"_{word}")][:_SHOWN]


class _Predictor:
    def __init__(self, model: Model, rows: NDArray[np.intp]) -> None:
        assert model.context_counts is not None
        self._model = model
        self._contexts = model.vectors("contexts", "prediction").matrix[rows]
        self._log_noise = _NOISE_EXPONENT * np.log(model.context_counts[rows].clip(1))

    def log_shares(self, word: str) -> NDArray[np.float64]:
        """Negative sampling fits w · c to log P(c | w) - log noise(c), less a constant."""
        vector = self._model.embedding[self._model.words.index(word)]
        return np.asarray(log_softmax(self._contexts @ vector + self._log_noise))
