"""The drone's own map: where it has been, and what its ranges and refused moves have shown.

A cell is *closed* once it is visited or known to be blocked, and *open* until then.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.actions import motion_of
from coverdrone.core.grid import (
    BLOCKED,
    FRACTION_BITS,
    ONE_CELL,
    UNIT_X,
    UNIT_Y,
    VISITED,
    Grid,
    address,
    beside,
    cell,
    is_refused,
    mark,
    slot,
)
from coverdrone.core.jit import inlined, per_drone
from coverdrone.core.reading import HEADING_DEG, RANGES_M, SERVO_DEG, X_M, Y_M
from coverdrone.core.sensors import ray_of
from coverdrone.core.units import CELL_M
from coverdrone.onboard.keeper import RIM_CELLS, widen
from coverdrone.onboard.lab.state import LabState, map_of

SEEN = 32  # known to be free
GUESSED = 16  # unseen, and in line with a wall
PINCHED = 8  # beside two blocked cells that meet at a corner
CLOSED_SIDES = 7  # counts the closed and guessed cells beside this one
CLOSED = BLOCKED | VISITED
OBSTACLE = BLOCKED | GUESSED

_GUESS_CELLS = RIM_CELLS - 3  # how far a wall is guessed to run on: the guess and its neighbours must fit in the rim
_RECENT_TICKS = 30  # the time constants of the two paces: a few sweeps, and about a room
_LASTING_TICKS = 200
_SHORT_OF_THE_END_CELLS = 0.01  # a range that ends on a face has not seen the cell behind it
_HALF_BITS = FRACTION_BITS // 2  # dropped from each factor, so that a product of two lengths fits
_SLACK = ONE_CELL >> 13  # above the rounding of a range kept in single precision


@inlined
def close(grid: Grid, at: int, flag: int) -> None:
    mark(grid, at, flag, 0)
    for side in beside(grid, at):
        grid.cells[slot(grid, side)] += 1


@inlined
def reopen(grid: Grid, at: int) -> None:
    mark(grid, at, 0, CLOSED | GUESSED)
    for side in beside(grid, at):
        grid.cells[slot(grid, side)] -= 1


@inlined
def _see(grid: Grid, at: int) -> int:
    """Returns the flags that the cell had."""
    flags = cell(grid, at)
    if flags & GUESSED:
        reopen(grid, at)
    mark(grid, at, SEEN, 0)
    return flags


@inlined
def _guess(grid: Grid, at: int) -> None:
    if not cell(grid, at) & (CLOSED | GUESSED):
        close(grid, at, GUESSED)


@inlined
def _is_square(grid: Grid, step: int) -> bool:
    return abs(step) == 1 or abs(step) == grid.stride


@per_drone
def _block(grid: Grid, at: int, entered_by: int) -> None:
    """Note a wall, and guess that it runs on along the face that was met."""
    if cell(grid, at) & CLOSED:
        return
    if cell(grid, at) & GUESSED:
        reopen(grid, at)
    close(grid, at, BLOCKED)
    for up in (-grid.stride, grid.stride):
        for across in (-1, 1):
            if cell(grid, at + up + across) & BLOCKED:
                mark(grid, at + up, PINCHED, 0)
                mark(grid, at + across, PINCHED, 0)
    if _is_square(grid, entered_by):
        along = grid.stride + 1 - abs(entered_by)
        for step in (-along, along):
            for count in range(1, _GUESS_CELLS + 1):
                if cell(grid, at + count * step) & SEEN:
                    break
                _guess(grid, at + count * step)


@per_drone
def _learn_from_bump(grid: Grid, x: int, y: int, direction_deg: int) -> None:
    """A refused move met a wall, or a gap between two corners. What has been seen of those cells tells which."""
    to_x, to_y = x + UNIT_X[direction_deg], y + UNIT_Y[direction_deg]
    here, target = address(grid, x, y), address(grid, to_x, to_y)
    one_side, other_side = address(grid, to_x, y), address(grid, x, to_y)
    if (cell(grid, one_side) | cell(grid, other_side)) & SEEN:
        _block(grid, target, target - here)
    elif cell(grid, target) & SEEN:
        _block(grid, one_side, one_side - here)
        _block(grid, other_side, other_side - here)
    else:
        _guess(grid, target)


@inlined
def _visit(grid: Grid, at: int, forget_visits: bool) -> bool:
    """Returns whether the cell is new."""
    if cell(grid, at) & VISITED:
        return False
    if cell(grid, at) & BLOCKED:  # a sensor was wrong
        reopen(grid, at)
    _see(grid, at)
    if not forget_visits:
        close(grid, at, VISITED)
    return True


@inlined
def _widen(drone: Any, x: int, y: int) -> None:
    widen(drone, x >> FRACTION_BITS, y >> FRACTION_BITS)


@inlined
def _follow_action(grid: Grid, drone: Any, params: Any, x: int, y: int) -> int:
    """Retrace the last action to where it ended, and count the new cells."""
    bearing_deg, most_moves = motion_of(drone.action, params.sweep_moves)
    direction_deg = drone.heading_deg + bearing_deg
    unit_x, unit_y = UNIT_X[direction_deg], UNIT_Y[direction_deg]
    along = (x - drone.x >> _HALF_BITS) * (unit_x >> _HALF_BITS) + (y - drone.y >> _HALF_BITS) * (unit_y >> _HALF_BITS)
    moves = min(max(along + ONE_CELL // 2 >> FRACTION_BITS, 0), most_moves)
    new_cells = 0
    for move in range(1, moves):
        new_cells += _visit(grid, address(grid, drone.x + move * unit_x, drone.y + move * unit_y), params.forget_visits)
    new_cells += _visit(grid, address(grid, x, y), params.forget_visits)
    drone.visited_cells += new_cells
    drone.bumps += moves < most_moves
    surprised = (moves < most_moves) & (not is_refused(grid, x, y, direction_deg))
    if surprised:
        _learn_from_bump(grid, x, y, direction_deg)
    drone.has_news |= surprised | (new_cells > 0) | (x != drone.x) | (y != drone.y)
    return new_cells


@inlined
def _follow_range(grid: Grid, drone: Any, ray: Any, range_m: float) -> None:
    """Mark the cells along a ray as seen, a cell's length apart, and the one that stopped it as blocked."""
    cells = min(range_m, ray.reach_m) * (1 / CELL_M)
    x, y = drone.x, drone.y
    unit_x, unit_y = ray.unit_x, ray.unit_y
    end_x, end_y = x + int(unit_x * cells), y + int(unit_y * cells)
    _widen(drone, end_x, end_y)
    all_seen = SEEN
    cells_left = cells - _SHORT_OF_THE_END_CELLS
    while cells_left >= 1:  # a counted loop would be unrolled, and its remainder mispredicted
        x, y = x + unit_x, y + unit_y
        cells_left -= 1
        all_seen &= _see(grid, address(grid, x, y))
    drone.has_news |= not all_seen
    if range_m <= ray.reach_m:
        nudge_x, nudge_y = _SLACK if unit_x > 0 else -_SLACK, _SLACK if unit_y > 0 else -_SLACK
        at = address(grid, end_x + nudge_x, end_y + nudge_y)
        if not cell(grid, at) & CLOSED:
            # A range that ends on no face, or on a corner, does not say which cell is blocked.
            entered_by = at - address(grid, end_x - nudge_x, end_y - nudge_y)
            if _is_square(grid, entered_by):
                _block(grid, at, entered_by)
                drone.has_news = True


