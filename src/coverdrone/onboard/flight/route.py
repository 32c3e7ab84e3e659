"""Routes over the map, by Dijkstra's search: to the open floor most worth the trip, or home."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.grid import BLOCKED, VISITED, Grid, cell, slot
from coverdrone.core.jit import inlined, per_drone
from coverdrone.core.plane import address_at, centre_of, index_of, length
from coverdrone.core.units import CELL_M
from coverdrone.onboard.flight.memory import FORBIDDEN, FREE, TIGHT, TRAIL, WALL, is_open, is_passable
from coverdrone.onboard.flight.state import FlightState, map_of
from coverdrone.onboard.keeper import wipe

PATH_CELLS = 4096
_MOST_CELLS = 150_000  # searched in one go, which bounds the time of a tick
_STEP_COST, _DIAGONAL_COST = 5, 7
_TIGHT_TOLL, _TRAIL_TOLL, _SQUEEZE_TOLL, _WALL_TOLL = 3, 8, 20, 60
_HOPELESS_SHARE = 0.75  # of the body's radius
_LEAST_OPEN = 0.36
_NEAR_ENOUGH_M = 1.4  # added to every trip, so that the nearest scrap does not always win
_TOP = np.iinfo(np.uint16).max
_AROUND = ((1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, 1), (-1, -1), (1, -1))
_OFFSET = 1 << 14  # a queue entry is its cost, then its row and column from the start, plus this


@inlined
def _push(heap: NDArray[np.int64], size: int, entry: int) -> None:
    while size and heap[(size - 1) >> 1] > entry:
        heap[size], size = heap[(size - 1) >> 1], (size - 1) >> 1
    heap[size] = entry


@inlined
def _pop(heap: NDArray[np.int64], size: int) -> int:
    """`size` is what will be left."""
    top, last, hole = heap[0], heap[size], 0
    while 2 * hole + 1 < size:
        child = 2 * hole + 1 + (2 * hole + 2 < size and heap[2 * hole + 2] < heap[2 * hole + 1])
        if heap[child] >= last:
            break
        heap[hole], hole = heap[child], child
    heap[hole] = last
    return int(top)


@inlined
def _toll(flags: int, near_start: bool, daring: bool) -> int:
    """What a step into a cell costs, in ordinary steps, or 0 if it cannot be taken."""
    if is_passable(flags):
        return _TIGHT_TOLL if flags & TIGHT else 1
    if flags & FORBIDDEN:
        return 0
    if flags & TRAIL or (near_start and not flags & WALL):
        return _TRAIL_TOLL
    # Cones make walls look thick, so a gap that seems too narrow may be a door. The shield will judge it.
    return _SQUEEZE_TOLL if flags & FREE else _WALL_TOLL if daring and flags & WALL else 0


@inlined
def _is_hopeless(grid: Grid, at: int, radius_cells: float) -> bool:
    """Whether a wall is so near that not even a squeeze could get the body here."""
    for up in range(-int(radius_cells), int(radius_cells) + 1):
        for across in range(-int(radius_cells), int(radius_cells) + 1):
            if up**2 + across**2 <= radius_cells**2 and cell(grid, at + up * grid.stride + across) & WALL:
                return True
    return False


@inlined
def _beckons(flags: int) -> bool:
    """Open, or unseen and clear of any known wall."""
    return is_open(flags) or not flags & (FREE | BLOCKED | VISITED)


@inlined
def appeal(grid: Grid, at: int, inner: int) -> float:
    """How much open floor lies within `inner` cells of a place, from 0 to 1. Scraps count for nothing."""
    open_cells = cells = 0
    for up in range(-inner, inner + 1):
        for across in range(-inner, inner + 1):
            if up**2 + across**2 <= inner**2:
                open_cells, cells = open_cells + _beckons(cell(grid, at + up * grid.stride + across)), cells + 1
    if open_cells < _LEAST_OPEN * cells:
        return 0.0
    beyond = 0
    for across, up in _AROUND:
        beyond += _beckons(cell(grid, at + (up * grid.stride + across) * (inner + 2 + 2 * (across * up == 0))))
    return float(open_cells / cells * (2 + beyond) / (2 + len(_AROUND)))


@inlined
def _keep_path(state: FlightState, i: int, column: int, row: int, base: int) -> None:
    """Walk down the costs from the goal. Of a path too long to keep, the part nearest the drone stays."""
    grid, costs, count = map_of(state, i), state.costs[i], 0
    while True:
        state.paths[i, count % PATH_CELLS, 0], state.paths[i, count % PATH_CELLS, 1] = column, row
        count, at, best_across, best_up = count + 1, row * grid.stride + column, 0, 0
        lowest = _TOP + _DIAGONAL_COST
        for across, up in _AROUND:
            cost = costs[slot(grid, at + up * grid.stride + across)]
            total = cost + (_DIAGONAL_COST if across * up else _STEP_COST)
            if base < cost < costs[slot(grid, at)] and total < lowest:
                lowest, best_across, best_up = total, across, up
        if not (best_across or best_up):
            state.drones[i].path_cells = count
            return
        column, row = column + best_across, row + best_up


@per_drone
def plan_route(state: FlightState, i: int, home: bool) -> bool:
    """Returns whether there is anywhere to go."""
    drone, grid, costs, heap = state.drones[i], map_of(state, i), state.costs[i], state.queues[i]
    # Each search counts on from the last one's top, which saves wiping between them. `base` marks a dead end.
    if drone.cost_top > _TOP // 4:
        wipe(costs, grid, drone)
        drone.cost_top = 0
    base, start_column, start_row = drone.cost_top + 1, index_of(drone.x_m, CELL_M), index_of(drone.y_m, CELL_M)
    costs[slot(grid, start_row * grid.stride + start_column)] = drone.cost_top = base + 1
    heap[0], size = base + 1 << 32 | _OFFSET << 16 | _OFFSET, 1
    best, goal_column, goal_row = 0.0, 0, 0
    for _ in range(_MOST_CELLS):
        if not size:
            break
        size -= 1
        entry = _pop(heap, size)
        cost, north, east = entry >> 32, (entry >> 16 & 0xFFFF) - _OFFSET, (entry & 0xFFFF) - _OFFSET
        column, row = start_column + east, start_row + north
        at, nearness = row * grid.stride + column, 1 / ((cost - base) * CELL_M / _STEP_COST + _NEAR_ENOUGH_M)
        if cost > costs[slot(grid, at)]:
            continue
        if nearness <= best:
            break
        near_start = max(abs(east), abs(north)) < 2
        flags = cell(grid, at)
        hopeless = flags & (BLOCKED | TRAIL) == BLOCKED and _is_hopeless(
            grid, at, _HOPELESS_SHARE * state.params[0].radius_m / CELL_M
        )
        if hopeless and not (near_start or drone.daring):
            costs[slot(grid, at)] = base
            continue
        if home:
            worth = 1.0 * (length(centre_of(column) - drone.home_x_m, centre_of(row) - drone.home_y_m) < 2 * CELL_M)
        elif (column + row) & 1 or not (is_passable(flags) or (drone.daring and not hopeless)):
            worth = 0.0
        else:
            worth = appeal(grid, at, state.params[0].goal_cells)
        if worth * nearness > best:
            best, goal_column, goal_row = worth * nearness, column, row
        for across, up in _AROUND:
            side = at + up * grid.stride + across
            toll = _toll(cell(grid, side), near_start, drone.daring)
            total = cost + toll * (_DIAGONAL_COST if across * up else _STEP_COST)
            if toll and total < _TOP and size < len(heap) and not base <= costs[slot(grid, side)] <= total:
                costs[slot(grid, side)], drone.cost_top = total, max(drone.cost_top, total)
                _push(heap, size, total << 32 | (north + up + _OFFSET) << 16 | (east + across + _OFFSET))
                size += 1
    drone.path_cells = 0
    if best:
        _keep_path(state, i, goal_column, goal_row, base)
    return best > 0


@inlined
def path_cell(state: FlightState, i: int, ahead: int) -> tuple[int, int]:
    """The column and row so many cells on, or of the goal."""
    place = max(state.drones[i].path_cells - 1 - ahead, 0) % PATH_CELLS
    return int(state.paths[i, place, 0]), int(state.paths[i, place, 1])


@inlined
def is_path_spoiled(state: FlightState, i: int) -> bool:
    """Whether a wall has appeared on the next stretch, or the drone has strayed from it."""
    drone, grid = state.drones[i], map_of(state, i)
    for ahead in range(3, min(drone.path_cells, 12)):
        column, row = path_cell(state, i, ahead)
        if not _toll(cell(grid, row * grid.stride + column), False, drone.daring):
            return True
    column, row = path_cell(state, i, 0)
    return length(centre_of(column) - drone.x_m, centre_of(row) - drone.y_m) > 0.6


@inlined
def _is_roomy_line(grid: Grid, drone: Any, x_m: float, y_m: float) -> bool:
    steps = int(length(x_m - drone.stop_x_m, y_m - drone.stop_y_m) / CELL_M) + 1
    for step in range(1, steps + 1):
        share = step / steps
        at = address_at(
            grid, drone.stop_x_m + share * (x_m - drone.stop_x_m), drone.stop_y_m + share * (y_m - drone.stop_y_m)
        )
        if cell(grid, at) & (FREE | TIGHT | FORBIDDEN) != FREE:
            return False
    return True


@per_drone
def waypoint(state: FlightState, i: int) -> tuple[float, float]:
    """Drop the cells that have been passed, and aim as far along the rest as a straight line has room."""
    drone, grid, passed, nearest_m = state.drones[i], map_of(state, i), 0, 1e9
    for ahead in range(min(drone.path_cells, 8)):
        column, row = path_cell(state, i, ahead)
        distance_m = length(centre_of(column) - drone.stop_x_m, centre_of(row) - drone.stop_y_m)
        if distance_m < nearest_m:
            passed, nearest_m = ahead, distance_m
    drone.path_cells -= passed
    column, row = path_cell(state, i, 2)
    for ahead in range(12, 3, -2):
        far_column, far_row = path_cell(state, i, ahead)
        if _is_roomy_line(grid, drone, centre_of(far_column), centre_of(far_row)):
            return centre_of(far_column), centre_of(far_row)
    return centre_of(column), centre_of(row)
