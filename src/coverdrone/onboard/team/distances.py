"""Distances over a whole building, on *blocks* of 3×3 cells.

The band of cells that a wall puts out of the body's reach is wider than two blocks' edges, so blocks that each hold a
passable cell are never on two sides of a wall.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.grid import VISITED, Grid, cell
from coverdrone.core.jit import per_drone
from coverdrone.core.units import CELL_M
from coverdrone.onboard.flight.mapping import TIGHT, TRAIL, is_passable
from coverdrone.onboard.flight.routes import BLOCK_CELLS, DIAGONAL_COST, STEP_COST, pop, push
from coverdrone.onboard.flight.terrain import AROUND, appeal

SHUT, UNPROVEN, PROVEN = range(3)
"""A block has no room for the body; or has some by the map; or has a trail, or plenty of room that has been covered."""
SHUT_TOLL = 500
"""The map may have drawn a door shut, so even that is crossed where there is no other way."""
BLOCK_M = BLOCK_CELLS * CELL_M
_INDEX_BITS = 26


@per_drone
def read_blocks(
    grid: Grid, terrain: Any, west: int, south: int, kinds: NDArray[np.uint8], appeals: NDArray[np.float32]
) -> None:
    """From the cell at that column and row: each block's kind, and its appeal as a goal."""
    for row in range(kinds.shape[0]):
        for column in range(kinds.shape[1]):
            corner = (south + BLOCK_CELLS * row) * grid.stride + west + BLOCK_CELLS * column
            kind, uncovered = SHUT, 0
            for up in range(BLOCK_CELLS):
                for at in range(corner + up * grid.stride, corner + up * grid.stride + BLOCK_CELLS):
                    flags = cell(grid, at)
                    if is_passable(flags) or flags & TRAIL:
                        kind = max(kind, PROVEN if flags & TRAIL or flags & (VISITED | TIGHT) == VISITED else UNPROVEN)
                        uncovered = uncovered if flags & (VISITED | TRAIL) else at
            kinds[row, column] = kind
            appeals[row, column] = appeal(grid, uncovered, terrain) if uncovered else 0.0


@per_drone
def extend_ways(
    tolls: NDArray[np.int32],
    costs: NDArray[np.int64],
    lengths_m: NDArray[np.float32],
    heap: NDArray[np.int64],
    queued: int,
    most_blocks: int,
) -> int:
    """Go on with Dijkstra's search for the length of the cheapest way to each block. Returns how many are then queued.

    An entry of the heap is a block's cost above its flat index. `costs` start high, and the rim's tolls are 0.
    """
    columns = tolls.shape[1]
    while queued and most_blocks:
        most_blocks -= 1
        queued -= 1
        entry = pop(heap, queued)
        row, column = divmod(entry & ((1 << _INDEX_BITS) - 1), columns)
        if entry >> _INDEX_BITS > costs[row, column]:
            continue
        for across, up in AROUND:
            step = DIAGONAL_COST if across * up else STEP_COST
            toll = tolls[row + up, column + across]
            if toll and min(tolls[row + up, column], tolls[row, column + across]) == SHUT_TOLL:
                toll = SHUT_TOLL  # between two corners
            cost = costs[row, column] + step * toll
            if toll and cost < costs[row + up, column + across] and queued < len(heap):
                costs[row + up, column + across] = cost
                lengths_m[row + up, column + across] = lengths_m[row, column] + step * (BLOCK_M / STEP_COST)
                push(heap, queued, cost << _INDEX_BITS | (row + up) * columns + column + across)
                queued += 1
    return queued
