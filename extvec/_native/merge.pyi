import numpy as np
from numpy.typing import NDArray

_Matrix = NDArray[np.float32]
_Parcels = NDArray[np.uint32]

STIFF_DIRECTIONS: int

def parcel_size(stride: int) -> int:
    """The words in which a row travels. See csrc/merge.h."""

def pack(matrix: _Matrix, rows: NDArray[np.intp], parcels: _Parcels) -> None: ...
def unpack(matrix: _Matrix, rows: NDArray[np.intp], parcels: _Parcels) -> None: ...
def combine(
    matrix: _Matrix,
    rows: NDArray[np.intp],
    parcels: _Parcels,
    merged: _Matrix,
    rank: int,
    changed: NDArray[np.uint8],
    received: _Parcels,
    stiff: _Matrix,
) -> None:
    """Write the new values of this rank's `rows` to `matrix`, `merged` and `parcels`.

    changed[r, i] says whether rank r changed rows[i]. `received` holds those rows of the other
    ranks, in that order.
    """
