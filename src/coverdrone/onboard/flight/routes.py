"""Routes over the map: by Dijkstra's search to the open floor most worth the trip, or by A* to a given place.

A search may take several ticks, so that no one tick takes long in a building of any size.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.drone import FlightDrone
from coverdrone.core.grid import BLOCKED, VISITED, Grid, cell, slot
from coverdrone.core.jit import Records, inlined, per_drone
from coverdrone.core.plane import index_of
from coverdrone.core.units import CELL_M
from coverdrone.onboard.flight.mapping import (
    BARRIER,
    FORBIDDEN,
    FREE,
    OBSTACLE,
    PIERCED,
    TIGHT,
    TRAIL,
    WALL,
    is_open,
    is_passable,
)
from coverdrone.onboard.flight.records import one_row

PATH_CELLS = 4096
HEAP_ENTRIES = 8192
CELLS_A_TICK = 20_000
_STEP_COST, _DIAGONAL_COST = 5, 7
_TIGHT_TOLL, _TRAIL_TOLL, _SQUEEZE_TOLL, _WALL_TOLL = 3, 8, 20, 60  # in ordinary steps
_HOPELESS_SHARE = 0.75  # of the body's radius: with a wall so near, not even a squeeze could get it there
_GLASS_GAP_CELLS = 2.3  # half of what may lie between two echoes from one pane
_UNPIERCED = 0.0
_LEAST_OPEN = 0.36  # the share of a goal's cells
_NEAR_ENOUGH_M = 1.4  # added to every trip, so that the nearest scrap does not always win
_AROUND = ((1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, 1), (-1, -1), (1, -1))
_OFFSET = 1 << 14  # a queue entry is its priority, then its row and column from the start, plus this

ROUTE = one_row(
    path_cells=0,  # they are in the `path`, goal first
    is_searching=False,
    cells_left=0,  # that this tick may still search
    has_destination=False,
    ignore_walls=False,
    least_appeal=0.0,
    start_column=0,
    start_row=0,
    goal_column=0,
    goal_row=0,
    best=0.0,  # the goal's appeal over the length of the trip
    queued=0,
    # Each search counts its costs on from the last one's top, which saves wiping them. `base` marks a dead end.
    base=0,
    top=0,
)


class Router(NamedTuple):
    """One drone's route, and what searching needs."""

    route: Any
    params: Any
    grid: Grid
    costs: NDArray[np.int32]  # laid out as the grid
    heap: NDArray[np.int64]
    path: NDArray[np.int32]  # (cells, 2): column and row


def route_params(drone: FlightDrone, footprint_cells: int) -> Records:
    return one_row(
        goal_cells=min(max(footprint_cells - 2, 1), 3),  # any wider could reach through a thin wall
        hopeless_cells=_HOPELESS_SHARE * drone.radius_m / CELL_M,
        near_enough_m=_NEAR_ENOUGH_M,
        unpierced=float(not any(not each.cone_deg and each.on_servo for each in drone.sensor_list)),
        least_open=_LEAST_OPEN,
    )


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
def toll(flags: int, near_start: bool, ignore_walls: bool) -> int:
    """What a step into a cell costs, in ordinary steps, or 0 if it cannot be taken."""
    if is_passable(flags):
        return _TIGHT_TOLL if flags & TIGHT else 1
    if flags & FORBIDDEN:
        return 0
    if flags & TRAIL or (near_start and not flags & WALL):
        return _TRAIL_TOLL
    # Cones make walls look thick, so a gap that seems too narrow may be a door. The shield will judge it.
    if flags & (FREE | BARRIER) == FREE or (ignore_walls and flags & (PIERCED | BARRIER) == PIERCED):
        return _SQUEEZE_TOLL
    return _WALL_TOLL if ignore_walls and flags & OBSTACLE == WALL else 0


@inlined
def _is_hopeless(grid: Grid, at: int, radius_cells: float, obstacles: int) -> bool:
    for up in range(-int(radius_cells), int(radius_cells) + 1):
        for across in range(-int(radius_cells), int(radius_cells) + 1):
            if up**2 + across**2 <= radius_cells**2 and cell(grid, at + up * grid.stride + across) & obstacles:
                return True
    return False


@inlined
def _is_promising(flags: int) -> bool:
    """Open, or unseen and clear of any known wall."""
    return is_open(flags) or not flags & (FREE | BLOCKED | VISITED)


@per_drone
def appeal(grid: Grid, at: int, params: Any) -> float:
    """How much open floor lies at a place and in a ring round it, from 0 to 1. Scraps count for nothing."""
    inner, open_cells, cells = params.goal_cells, 0, 0
    for up in range(-inner, inner + 1):
        for across in range(-inner, inner + 1):
            if up**2 + across**2 <= inner**2:
                open_cells, cells = open_cells + _is_promising(cell(grid, at + up * grid.stride + across)), cells + 1
    if open_cells < params.least_open * cells:
        return 0.0
    beyond = 0
    for across, up in _AROUND:
        beyond += _is_promising(cell(grid, at + (up * grid.stride + across) * (inner + 2 + 2 * (across * up == 0))))
    return float(open_cells / cells * (2 + beyond) / (2 + len(_AROUND)))


