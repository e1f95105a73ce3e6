from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

MAX_JOB: int
MAX_NEGATIVES: int
MAX_HOT: int
MAX_CONTEXTS: int
LINE_VALUES: int

def kernels() -> list[str]:
    """Those this CPU can run, fastest first."""

def scale_of(stride: int) -> float:
    """The integer that stands for 1 in rows of so many values."""

def noise_table(weights: NDArray[np.float64]) -> NDArray[np.uint32]:
    """An alias table: a threshold and an alias for each weight."""

class Generator:
    """See ev_symbols in csrc/contexts.h. The caller vouches that `keep` covers every symbol."""

    tokens: int
    def __init__(
        self,
        kind: str,
        offsets: NDArray[np.int64],
        words: NDArray[np.uint32],
        keep: NDArray[np.uint32],
        word_count: int,
        *,
        heads: NDArray[np.uint16] | None = None,
        of_head: NDArray[np.uint32] | None = None,
        of_dependent: NDArray[np.uint32] | None = None,
        arc_offsets: NDArray[np.int64] | None = None,
        dependents: NDArray[np.uint16] | None = None,
        window: int = 5,
        full_window: bool = False,
        streams: int = 1,
    ) -> None: ...
    def pairs(
        self, start: int, end: int, seed: int, take: Callable[[NDArray[np.uint32]], object]
    ) -> None:
        """Hand `take` the (target, context) rows of a range of tokens, a batch at a time."""

class Trainer:
    """See ev_sgns in csrc/sgns.h. The caller vouches that the matrices cover every symbol."""

    def __init__(
        self,
        kernel: str,
        embedding: NDArray[np.int16],
        prediction: NDArray[np.int16],
        words: int,
        first_predicted: int,
        noise: NDArray[np.uint32],
        negative: int,
        sharing: dict[str, Any],
        *,
        cbow: bool = False,
        hot_words: int = 0,
        hot_contexts: int = 0,
        hot_pairs: int = 0,
        hot_share: float = 1,
    ) -> None: ...
    def stop(self) -> None:
        """Cut short the running jobs, and all later ones."""

class Worker:
    """The state of one thread."""

    changed: tuple[NDArray[np.bool_], NDArray[np.bool_]]
    """With note_changes, the rows of each layer that it has changed. The caller clears them."""
    def __init__(self, trainer: Trainer, note_changes: bool = False) -> None: ...
    def train(
        self,
        generator: Generator,
        start: int,
        end: int,
        sampling_seed: int,
        noise_seed: int,
        rate: float,
    ) -> tuple[int, int, float, float]:
        """Run a job without the GIL. Returns the fields of ev_train_stats."""
