"""The map as seen along each course, counted from the present one, from where the body would come to rest."""

import math

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.grid import ONE_CELL, UNIT_X, UNIT_Y, VISITED, Grid, beside, cell
from coverdrone.core.jit import inlined, per_drone
from coverdrone.core.plane import address_at, index_of
from coverdrone.core.units import CELL_M
from coverdrone.onboard.flight.memory import WALL, is_open, is_passable
from coverdrone.onboard.flight.settings import COURSE_FEATURES, COURSES
from coverdrone.onboard.flight.state import EXPLORING, FlightState, map_of

NEAR_NEW, NEAR_EDGES, NEAR_RIM, FAR_NEW, LENGTH, DISTANT_NEW = range(len(COURSE_FEATURES))
_MOTION = len(COURSE_FEATURES) * COURSES
_LEAST_NEW = 0.3
_NEAR_CELLS, _FAR_CELLS, _DISTANT_CELLS, _RIM_CELLS = 3, 8, 30, 2


def sums_side(footprint_cells: int) -> int:
    return 2 * (_FAR_CELLS + footprint_cells + 2) + 1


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
                    total += (cell(grid, side) & (VISITED | WALL) != 0) << 16
            sums[row, column] = total


@inlined
def _disc(sums: NDArray[np.int32], column: int, row: int, radius: int) -> tuple[int, int]:
    total = 0
    for up in range(-radius, radius + 1):
        half = int(math.sqrt(radius**2 - up**2))
        total += sums[row + up, column + half] - sums[row + up, column - half - 1]
    return total & 0xFFFF, total >> 16


@per_drone
def observe(state: FlightState, i: int) -> None:
    """Fill in drone `i`'s observation, and allow the courses that have room and something to cover."""
    drone, params, grid, out, sums = (
        state.drones[i],
        state.params[0],
        map_of(state, i),
        state.observations[i],
        state.sums[i],
    )
    x_m, y_m, radius = drone.stop_x_m, drone.stop_y_m, params.footprint_cells
    west, south = index_of(x_m, CELL_M) - len(sums) // 2, index_of(y_m, CELL_M) - len(sums) // 2
    _sum_rows(grid, address_at(grid, x_m, y_m), sums)
    free_to_choose = drone.phase == EXPLORING and drone.idle_ticks < params.patience_ticks
    for turns in range(COURSES):
        east, north = course_direction(drone.course + turns)
        east_m, north_m, room, distant = east * CELL_M, north * CELL_M, 1, 0
        while room < _FAR_CELLS and is_passable(
            cell(grid, address_at(grid, x_m + (room + 1) * east_m, y_m + (room + 1) * north_m))
        ):
            room += 1
        for step in range(2, _DISTANT_CELLS):
            flags = cell(grid, address_at(grid, x_m + step * east_m, y_m + step * north_m))
            if flags & WALL:
                break
            distant += not flags & VISITED
        near = min(room, _NEAR_CELLS)
        column, row = index_of(x_m + near * east_m, CELL_M) - west, index_of(y_m + near * north_m, CELL_M) - south
        new_cells, edges = _disc(sums, column, row, radius)
        out[NEAR_NEW * COURSES + turns], out[NEAR_EDGES * COURSES + turns] = (
            new_cells / (0.6 * radius**2),
            edges / (4 * radius),
        )
        out[NEAR_RIM * COURSES + turns] = (_disc(sums, column, row, radius + _RIM_CELLS)[0] - new_cells) / (6 * radius)
        column, row = index_of(x_m + room * east_m, CELL_M) - west, index_of(y_m + room * north_m, CELL_M) - south
        out[FAR_NEW * COURSES + turns] = _disc(sums, column, row, radius)[0] / (2 * radius**2)
        out[LENGTH * COURSES + turns], out[DISTANT_NEW * COURSES + turns] = room / _FAR_CELLS, distant / 20
        state.masks[i, turns] = free_to_choose and room > 1 and out[NEAR_NEW * COURSES + turns] > _LEAST_NEW
    east, north = course_direction(drone.course)
    out[_MOTION] = (drone.x_mps * east + drone.y_mps * north) / params.speed_mps
    out[_MOTION + 1] = (drone.y_mps * east - drone.x_mps * north) / params.speed_mps
    out[_MOTION + 2], out[_MOTION + 3] = min(drone.idle_ticks / 10, 2.0), drone.recent_pace / radius
    out[_MOTION + 4], out[_MOTION + 5] = drone.path_cells > 0, min(drone.path_cells / 30, 2.0)
