"""Routes over the map: by Dijkstra's search to the open floor most worth the trip, or by A* to a given place.

A step costs its length times the cell's toll (see `terrain`). A goal is worth its appeal over the cost of the trip, and
no appeal is above 1, so the search ends once even that could not beat the best so far.

A search may take several ticks, so that no one tick takes long in a building of any size.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.grid import Grid, cell, slot
from coverdrone.core.jit import inlined, per_drone
from coverdrone.core.plane import index_of, length
from coverdrone.core.units import CELL_M
from coverdrone.onboard.flight.mapping import walls_too_near
from coverdrone.onboard.flight.records import one_row
from coverdrone.onboard.flight.terrain import AROUND, appeal, belief_in, is_dead_end, may_be_goal, toll
from coverdrone.onboard.keeper import RIM_CELLS

PATH_CELLS = 4096
HEAP_ENTRIES = 8192
BLOCK_CELLS = 3  # the side of the squares by which a job steers a drone
SHUNNED = 255
CELLS_A_TICK = 8_000  # a few milliseconds
_CROWDING_TOLL = 3  # steps, for each cell of wall that is too near, so that a squeeze takes the middle of its gap
STEP_COST, DIAGONAL_COST = 5, 7  # whole numbers in about the ratio of 1 to √2
_NEAR_ENOUGH_M = 1.0  # added to every trip, so that the nearest scrap does not always win
_OFFSET = 1 << 14  # a queue entry is its priority, then its row and column from the start, plus this

ROUTE = one_row(
    path_cells=0,  # they are in the `path`, goal first
    length_m=0.0,  # when it was found
    is_searching=False,
    cells_left=0,  # that this tick may still search
    has_destination=False,
    daring=0,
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
    terrain: Any  # its parameters
    grid: Grid
    box: Any  # round the known cells
    crowding: NDArray[np.uint16]  # laid out as the grid
    costs: NDArray[np.int32]  # the same
    shunning: Grid  # of blocks: the share of `SHUNNED` that a goal loses there. A lone drone has one block, of 0
    heap: NDArray[np.int64]
    path: NDArray[np.int32]  # (cells, 2): column and row


@inlined
def push(heap: NDArray[np.int64], size: int, entry: int) -> None:
    while size and heap[np.uint64((size - 1) >> 1)] > entry:
        heap[np.uint64(size)] = heap[np.uint64((size - 1) >> 1)]
        size = (size - 1) >> 1
    heap[np.uint64(size)] = entry


@inlined
def pop(heap: NDArray[np.int64], size: int) -> int:
    """`size` is what will be left. The hole sinks with no branch to mispredict, and the last entry fills it."""
    top, last, hole = heap[0], heap[size], 0
    while 2 * hole + 1 < size:
        child = 2 * hole + 1
        child += heap[np.uint64(child + 1)] < heap[np.uint64(child)]
        heap[np.uint64(hole)] = heap[np.uint64(child)]
        hole = child
    push(heap, hole, last)
    return int(top)


@inlined
def _heuristic(route: Any, column: int, row: int) -> int:
    """The least that the rest of the way to a destination can cost."""
    across, up = abs(route.goal_column - column), abs(route.goal_row - row)
    return int(route.has_destination * (STEP_COST * max(across, up) + (DIAGONAL_COST - STEP_COST) * min(across, up)))


@inlined
def _enqueue(router: Router, column: int, row: int, cost: int) -> None:
    route = router.route
    router.costs[slot(router.grid, row * router.grid.stride + column)], route.top = cost, max(route.top, cost)
    place = (row - route.start_row + _OFFSET) << 16 | (column - route.start_column + _OFFSET)
    push(router.heap, route.queued, (cost + _heuristic(route, column, row)) << 32 | place)
    route.queued += 1


@per_drone
def search_for_floor(router: Router, x_m: float, y_m: float, least_appeal: float, daring: int) -> None:
    """Begin a search from this point. `advance_search` carries it out."""
    route = router.route
    route.path_cells = route.queued = 0
    route.is_searching, route.has_destination = True, False
    route.daring, route.least_appeal = daring, least_appeal
    route.start_column, route.start_row = index_of(x_m, CELL_M), index_of(y_m, CELL_M)
    route.best, route.base = 0.0, route.top + 1
    _enqueue(router, route.start_column, route.start_row, route.base + 1)


@inlined
def search_for_place(router: Router, x_m: float, y_m: float, to_x_m: float, to_y_m: float, daring: int) -> None:
    search_for_floor(router, x_m, y_m, 0.0, daring)
    router.route.has_destination = True
    router.route.goal_column, router.route.goal_row = index_of(to_x_m, CELL_M), index_of(to_y_m, CELL_M)


@inlined
def _keep_path(router: Router) -> None:
    """Walk down the costs from the goal. Of a path too long to keep, the part nearest the drone stays."""
    route, grid, costs = router.route, router.grid, router.costs
    column, row = route.goal_column, route.goal_row
    route.length_m = 0.0
    while True:
        router.path[route.path_cells % PATH_CELLS, 0], router.path[route.path_cells % PATH_CELLS, 1] = column, row
        route.path_cells += 1
        at, best_across, best_up, lowest = row * grid.stride + column, 0, 0, 1 << 40
        for across, up in AROUND:
            cost = costs[slot(grid, at + up * grid.stride + across)]
            total = cost + (DIAGONAL_COST if across * up else STEP_COST)
            if route.base < cost < costs[slot(grid, at)] and total < lowest:
                lowest, best_across, best_up = total, across, up
        if not (best_across or best_up):
            return
        column, row = column + best_across, row + best_up
        route.length_m += length(best_across * CELL_M, best_up * CELL_M)


@inlined
def _expand(router: Router, entry: int) -> bool:
    """Take one cell off the queue. Returns whether the search need go no further."""
    route, grid, costs = router.route, router.grid, router.costs
    north, east = (entry >> 16 & 0xFFFF) - _OFFSET, (entry & 0xFFFF) - _OFFSET
    column, row = route.start_column + east, route.start_row + north
    at = row * grid.stride + column
    cost, flags, near_start = costs[slot(grid, at)], cell(grid, at), max(abs(east), abs(north)) < 2
    if entry >> 32 > cost + _heuristic(route, column, row):  # it has been reached more cheaply since
        return False
    nearness = 1 / ((cost - route.base) * CELL_M / STEP_COST + _NEAR_ENOUGH_M)
    if nearness <= route.best:
        return True
    box = router.box
    is_off_map = max(box.west - column, column - box.east, box.south - row, row - box.north) >= RIM_CELLS
    if is_off_map or (not near_start and is_dead_end(grid, at, router.terrain, route.daring)):
        costs[slot(grid, at)] = route.base
        return False
    if route.has_destination:
        if _heuristic(route, column, row) <= DIAGONAL_COST:
            route.best, route.goal_column, route.goal_row = nearness, column, row
            return True
    elif not (column + row) & 1 and may_be_goal(flags, route.daring):  # every other cell is enough
        found = appeal(grid, at, router.terrain)
        shunning = cell(router.shunning, row // BLOCK_CELLS * grid.stride + column // BLOCK_CELLS)
        worth = found * belief_in(flags, route.daring) * nearness * (1 - shunning / SHUNNED)
        if found >= route.least_appeal and worth > route.best:
            route.best, route.goal_column, route.goal_row = worth, column, row
    for across, up in AROUND:
        side = at + up * grid.stride + across
        step_cost = DIAGONAL_COST if across * up else STEP_COST
        if route.base <= costs[slot(grid, side)] <= cost + step_cost:  # no toll could make this way the cheaper
            continue
        steps = toll(cell(grid, side), near_start, route.daring)
        crowded = _CROWDING_TOLL * walls_too_near(grid, router.crowding, side)
        total = cost + (steps + crowded) * step_cost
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
        if _expand(router, pop(router.heap, route.queued)):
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
