"""Egocentric maps of the drone's own map at several scales (after Jonnarth et al., arXiv 2306.16978).

Each is a square with the drone in the middle, ahead at the top and left on the left. A pixel that is n cells wide
looks at n of its cells, one in each of its rows and columns. So a straight wall cannot hide in it, and the cost depends
on the number of pixels and not on the building.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from coverdrone.core.grid import FRACTION_BITS, UNIT_X, UNIT_Y, VISITED, Grid, beside, cell
from coverdrone.core.jit import Records, inlined, per_drone, record
from coverdrone.core.settings import Settings

LAYERS = ("coverage", "obstacles", "frontier")
"""The share of a pixel that is covered, the share that is wall, and whether it has open floor beside covered floor."""
_LAYER_COUNT = len(LAYERS)
_ZOOM, _MOST_SCALES = 4, 4
_GOLDEN_RATIO = (1 + 5**0.5) / 2  # whose multiples spread the cells that are looked at most evenly

# For each scale: the width of a pixel in cells, and the column that is looked at in each of its rows.
_PIXEL_CELLS = _ZOOM ** np.arange(_MOST_SCALES)
_COLUMNS = np.array([np.resize(np.argsort(np.arange(n) * _GOLDEN_RATIO % 1), _PIXEL_CELLS[-1]) for n in _PIXEL_CELLS])

EGO_PARAMS = record(scales="i8", side="i8")


class EgoMaps(Settings):
    """The finest has a pixel for each cell, and each of the others is four times as wide as the last."""

    scales: int = Field(default=0, ge=0, le=_MOST_SCALES, description="0 is none")
    side: int = Field(default=15, ge=3, le=64, description="in pixels")

    @property
    def shape(self) -> tuple[int, int, int]:
        """Scale by scale, a channel for each of the `LAYERS`."""
        return self.scales * len(LAYERS), self.side, self.side

    @property
    def size(self) -> int:
        return int(np.prod(self.shape))

    def as_record(self) -> Records:
        return np.array([(self.scales, self.side)], EGO_PARAMS)


@inlined
def _is_near(box: Any, x: int, y: int, margin_cells: int) -> bool:
    """The map is a ring, so a cell far outside the box of known ones would show some other cell."""
    column, row = x >> FRACTION_BITS, y >> FRACTION_BITS
    return bool(max(box.west - column, column - box.east, box.south - row, row - box.north) <= margin_cells)


@inlined
def _look(grid: Grid, box: Any, obstacle: int, x: int, y: int, ahead_deg: int, scale: int) -> tuple[int, int, bool]:
    """Count the `LAYERS` in the pixel whose front left cell is at (x, y)."""
    unit_x, unit_y = UNIT_X[ahead_deg], UNIT_Y[ahead_deg]
    covered = walls = 0
    has_frontier = False
    for back in range(_PIXEL_CELLS[scale]):
        right = _COLUMNS[scale, back]
        cell_x, cell_y = x - back * unit_x + right * unit_y, y - back * unit_y - right * unit_x
        if _is_near(box, cell_x, cell_y, 1):
            at = (cell_y >> FRACTION_BITS) * grid.stride + (cell_x >> FRACTION_BITS)
            flags, around = cell(grid, at), 0
            for side in beside(grid, at):
                around |= cell(grid, side)
            covered += flags & VISITED != 0
            walls += flags & obstacle != 0
            has_frontier |= (flags & (VISITED | obstacle) == 0) & (around & VISITED != 0)
    return covered, walls, has_frontier


@per_drone
def write_ego_maps(
    out: NDArray[np.float32], params: Any, grid: Grid, box: Any, obstacle: int, x: int, y: int, ahead_deg: int
) -> None:
    """`obstacle` has the flags that make a cell one, and (x, y) is the drone's place in fixed-point cells."""
    side = params.side
    unit_x, unit_y = UNIT_X[ahead_deg], UNIT_Y[ahead_deg]
    for scale in range(params.scales):
        cells = _PIXEL_CELLS[scale]
        for row in range(side):
            for column in range(side):
                ahead_halves, left_halves = (side - 2 * row) * cells - 1, (side - 2 * column) * cells - 1
                corner_x = x + (ahead_halves * unit_x - left_halves * unit_y >> 1)
                corner_y = y + (ahead_halves * unit_y + left_halves * unit_x >> 1)
                covered, walls, has_frontier = 0, 0, False
                if _is_near(box, corner_x, corner_y, 2 * cells):
                    covered, walls, has_frontier = _look(grid, box, obstacle, corner_x, corner_y, ahead_deg, scale)
                pixel = (scale * _LAYER_COUNT * side + row) * side + column
                out[pixel] = covered / cells
                out[pixel + side**2] = walls / cells
                out[pixel + 2 * side**2] = has_frontier