@inlined
def _heuristic(route: Any, column: int, row: int) -> int:
    """The least that the rest of the way to a destination can cost."""
    across, up = abs(route.goal_column - column), abs(route.goal_row - row)
    return int(route.has_destination * (_STEP_COST * max(across, up) + (_DIAGONAL_COST - _STEP_COST) * min(across, up)))


@inlined
def _enqueue(router: Router, column: int, row: int, cost: int) -> None:
    route = router.route
    router.costs[slot(router.grid, row * router.grid.stride + column)], route.top = cost, max(route.top, cost)
    place = (row - route.start_row + _OFFSET) << 16 | (column - route.start_column + _OFFSET)
    _push(router.heap, route.queued, (cost + _heuristic(route, column, row)) << 32 | place)
    route.queued += 1


@per_drone
def search_for_floor(router: Router, x_m: float, y_m: float, least_appeal: float, ignore_walls: bool) -> None:
    """Begin a search from this point. `advance_search` carries it out."""
    route = router.route
    route.path_cells = route.queued = 0
    route.is_searching, route.has_destination = True, False
    route.ignore_walls, route.least_appeal = ignore_walls, least_appeal
    route.start_column, route.start_row = index_of(x_m, CELL_M), index_of(y_m, CELL_M)
    route.best, route.base = 0.0, route.top + 1
    _enqueue(router, route.start_column, route.start_row, route.base + 1)


@inlined
def search_for_place(router: Router, x_m: float, y_m: float, to_x_m: float, to_y_m: float, ignore_walls: bool) -> None:
    search_for_floor(router, x_m, y_m, 0.0, ignore_walls)
    router.route.has_destination = True
    router.route.goal_column, router.route.goal_row = index_of(to_x_m, CELL_M), index_of(to_y_m, CELL_M)


@inlined
def _keep_path(router: Router) -> None:
    """Walk down the costs from the goal. Of a path too long to keep, the part nearest the drone stays."""
    route, grid, costs = router.route, router.grid, router.costs
    column, row = route.goal_column, route.goal_row
    while True:
        router.path[route.path_cells % PATH_CELLS, 0], router.path[route.path_cells % PATH_CELLS, 1] = column, row
        route.path_cells += 1
        at, best_across, best_up, lowest = row * grid.stride + column, 0, 0, 1 << 40
        for across, up in _AROUND:
            cost = costs[slot(grid, at + up * grid.stride + across)]
            total = cost + (_DIAGONAL_COST if across * up else _STEP_COST)
            if route.base < cost < costs[slot(grid, at)] and total < lowest:
                lowest, best_across, best_up = total, across, up
        if not (best_across or best_up):
            return
        column, row = column + best_across, row + best_up


@inlined
def _expand(router: Router, entry: int) -> bool:
    """Take one cell off the queue. Returns whether the search need go no further."""
    route, params, grid, costs = router.route, router.params, router.grid, router.costs
    north, east = (entry >> 16 & 0xFFFF) - _OFFSET, (entry & 0xFFFF) - _OFFSET
    column, row = route.start_column + east, route.start_row + north
    at = row * grid.stride + column
    cost, flags, near_start = costs[slot(grid, at)], cell(grid, at), max(abs(east), abs(north)) < 2
    if entry >> 32 > cost + _heuristic(route, column, row):  # it has been reached more cheaply since
        return False
    nearness = 1 / ((cost - route.base) * CELL_M / _STEP_COST + params.near_enough_m)
    if nearness <= route.best:
        return True
    hopeless = flags & (BLOCKED | TRAIL) == BLOCKED and _is_hopeless(grid, at, params.hopeless_cells, OBSTACLE)
    may_look = route.ignore_walls and not (hopeless and _is_hopeless(grid, at, _GLASS_GAP_CELLS, BARRIER))
    if hopeless and not (near_start or may_look):
        costs[slot(grid, at)] = route.base
        return False
    if route.has_destination:
        if _heuristic(route, column, row) <= _DIAGONAL_COST:
            route.best, route.goal_column, route.goal_row = nearness, column, row
            return True
    elif not (column + row) & 1 and (is_passable(flags) or (route.ignore_walls and not hopeless)):
        worth = appeal(grid, at, params) * (params.unpierced if route.ignore_walls and not flags & PIERCED else 1.0)
        if worth >= route.least_appeal and worth * nearness > route.best:
            route.best, route.goal_column, route.goal_row = worth * nearness, column, row
    for across, up in _AROUND:
        side = at + up * grid.stride + across
        steps = toll(cell(grid, side), near_start, route.ignore_walls)
        total = cost + steps * (_DIAGONAL_COST if across * up else _STEP_COST)
        if steps and route.queued < len(router.heap) and not route.base <= costs[slot(grid, side)] <= total:
            _enqueue(router, column + across, row + up, total)
    return False


@per_drone
def advance_search(router: Router) -> bool:
    """Returns whether it is over. Then `path_cells` is 0 if there is nowhere to go."""
    route = router.route
    while route.queued:
        if route.cells_left <= 0:
            return False
        route.cells_left -= 1
        route.queued -= 1
        if _expand(router, _pop(router.heap, route.queued)):
            break
    route.is_searching = False
    if route.best:
        _keep_path(router)
    return True


@inlined
def path_cell(router: Router, ahead: int) -> tuple[int, int]:
    """The column and row so many cells on, or of the goal."""
    place = max(router.route.path_cells - 1 - ahead, 0) % PATH_CELLS
    return int(router.path[place, 0]), int(router.path[place, 1])
