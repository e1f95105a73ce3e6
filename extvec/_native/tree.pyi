import numpy as np
from numpy.typing import NDArray

NOMINAL: int
CASE: int
PREPOSITION: int
OBJECT: int

def valid(offsets: NDArray[np.int64], heads: NDArray[np.uint16]) -> bool: ...
def collapse(
    offsets: NDArray[np.int64],
    heads: NDArray[np.uint16],
    labels: NDArray[np.uint32],
    forms: NDArray[np.uint32],
    roles: NDArray[np.uint8],
    case_label: int,
    nmod_label: int,
) -> tuple[NDArray[np.uint16], NDArray[np.uint32], NDArray[np.uint32]]:
    """New heads, new labels and markers. See csrc/tree.h."""

class KeyMap:
    """A fixed map, safe to share between threads. Absent keys give 2**32 - 1."""

    def __init__(self, keys: NDArray[np.uint64], values: NDArray[np.uint32]) -> None: ...
    def get(self, keys: NDArray[np.uint64]) -> NDArray[np.uint32]: ...
