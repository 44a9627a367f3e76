import numpy as np
from numpy.typing import NDArray

def descend(
    starts: NDArray[np.uint64],
    columns: NDArray[np.uint32],
    weights: NDArray[np.float64],
    biases: NDArray[np.float64],
    off_value: int,
    rounding: float,
    state: NDArray[np.int8],
    stack: NDArray[np.uint32],
    is_stacked: NDArray[np.uint8],
) -> None: ...
