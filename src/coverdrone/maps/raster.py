"""A picture of free space at its own resolution, and its resampling to cells."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.units import CELL_M
from coverdrone.maps.plan import Backdrop, Frame

_ROUNDING_PX = 1e-6


@dataclass(frozen=True, eq=False)
class Raster:
    """Which pixels are free, indexed [y, x] with row 0 south."""

    free: NDArray[np.bool_]
    resolution_m: float = CELL_M
    frame: Frame = field(default_factory=Frame)
    notes: tuple[str, ...] = ()
    backdrop: Backdrop | None = None  # of a drawing
    greys: NDArray[np.uint8] | None = None  # of a bare image, one for each cell

    @property
    def free_m2(self) -> float:
        return int(np.count_nonzero(self.free)) * self.resolution_m**2

    def cells(self) -> NDArray[np.bool_]:
        """The whole cells from the lower-left corner. One is free only if every pixel under it is."""
        cell_px = _cell_px(self.resolution_m)
        return np.ascontiguousarray(_merge_columns(_merge_columns(self.free, cell_px).T, cell_px).T)


def at_cell_centres(grey: NDArray[np.uint8], resolution_m: float) -> NDArray[np.uint8]:
    cell_px = _cell_px(resolution_m)
    rows, columns = (((np.arange(_whole_cells(side, cell_px)) + 0.5) * cell_px).astype(np.intp) for side in grey.shape)
    return grey[np.ix_(rows, columns)]


def _cell_px(resolution_m: float) -> float:
    """A float32 0.05 is written as 0.05000000074505806, which must not thicken every wall."""
    return CELL_M / float(f"{resolution_m:.6g}")


def _whole_cells(pixels: int, cell_px: float) -> int:
    return int((pixels + _ROUNDING_PX) / cell_px)


def _merge_columns(free: NDArray[np.bool_], cell_px: float) -> NDArray[np.bool_]:
    count = _whole_cells(free.shape[1], cell_px)
    if count == 0:
        return free[:, :0]
    edges_px = np.arange(count + 1) * cell_px
    first = np.floor(edges_px[:-1] + _ROUNDING_PX).astype(np.intp)
    last = np.floor(edges_px[1:] - _ROUNDING_PX).astype(np.intp).clip(max=free.shape[1] - 1)
    # reduceat stops short of the next cell's first pixel, which this cell may share.
    merged: NDArray[np.bool_] = np.logical_and.reduceat(free[:, : last[-1] + 1], first, axis=1)
    merged &= free[:, last]
    return merged