@inlined
def _to_cells(metres: float) -> int:
    return int(metres * (ONE_CELL / CELL_M) + math.copysign(0.5, metres))


@inlined
def remember(state: LabState, i: int) -> None:
    """Add drone `i`'s latest reading to its map."""
    drone, grid, reading = state.drones[i], map_of(state, i), state.readings[i]
    x, y = _to_cells(reading[X_M]), _to_cells(reading[Y_M])
    if drone.ticks == 0:
        drone.west = drone.east = x >> FRACTION_BITS
        drone.south = drone.north = y >> FRACTION_BITS
    new_cells = _follow_action(grid, drone, state.params[0], x, y)
    followed_bits = drone.followed_bits * ((drone.ticks > 0) & (x == drone.x) & (y == drone.y))
    drone.x, drone.y, drone.heading_deg = x, y, int(reading[HEADING_DEG] + 0.5) % 360
    _widen(drone, x, y)
    drone.ticks += 1
    drone.idle_ticks = 0 if new_cells else drone.idle_ticks + 1
    drone.recent_pace += (new_cells - drone.recent_pace) / _RECENT_TICKS
    drone.lasting_pace += (new_cells - drone.lasting_pace) / min(drone.ticks, _LASTING_TICKS)

    servo_known = 0 <= reading[SERVO_DEG] <= 180
    servo_deg = int(reading[SERVO_DEG] + 0.5) if servo_known else 0
    followed_m = state.followed_m[i]
    for sensor in range(state.rays.shape[1] - (not servo_known)):
        ray = ray_of(state.rays, sensor, drone.heading_deg, servo_deg)
        range_m = reading[RANGES_M + sensor]
        if range_m > 0 and not (followed_bits & ray.bit and followed_m[ray.slot] == range_m):
            _follow_range(grid, drone, ray, range_m)
            followed_bits |= ray.bit
            followed_m[ray.slot] = range_m
    drone.followed_bits = followed_bits


@per_drone
def reveal(state: LabState, i: int, free: NDArray[np.bool_]) -> None:
    """Hand drone `i` the true plan, which only a known-map planner may have."""
    drone, grid = state.drones[i], map_of(state, i)
    rows, columns = free.shape
    for row in range(-1, rows + 1):
        for column in range(-1, columns + 1):
            if 0 <= row < rows and 0 <= column < columns and free[row, column]:
                _see(grid, row * grid.stride + column)
            else:
                _block(grid, row * grid.stride + column, entered_by=0)
    _widen(drone, 0, 0)
    _widen(drone, columns * ONE_CELL, rows * ONE_CELL)
