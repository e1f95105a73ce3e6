import numpy as np
from numpy.typing import NDArray

_Rows = NDArray[np.int16]

COMPONENTS: int

def pack(
    matrix: _Rows, rows: NDArray[np.intp], buffer: _Rows, part: int = 0, parts: int = 1
) -> None: ...
def unpack(
    matrix: _Rows, rows: NDArray[np.intp], buffer: _Rows, part: int = 0, parts: int = 1
) -> None: ...
def combine(
    matrix: _Rows,
    rows: NDArray[np.intp],
    buffer: _Rows,
    merged: _Rows,
    rank: int,
    changed: NDArray[np.uint8],
    received: _Rows,
    components: NDArray[np.float32],
    part: int = 0,
    parts: int = 1,
) -> None:
    """Write the new values of this rank's `rows` to `matrix`, `merged` and `buffer`.

    changed[r, i] says whether rank r changed rows[i]. `received` holds those rows of the other
    ranks, in that order. Like pack and unpack, it handles one of `parts` of the rows,
    without the GIL.
    """
