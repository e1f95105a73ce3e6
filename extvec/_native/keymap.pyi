import numpy as np
from numpy.typing import NDArray

class KeyMap:
    """A fixed map, safe to share between threads. Absent keys give 2**32 - 1."""

    def __init__(self, keys: NDArray[np.uint64], values: NDArray[np.uint32]) -> None: ...
    def get(self, keys: NDArray[np.uint64]) -> NDArray[np.uint32]: ...
