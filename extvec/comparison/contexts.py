"""The dependency contexts that a word gained and lost."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax

from extvec.comparison.scores import Floats
from extvec.comparison.shared import common_rows
from extvec.models.model import Model

_NOISE_EXPONENT = 0.75
_SHOWN = 5


def gained_and_lost(
    a: Model, b: Model, words: list[str], min_count: int
) -> Iterator[tuple[list[str], list[str]]]:
    """For each word, among the contexts of both models that either has seen `min_count` times."""
    assert a.context_counts is not None and b.context_counts is not None
    rows_a, rows_b = common_rows(a.context_keys, b.context_keys)
    seen = np.maximum(a.context_counts[rows_a], b.context_counts[rows_b]) >= min_count
    keys = [a.context_keys[row] for row in rows_a[seen]]
    in_a, in_b = _log_shares(a, rows_a[seen], words), _log_shares(b, rows_b[seen], words)
    for word, old, new in zip(words, in_a, in_b, strict=True):
        yield _risen(word, keys, old, new), _risen(word, keys, new, old)


def _log_shares(model: Model, rows: NDArray[np.intp], words: list[str]) -> Iterator[Floats]:
    """Negative sampling fits w · c to log P(c | w) - log noise(c), less a constant."""
    assert model.context_counts is not None
    contexts = model.vectors("contexts", "prediction").matrix[rows]
    log_noise = _NOISE_EXPONENT * np.log(model.context_counts[rows].clip(1))
    for word in words:
        products = contexts @ model.embedding[model.words.index(word)] + log_noise
        yield log_softmax(products) if len(rows) else products


def _risen(word: str, keys: list[str], old: Floats, new: Floats) -> list[str]:
    """The largest terms of the Kullback-Leibler divergence: likely now, and far less before."""
    terms = np.exp(new) * (new - old)
    best = (keys[row] for row in np.argsort(-terms)[: 4 * _SHOWN] if terms[row] > 0)
    # Models expect a word beside itself (`conj_coffee` for coffee), which corpora seldom have.
    return [context for context in best if not context.endswith(f"_{word}")][:_SHOWN]
