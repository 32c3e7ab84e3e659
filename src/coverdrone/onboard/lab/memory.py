"""The drone's own map: where it has been, and what its ranges and refused moves have shown.

It takes each range at its word, until one says what no exact range could. From then on `occupancy` weighs them.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.actions import heading_in_motion, motion_of
from coverdrone.core.grid import (
    BLOCKED,
    FRACTION_BITS,
    ONE_CELL,
    UNIT_X,
    UNIT_Y,
    VISITED,
    Grid,
    address,
    cell,
    is_refused,
)
from coverdrone.core.jit import inlined, per_drone
from coverdrone.core.reading import HEADING_DEG, RANGES_M, SERVO_DEG, X_M, Y_M
from coverdrone.core.sensors import ray_of
from coverdrone.core.units import CELL_M
from coverdrone.onboard.keeper import widen
from coverdrone.onboard.lab.cells import CLOSED, SEEN, block, close, guess, is_square, reopen, see
from coverdrone.onboard.lab.occupancy import Votes, doubt, weigh_bump, weigh_range
from coverdrone.onboard.lab.state import DOUBTED, IGNORED, TRUSTED, LabState, map_of

_RECENT_TICKS = 30  # the time constants of the two paces: a few sweeps, and about a room
_LASTING_TICKS = 200
_SHORT_OF_THE_END_CELLS = 0.01  # a range that ends on a face has not seen the cell behind it
_HALF_BITS = FRACTION_BITS // 2  # dropped from each factor, so that a product of two lengths fits
_SLACK = ONE_CELL >> 13  # above the rounding of a range kept in single precision


@per_drone
def _learn_from_bump(grid: Grid, x: int, y: int, direction_deg: int) -> None:
    """A refused move met a wall, or a gap between two corners. What has been seen of those cells tells which."""
    to_x, to_y = x + UNIT_X[direction_deg], y + UNIT_Y[direction_deg]
    here, target = address(grid, x, y), address(grid, to_x, to_y)
    one_side, other_side = address(grid, to_x, y), address(grid, x, to_y)
    if (cell(grid, one_side) | cell(grid, other_side)) & SEEN:
        block(grid, target, target - here)
    elif cell(grid, target) & SEEN:
        block(grid, one_side, one_side - here)
        block(grid, other_side, other_side - here)
    else:
        guess(grid, target)


@inlined
def _clear(grid: Grid, at: int) -> None:
    if cell(grid, at) & BLOCKED:  # a sensor was wrong
        reopen(grid, at)
    see(grid, at)


@inlined
def _visit(grid: Grid, at: int, forget_visits: bool) -> bool:
    """Returns whether the cell is new."""
    if cell(grid, at) & VISITED:
        return False
    _clear(grid, at)
    if not forget_visits:
        close(grid, at, VISITED)
    return True


@inlined
def _widen(drone: Any, x: int, y: int) -> None:
    widen(drone, x >> FRACTION_BITS, y >> FRACTION_BITS)


@inlined
def _follow_action(grid: Grid, votes: Votes, drone: Any, params: Any, x: int, y: int) -> int:
    """Retrace the last action to where it ended, and count the new cells."""
    bearing_deg, most_moves = motion_of(drone.action, params.sweep_moves)
    direction_deg = heading_in_motion(drone.action, drone.heading_deg) + bearing_deg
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
    if surprised and drone.trust == DOUBTED:
        weigh_bump(grid, votes, x, y, direction_deg)
    elif surprised:
        _learn_from_bump(grid, x, y, direction_deg)
    drone.has_news |= surprised | (new_cells > 0) | (x != drone.x) | (y != drone.y)
    return new_cells


@inlined
def _follow_range(grid: Grid, drone: Any, ray: Any, range_m: float) -> bool:
    """Mark the cells along a ray as seen, a cell's length apart, and the one that stopped it as blocked.

    Returns whether the range could be exact: it passes no wall, and ends on a face of a cell not known to be free.
    """
    cells = min(range_m, ray.reach_m) * (1 / CELL_M)
    x, y = drone.x, drone.y
    unit_x, unit_y = ray.unit_x, ray.unit_y
    end_x, end_y = x + int(unit_x * cells), y + int(unit_y * cells)
    nudge_x, nudge_y = _SLACK if unit_x > 0 else -_SLACK, _SLACK if unit_y > 0 else -_SLACK
    _widen(drone, end_x + nudge_x, end_y + nudge_y)  # a range ends on a face, where rounding would choose the cell
    all_seen, any_flags = SEEN, 0
    cells_left = cells - _SHORT_OF_THE_END_CELLS
    while cells_left >= 1:  # a counted loop would be unrolled, and its remainder mispredicted
        x, y = x + unit_x, y + unit_y
        cells_left -= 1
        flags = see(grid, address(grid, x, y))
        all_seen &= flags
        any_flags |= flags
    drone.has_news |= not all_seen
    could_be_exact = not any_flags & BLOCKED
    if range_m <= ray.reach_m:
        at = address(grid, end_x + nudge_x, end_y + nudge_y)
        if not cell(grid, at) & CLOSED:
            # A range that ends on no face, or on a corner, does not say which cell is blocked.
            entered_by = at - address(grid, end_x - nudge_x, end_y - nudge_y)
            could_be_exact &= entered_by != 0
            if is_square(grid, entered_by):
                could_be_exact &= not cell(grid, at) & SEEN
                block(grid, at, entered_by)
                drone.has_news = True
    return could_be_exact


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
    new_cells = _follow_action(grid, state.votes[i], drone, state.params[0], x, y)
    followed_bits = drone.followed_bits * ((drone.ticks > 0) & (x == drone.x) & (y == drone.y))
    drone.x, drone.y, drone.heading_deg = x, y, int(reading[HEADING_DEG] + 0.5) % 360
    _widen(drone, x, y)
    drone.ticks += 1
    drone.tries_guesses &= not new_cells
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
            if drone.trust == DOUBTED:
                weigh_range(grid, state.votes[i], drone, ray, range_m)
            elif drone.trust == TRUSTED and not _follow_range(grid, drone, ray, range_m) and state.params[0].may_doubt:
                doubt(grid, state.votes[i], drone)
            followed_bits |= ray.bit
            followed_m[ray.slot] = range_m
    drone.followed_bits = followed_bits


@per_drone
def reveal(state: LabState, i: int, free: NDArray[np.bool_]) -> None:
    """Hand drone `i` the true plan, which only a known-map planner may have. It then has no use for ranges."""
    drone, grid = state.drones[i], map_of(state, i)
    drone.trust = IGNORED
    rows, columns = free.shape
    for row in range(-1, rows + 1):
        for column in range(-1, columns + 1):
            if 0 <= row < rows and 0 <= column < columns and free[row, column]:
                _clear(grid, row * grid.stride + column)
            else:
                block(grid, row * grid.stride + column, entered_by=0)
    _widen(drone, 0, 0)
    _widen(drone, columns * ONE_CELL, rows * ONE_CELL)
