"""Cells, unit moves and rays: the geometry that the world and the drone's own map share.

Positions are fixed-point numbers of cells, so a shift by whole cells changes no result.
"""

import math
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
    to_x, to_y = x + UNIT_X[direction_deg], y + UNIT_Y[direction_deg]
    sides = cell(grid, address(grid, to_x, y)) & cell(grid, address(grid, x, to_y))
    return (cell(grid, address(grid, to_x, to_y)) | sides) & BLOCKED != 0


@inlined
def _crossings(position: int, direction: float) -> tuple[int, int]:
    """How far along a ray its first cell face on one axis lies, and how far apart the others are."""
    spacing = 1 / max(math.fabs(direction), 1e-9)
    inside = position & (ONE_CELL - 1)
    return int(spacing * (inside if direction < 0 else ONE_CELL - inside)), int(spacing * ONE_CELL)


@inlined
def trace_ray(
    grid: Grid, x: int, y: int, dx: float, dy: float, reach: int, on: int, off: int
) -> tuple[int, int, int, int]:
    """Follow a ray to the first cell that is blocked or begins past `reach`, marking the cells before it.

    Returns that cell's address, the step that entered it, and the distances at which the ray enters and leaves.
    """
    next_x, spacing_x = _crossings(x, dx)
    next_y, spacing_y = _crossings(y, dy)
    step_x, step_y = -1 if dx < 0 else 1, -grid.stride if dy < 0 else grid.stride
    at = address(grid, x, y)
    while True:
        # Masks in place of a branch, which the processor could not predict.
        along_x = (next_x - next_y) >> 63
        entry = min(next_x, next_y)
        step = step_y + ((step_x - step_y) & along_x)
        next_x += spacing_x & along_x
        next_y += spacing_y & ~along_x
        at += step
        if entry > reach or cell(grid, at) & BLOCKED:
            return at, step, entry, min(next_x, next_y)
        mark(grid, at, on, off)
