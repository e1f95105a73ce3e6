import numpy as np
from numpy.typing import NDArray

def sweep(
    examples: NDArray[np.int64],
    indptr: NDArray[np.int64],
    indices: NDArray[np.int32],
    values: NDArray[np.float32],
    targets: NDArray[np.float32],
    penalty: float,
    dual: NDArray[np.float32],
    solution: NDArray[np.float32],
    first: int,
    last: int,
) -> None: ...
