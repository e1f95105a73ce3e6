"""The tables behind subsampling and negative sampling, and how targets share negatives."""

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from extvec._native import sgns
from extvec.errors import ExtvecError
from extvec.training.options import Settings


def keep_chances(counts: NDArray[np.int64], tokens: int, sample: float) -> NDArray[np.float64]:
    """word2vec's rule: sqrt(t/f) + t/f."""
    if not sample:
        return np.ones(len(counts))
    ratio = sample * tokens / counts
    return np.minimum(np.sqrt(ratio) + ratio, 1.0)


def noise_weights(counts: NDArray[np.int64]) -> NDArray[np.float64]:
    return counts.astype(np.float64) ** 0.75


def noise_table(counts: NDArray[np.int64]) -> NDArray[np.uint32]:
    return sgns.noise_table(noise_weights(counts))


def sharing(
    settings: Settings, alpha: float, predicted_counts: NDArray[np.int64], threads: int
) -> dict[str, Any]:
    """The fields of ev_sharing in csrc/sgns.h. docs/kernel.md gives the reasons for the numbers."""
    negative = settings.negative
    # A shared negative has the weight of this many that are drawn for one pair.
    weight = 5 * min(0.025 / alpha, 1) ** 0.85
    # A pair's negatives carry the same gradient however few they are, so few get a lower weight.
    groups_per_pair = min(max(negative, 15) / weight, negative) / sgns.GROUP

    # In a tiny vocabulary one row is many of a batch's negatives, and takes all their steps.
    noise = noise_weights(predicted_counts)
    usual_pairs = settings.spec.pairs_per_target(settings.window)
    commonest_gradient = usual_pairs * negative * alpha * noise.max() / noise.sum()
    batch = int(min(60, 3.2 / alpha, 4 / commonest_gradient))
    highest_rate = settings.spec.max_sharing_rate
    step_pairs = int(min(0.8 / alpha, sgns.MAX_GROUPS / groups_per_pair, sgns.MAX_CONTEXTS))
    down = 0.01 if settings.spec.round_groups_down else 0
    # The other threads' copies of a hot row may together be this many pairs ahead of it.
    hot_pairs = int(min(128, 3.2 / alpha) / (threads - 1)) if threads > 1 else 0
    return {
        "batch": 0 if settings.exact or batch < 6 or alpha > highest_rate else batch,
        "step_pairs": max(step_pairs, 2),
        "hot_pairs": hot_pairs if hot_pairs >= 8 else 0,
        "groups": [
            min(max(round(pairs * groups_per_pair - down), 1), sgns.MAX_GROUPS)
            for pairs in range(sgns.MAX_CONTEXTS + 1)
        ],
    }


def chosen_kernel() -> str:
    available = sgns.kernels()
    name = os.environ.get("EXTVEC_KERNEL") or available[0]
    if name not in available:
        raise ExtvecError(f"EXTVEC_KERNEL is {name!r}, but this CPU runs {', '.join(available)}")
    return name
