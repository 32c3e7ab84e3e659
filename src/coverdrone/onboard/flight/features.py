"""What a pilot sees: the map along each course, counted from the present one, from the stopping point."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.drone import FlightDrone
from coverdrone.core.grid import ONE_CELL, UNIT_X, UNIT_Y, VISITED, Grid, address, beside, cell
from coverdrone.core.jit import Records, inlined, per_drone
from coverdrone.core.plane import half_width, index_of
from coverdrone.core.units import CELL_M
from coverdrone.onboard.flight.mapping import OBSTACLE, is_open, is_passable
from coverdrone.onboard.flight.records import one_row
from coverdrone.onboard.flight.settings import COURSE_FEATURES, COURSES, MOTION_FEATURES

NEAR_NEW, NEAR_EDGES, NEAR_RIM, FAR_NEW, LENGTH, DISTANT_NEW = range(len(COURSE_FEATURES))
"""For a footprint a little way along a course: its open cells, their sides that meet covered floor or a wall, and the
open cells just outside it. Then the open cells of one as far as there is room for, that room, and the uncovered cells
on the line up to a wall. Each is scaled to be about 1. Stored policies depend on these meanings."""
AHEAD_SPEED, SIDE_SPEED, IDLENESS, RECENT_PACE, HAS_ROUTE, ROUTE_LENGTH = range(MOTION_FEATURES)

_LEAST_NEW = 0.3  # of `NEAR_NEW`, for a course to be allowed
_NEAR_CELLS, _FAR_CELLS, _DISTANT_CELLS, _RIM_CELLS = 3, 8, 30, 2


class View(NamedTuple):
    """One drone's observation and mask, and scratch for making them."""

    observation: NDArray[np.float32]
    mask: NDArray[np.bool_]
    sums: NDArray[np.int32]


def feature_params(drone: FlightDrone, footprint_cells: int) -> Records:
    return one_row(footprint_cells=footprint_cells, speed_mps=float(drone.speed_mps))


def sums_side(footprint_cells: int) -> int:
    return 2 * (_FAR_CELLS + footprint_cells + _RIM_CELLS) + 1


@inlined
def course_direction(course: int) -> tuple[float, float]:
    return UNIT_X[course * (360 // COURSES)] / ONE_CELL, UNIT_Y[course * (360 // COURSES)] / ONE_CELL


@inlined
def _sum_rows(grid: Grid, middle: int, sums: NDArray[np.int32]) -> None:
    """Running totals along each row: open cells in the low half, and their closed sides in the high half."""
    half = len(sums) // 2
    for row in range(len(sums)):
        total = 0
        for column in range(len(sums)):
            at = middle + (row - half) * grid.stride + column - half
            if is_open(cell(grid, at)):
                total += 1
                for side in beside(grid, at):
                    total += (cell(grid, side) & (VISITED | OBSTACLE) != 0) << 16
            sums[row, column] = total


@inlined
def _disc(sums: NDArray[np.int32], column: int, row: int, radius: int) -> tuple[int, int]:
    total = 0
    for up in range(-radius, radius + 1):
        half, totals = half_width(radius, up), sums[np.uint64(row + up)]
        total += totals[np.uint64(column + half)] - totals[np.uint64(column - half - 1)]
    return total & 0xFFFF, total >> 16


@inlined
def _flags_along(grid: Grid, x: int, y: int, course: int, cells: int) -> int:
    """From a fixed-point position."""
    course_deg = np.uint64(course * (360 // COURSES))
    return cell(grid, address(grid, x + cells * UNIT_X[course_deg], y + cells * UNIT_Y[course_deg]))


@per_drone
def observe_courses(view: View, params: Any, grid: Grid, place: Any, course: int, may_choose: bool) -> None:
    """Fill in the features of each course, and allow those that have room and something to cover."""
    out, sums, radius, x_m, y_m = view.observation, view.sums, params.footprint_cells, place.stop_x_m, place.stop_y_m
    west, south = index_of(x_m, CELL_M) - len(sums) // 2, index_of(y_m, CELL_M) - len(sums) // 2
    x, y = index_of(x_m, CELL_M / ONE_CELL), index_of(y_m, CELL_M / ONE_CELL)
    _sum_rows(grid, address(grid, x, y), sums)
    for turns in range(COURSES):
        east, north = course_direction(course + turns)
        room, distant = 1, 0
        while room < _FAR_CELLS and is_passable(_flags_along(grid, x, y, course + turns, room + 1)):
            room += 1
        for step in range(2, _DISTANT_CELLS):
            flags = _flags_along(grid, x, y, course + turns, step)
            if flags & OBSTACLE:
                break
            distant += not flags & VISITED
        near_m, far_m = min(room, _NEAR_CELLS) * CELL_M, room * CELL_M
        column, row = index_of(x_m + near_m * east, CELL_M) - west, index_of(y_m + near_m * north, CELL_M) - south
        new_cells, edges = _disc(sums, column, row, radius)
        out[NEAR_NEW * COURSES + turns] = new_cells / (0.6 * radius**2)
        out[NEAR_EDGES * COURSES + turns] = edges / (4 * radius)
        out[NEAR_RIM * COURSES + turns] = (_disc(sums, column, row, radius + _RIM_CELLS)[0] - new_cells) / (6 * radius)
        column, row = index_of(x_m + far_m * east, CELL_M) - west, index_of(y_m + far_m * north, CELL_M) - south
        out[FAR_NEW * COURSES + turns] = _disc(sums, column, row, radius)[0] / (2 * radius**2)
        out[LENGTH * COURSES + turns] = room / _FAR_CELLS
        out[DISTANT_NEW * COURSES + turns] = distant / 20
        view.mask[turns] = may_choose and room > 1 and out[NEAR_NEW * COURSES + turns] > _LEAST_NEW


@inlined
def observe_motion(view: View, params: Any, place: Any, course: int, mission: Any, path_cells: int) -> None:
    out, (east, north) = view.observation[len(COURSE_FEATURES) * COURSES :], course_direction(course)
    out[AHEAD_SPEED] = (place.x_mps * east + place.y_mps * north) / params.speed_mps
    out[SIDE_SPEED] = (place.y_mps * east - place.x_mps * north) / params.speed_mps
    out[IDLENESS] = min(mission.idle_ticks / 10, 2.0)
    out[RECENT_PACE] = mission.recent_pace / params.footprint_cells
    out[HAS_ROUTE] = path_cells > 0
    out[ROUTE_LENGTH] = min(path_cells / 30, 2.0)
