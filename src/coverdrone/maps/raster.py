"""A picture of free space at its own resolution, and its resampling to cells."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.units import CELL_M
from coverdrone.maps.plan import Frame

_ROUNDING_PX = 1e-6


@dataclass(frozen=True, eq=False)
class Raster:
    """Which pixels are free, indexed [y, x] with row 0 south."""

    free: NDArray[np.bool_]
    resolution_m: float = CELL_M
    frame: Frame = field(default_factory=Frame)
    notes: tuple[str, ...] = ()

    @property
    def free_m2(self) -> float:
        return int(np.count_nonzero(self.free)) * self.resolution_m**2

    def cells(self) -> NDArray[np.bool_]:
        """The whole cells from the lower-left corner. One is free only if every pixel under it is."""
        # A float32 0.05 is written as 0.05000000074505806, which must not thicken every wall.
        cell_px = CELL_M / float(f"{self.resolution_m:.6g}")
        return np.ascontiguousarray(_merge_columns(_merge_columns(self.free, cell_px).T, cell_px).T)


def _merge_columns(free: NDArray[np.bool_], cell_px: float) -> NDArray[np.bool_]:
    count = int((free.shape[1] + _ROUNDING_PX) / cell_px)
    if count == 0:
        return free[:, :0]
    edges_px = np.arange(count + 1) * cell_px
    first = np.floor(edges_px[:-1] + _ROUNDING_PX).astype(np.intp)
    last = np.floor(edges_px[1:] - _ROUNDING_PX).astype(np.intp).clip(max=free.shape[1] - 1)
    # reduceat stops short of the next cell's first pixel, which this cell may share.
    merged: NDArray[np.bool_] = np.logical_and.reduceat(free[:, : last[-1] + 1], first, axis=1)
    merged &= free[:, last]
    return merged
