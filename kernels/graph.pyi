import numpy as np
from numpy.typing import NDArray

def colour(
    starts: NDArray[np.uint64],
    columns: NDArray[np.uint32],
    colours: NDArray[np.uint32],
    taken_by: NDArray[np.uint32],
    first: int,
    last: int,
) -> None: ...
def pack_rows(
    starts: NDArray[np.uint64],
    columns: NDArray[np.uint32],
    weights: NDArray[np.float64],
    scale: float,
    position_of: NDArray[np.uint32],
    interleave: int,
    packed_starts: NDArray[np.uint64],
    packed_columns: NDArray[np.uint32],
    packed_weights: NDArray[np.signedinteger],
    first: int,
    last: int,
) -> None: ...
