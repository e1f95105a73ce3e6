import numpy as np
from numpy.typing import NDArray

_Ids = NDArray[np.uint32]

def intersect(a: _Ids, b: _Ids, portable: bool = False) -> _Ids:
    """The ids that two strictly ascending arrays share."""

def match(a: _Ids, b: _Ids, portable: bool = False) -> _Ids:
    """Two rows: where the shared ids stand in `a`, and in `b`."""

def overlaps(
    starts: NDArray[np.int64], cells: _Ids, values: NDArray[np.float64], pairs: NDArray[np.int64]
) -> NDArray[np.float64]:
    """For pairs of CSR rows: the sums of products and of minima, as (2, pairs, layers)."""

def group(keys: _Ids, groups: int) -> tuple[_Ids, _Ids]:
    """(starts, positions): the positions of each key under `groups`, ascending."""
