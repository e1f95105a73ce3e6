import numpy as np
from numpy.typing import NDArray

_Ids = NDArray[np.uint32]

def intersect(a: _Ids, b: _Ids, portable: bool = False) -> _Ids:
    """The ids that two strictly ascending arrays share."""

def invert(keys: _Ids, lists: int) -> tuple[_Ids, _Ids]:
    """(starts, positions): the positions of each key under `lists`, ascending."""
