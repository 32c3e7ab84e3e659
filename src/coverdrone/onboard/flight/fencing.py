"""The fence, drawn on the map as the drone nears it. Planning and the shield then treat it as a wall."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.grid import cell
from coverdrone.core.jit import inlined, per_drone
from coverdrone.core.plane import centre_of, index_of, length, rotated
from coverdrone.core.units import CELL_M
from coverdrone.core.zones import Fence
from coverdrone.onboard.flight.mapping import FENCE_DRAWN, FENCED, Chart, set_flags

_THICKNESS_M = 0.075  # over half a cell's diagonal, so that the thinnest polygon is drawn
_DRIFT_SIGMAS, _MOST_DRIFT_M = 2.0, 0.5  # the fence is thickened by the doubt in the pose
X_M, Y_M, NEXT_X_M, NEXT_Y_M, CLOSES = range(5)
"""A side of a polygon. The last side of each `CLOSES` it: with 1 if the drone belongs inside, and −1 if outside."""


def fence_sides(fence: Fence | None) -> NDArray[np.float64]:
    """A row for each side of each polygon."""
    polygons = [] if fence is None else [(fence.stay_in, 1), *((polygon, -1) for polygon in fence.keep_out)]
    tables = [np.zeros((0, CLOSES + 1))]
    for corners, belongs in polygons:
        if corners:
            closes = belongs * (np.arange(len(corners)) == len(corners) - 1)
            tables.append(np.column_stack([corners, np.roll(corners, -1, axis=0), closes]))
    return np.concatenate(tables)


@inlined
def room_m(sides: NDArray[np.float64], radius_m: float, x_m: float, y_m: float) -> float:
    """The distance from a point to the fence, or 0 if it is on the wrong side."""
    nearest_m2 = max(radius_m - length(x_m, y_m), 0.0) ** 2
    is_inside = False
    for number in range(len(sides)):
        east_m, north_m = x_m - sides[number, X_M], y_m - sides[number, Y_M]
        along_x_m, along_y_m = (
            sides[number, NEXT_X_M] - sides[number, X_M],
            sides[number, NEXT_Y_M] - sides[number, Y_M],
        )
        share = min(max((east_m * along_x_m + north_m * along_y_m) / (along_x_m**2 + along_y_m**2 + 1e-12), 0.0), 1.0)
        nearest_m2 = min(nearest_m2, (east_m - share * along_x_m) ** 2 + (north_m - share * along_y_m) ** 2)
        # The even-odd rule, along a ray to the east.
        if (y_m < sides[number, Y_M]) != (y_m < sides[number, NEXT_Y_M]):
            is_inside ^= east_m < north_m * along_x_m / along_y_m
        if sides[number, CLOSES]:
            if is_inside != (sides[number, CLOSES] > 0):
                return 0.0
            is_inside = False
    return math.sqrt(nearest_m2)


@per_drone
def draw_fence(chart: Chart, sides: NDArray[np.float64], radius_m: float, mission: Any, estimate: Any) -> None:
    """On the cells in sight that have not had it drawn. The fence's frame is that of the take-off."""
    grid, reach = chart.grid, chart.params.reach_cells
    middle_column, middle_row = index_of(estimate.x_m, CELL_M), index_of(estimate.y_m, CELL_M)
    thickness_m = _THICKNESS_M + min(_DRIFT_SIGMAS * estimate.position_sigma_m, _MOST_DRIFT_M)
    for row in range(middle_row - reach, middle_row + reach + 1):
        for column in range(middle_column - reach, middle_column + reach + 1):
            if not cell(grid, row * grid.stride + column) & FENCE_DRAWN:
                x_m, y_m = rotated(
                    centre_of(column) - mission.home_x_m, centre_of(row) - mission.home_y_m, -mission.home_heading_deg
                )
                is_fenced = room_m(sides, radius_m, x_m, y_m) < thickness_m
                set_flags(chart, row * grid.stride + column, FENCE_DRAWN | FENCED * is_fenced, 0)
