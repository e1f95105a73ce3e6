import numpy as np
from numpy.typing import NDArray

class Merge:
    """See csrc/merge.h."""

    def __init__(
        self, merged: NDArray[np.float32], rows: NDArray[np.int64], totals: NDArray[np.float32]
    ) -> None: ...
    def changes(
        self, received: NDArray[np.float32], places: NDArray[np.int64]
    ) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """The squared length of each change, and of each place's total."""

    def apply(self, scales: NDArray[np.float32], results: NDArray[np.float32]) -> None: ...
