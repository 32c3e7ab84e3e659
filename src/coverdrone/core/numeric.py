"""Names for plain arrays, and small sums that are done outside the kernels."""

import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]
Floats = NDArray[np.float64]
Float32s = NDArray[np.float32]

EIGHT_CONNECTED = np.ones((3, 3), bool)
"""For SciPy's morphology: a cell and all that touch it, if only at a corner."""


def clamped(value: float, most: float) -> float:
    """To within ±`most`."""
    return min(max(value, -most), most)
