import numpy as np
from numpy.typing import NDArray

NOMINAL: int
CASE: int
FIXED: int
PREPOSITION: int
OBJECT: int

def valid(
    offsets: NDArray[np.int64],
    heads: NDArray[np.uint16],
    arc_offsets: NDArray[np.int64] | None = None,
    dependents: NDArray[np.uint16] | None = None,
) -> bool: ...
def collapse(
    offsets: NDArray[np.int64],
    heads: NDArray[np.uint16],
    labels: NDArray[np.uint32],
    forms: NDArray[np.uint32],
    roles: NDArray[np.uint8],
    case_label: int,
    nmod_label: int,
) -> tuple[NDArray[np.uint16], NDArray[np.uint32], list[bytes]]:
    """New heads, new labels, and what the labels past `roles` stand for. See csrc/tree.h."""

def context_keys(
    words: NDArray[np.uint32],
    labels: NDArray[np.uint32],
    offsets: NDArray[np.int64],
    heads: NDArray[np.uint16],
    arc_offsets: NDArray[np.int64] | None = None,
    dependents: NDArray[np.uint16] | None = None,
) -> NDArray[np.uint64]:
    """Two rows: the context that each arc gives its head, and the one it gives its dependent."""

class KeyMap:
    """A fixed map, safe to share between threads. Absent keys give 2**32 - 1."""

    def __init__(self, keys: NDArray[np.uint64], values: NDArray[np.uint32]) -> None: ...
    def get(self, keys: NDArray[np.uint64]) -> NDArray[np.uint32]: ...
