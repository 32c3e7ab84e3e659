"""Cells and unit moves: the geometry that the world and the drone's own map share.

Positions are fixed-point numbers of cells, so a shift by whole cells changes no result.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.jit import inlined

FRACTION_BITS = 32
ONE_CELL = 1 << FRACTION_BITS

BLOCKED = 128
VISITED = 64

# Indexed by whole degrees, twice round so that a heading plus a bearing needs no remainder.
_ANGLES = np.radians(np.arange(720))
UNIT_X = np.round(np.cos(_ANGLES) * ONE_CELL).astype(np.int64)
UNIT_Y = np.round(np.sin(_ANGLES) * ONE_CELL).astype(np.int64)


class Grid(NamedTuple):
    """Rows of cells laid end to end in a ring, whose length is a power of two. No address is out of bounds."""

    cells: NDArray[np.uint8]
    stride: int


@inlined
def address(grid: Grid, x: int, y: int) -> int:
    """Neighbouring cells are 1 and `stride` apart."""
    return (y >> FRACTION_BITS) * grid.stride + (x >> FRACTION_BITS)


@inlined
def slot(grid: Grid, at: int) -> Any:
    # Unsigned, so that Numba does not test it for being negative.
    return np.uint64(at & (len(grid.cells) - 1))


@inlined
def cell(grid: Grid, at: int) -> int:
    return np.int64(grid.cells[slot(grid, at)])  # type: ignore[return-value]


@inlined
def mark(grid: Grid, at: int, on: int, off: int) -> None:
    grid.cells[slot(grid, at)] = (cell(grid, at) | on) & ~off


@inlined
def beside(grid: Grid, at: int) -> tuple[int, int, int, int]:
    return at + 1, at + grid.stride, at - 1, at - grid.stride


@inlined
def is_refused(grid: Grid, x: int, y: int, direction_deg: int) -> bool:
    """Whether a unit move would land in a blocked cell, or squeeze between two that meet at a corner."""
    to_x, to_y = x + UNIT_X[np.uint64(direction_deg)], y + UNIT_Y[np.uint64(direction_deg)]
    sides = cell(grid, address(grid, to_x, y)) & cell(grid, address(grid, x, to_y))
    return (cell(grid, address(grid, to_x, to_y)) | sides) & BLOCKED != 0
