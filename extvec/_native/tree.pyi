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
    roles: NDArray[np.uint8],
    case_label: int,
    nmod_label: int,
) -> tuple[NDArray[np.uint16], NDArray[np.uint32], NDArray[np.uint16]]:
    """New heads, new labels and markers. See csrc/tree.h."""
