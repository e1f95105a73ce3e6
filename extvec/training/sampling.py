"""The tables behind subsampling and negative sampling, and how targets share negatives."""

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from extvec._native import sgns
from extvec.errors import ExtvecError
from extvec.training.settings import Settings


def keep_chances(counts: NDArray[np.int64], tokens: int, sample: float) -> NDArray[np.float64]:
    """word2vec's rule: sqrt(t/f) + t/f."""
    if not sample:
        return np.ones(len(counts))
    ratio = sample * tokens / counts
    return np.minimum(np.sqrt(ratio) + ratio, 1.0)


def noise_table(counts: NDArray[np.int64]) -> NDArray[np.uint32]:
    return sgns.noise_table(counts.astype(np.float64) ** 0.75)


def sharing(settings: Settings) -> dict[str, Any]:
    """The fields of ev_sharing in csrc/sgns.h."""
    pools = [8 if pairs * settings.negative < 48 else 16 for pairs in range(sgns.MAX_CONTEXTS + 1)]
    return {
        "batch": 0 if settings.exact else 60,
        "step_pairs": 16,
        "pools": pools,
        "most_gain": 0.1,
        "most_target": 1,
        "most_negative": 1,
    }


def chosen_kernel() -> str:
    available = sgns.kernels()
    name = os.environ.get("EXTVEC_KERNEL") or available[0]
    if name not in available:
        raise ExtvecError(f"EXTVEC_KERNEL is {name!r}, but this CPU runs {', '.join(available)}")
    return name
