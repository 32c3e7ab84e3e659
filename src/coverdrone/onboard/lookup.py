"""Look things up on the drones' own maps, for a user's parts. No point, however wild, reads outside a map."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.grid import FRACTION_BITS, ONE_CELL, UNIT_X, UNIT_Y, Grid, cell, is_refused
from coverdrone.core.jit import Records, inlined, per_drone
from coverdrone.core.numeric import Floats
from coverdrone.core.units import CELL_M

Ints = NDArray[np.int64]

_FARTHEST_CELLS = 1e9  # which still fits in fixed point


@inlined
def _fixed(cells: float) -> int:
    return int(cells * ONE_CELL + math.copysign(0.5, cells)) if abs(cells) < _FARTHEST_CELLS else 1 << 62


@inlined
def _direction(degrees: float) -> int:
    return (_fixed(degrees + 0.5) >> FRACTION_BITS) % 360


@inlined
def _flags(grid: Grid, box: Any, x: int, y: int) -> int:
    # The map is a ring, so a cell outside the known box would show some other cell.
    column, row = x >> FRACTION_BITS, y >> FRACTION_BITS
    is_known = (box.west - 1 <= column) & (column <= box.east + 1) & (box.south - 1 <= row) & (row <= box.north + 1)
    return int(cell(grid, row * grid.stride + column) * is_known)


@per_drone
def look_up_cells(
    maps: NDArray[Any],
    stride: int,
    boxes: Records,
    drones: Ints,
    poses: Floats,
    offsets: Floats,
    kinds: NDArray[np.int8],
    out: NDArray[np.int8],
) -> None:
    """`poses` is (3, drones): x_m, y_m and degrees. `offsets` is (2, drones or 1, points): cells ahead and left.

    `kinds` has the kind of cell for each value of its flags, and its length is a power of two.
    """
    for number in range(len(drones)):
        grid, box = Grid(maps[drones[number]], stride), boxes[drones[number]]
        x, y = _fixed(poses[0, number] / CELL_M), _fixed(poses[1, number] / CELL_M)
        direction_deg = _direction(poses[2, number])
        unit_x, unit_y = float(UNIT_X[direction_deg]), float(UNIT_Y[direction_deg])
        own = min(number, offsets.shape[1] - 1)
        for point in range(offsets.shape[2]):
            ahead, left = offsets[0, own, point], offsets[1, own, point]
            flags = 0
            if abs(ahead) + abs(left) < _FARTHEST_CELLS:
                east, north = int(ahead * unit_x - left * unit_y), int(ahead * unit_y + left * unit_x)
                flags = _flags(grid, box, x + east, y + north)
            out[number, point] = kinds[np.uint64(flags & len(kinds) - 1)]


@per_drone
def measure_room(
    maps: NDArray[Any], stride: int, drones: Ints, poses: Floats, bearings_deg: Floats, most_moves: int, out: Ints
) -> None:
    """How many unit moves the map would allow on each bearing."""
    for number in range(len(drones)):
        grid = Grid(maps[drones[number]], stride)
        for bearing in range(len(bearings_deg)):
            x, y = _fixed(poses[0, number] / CELL_M), _fixed(poses[1, number] / CELL_M)
            direction_deg = _direction(poses[2, number] + bearings_deg[bearing])
            moves = 0
            while moves < most_moves and not is_refused(grid, x, y, direction_deg):
                x, y = x + UNIT_X[direction_deg], y + UNIT_Y[direction_deg]
                moves += 1
            out[number, bearing] = moves
