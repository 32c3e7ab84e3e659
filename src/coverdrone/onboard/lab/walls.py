"""Predict the unseen: the patterns by which a network judges how likely a cell is to be a wall."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from coverdrone.core.grid import BLOCKED, Grid, cell
from coverdrone.core.jit import inlined, per_drone
from coverdrone.onboard.lab.cells import GUESSED, SEEN
from coverdrone.onboard.patterns import PATTERNS, PatternNetwork, Rows, untrained_network

_PRIOR_PROBS = np.array([0.04, 0.7])  # before training: of an unseen cell, and of one where a wall is guessed to run on

# An arm is the cells east, north, west or south of the one asked about. Its walls and its floor are each a row of bits.
_ARM_CELLS = 30
_FLOOR_BIT = 32
_WALL_BITS = (1 << _FLOOR_BIT) - 1
_FLAGS = np.arange(256)
_BITS = (_FLAGS & BLOCKED > 0) + ((_FLAGS & SEEN > 0) << _FLOOR_BIT)
_STATE = np.where(_FLAGS & BLOCKED, 2, _FLAGS & SEEN > 0)  # unseen, floor or wall
_STATES = 3

# Distances and counts fall into bins that widen as they go.
_BINS = 8
_DISTANCE_BIN = np.searchsorted([1, 2, 3, 5, 8, 14, _ARM_CELLS], np.arange(1, _ARM_CELLS + 2))
_COUNT_BIN = np.searchsorted([0, 1, 2, 4, 7, 12, 20], np.arange(2 * _ARM_CELLS + 1))
_ACROSS, _ALONG, _RUNNING_ON, _WALL_KINDS = range(4)  # how an arm's nearest wall lies

# The patterns are the four arms, the row and the column, and the diagonal neighbours one and two cells away.
_PATTERN_SIZES = [_BINS**2 * _WALL_KINDS] * 4 + [_BINS**2] * 2 + [_STATES**4] * 2
_FIRST_LINE, _FIRST_RING = 4, 6
_FIRST_ROWS = np.cumsum([0, *_PATTERN_SIZES])


def untrained_walls() -> PatternNetwork:
    return untrained_network(_FIRST_ROWS[-1], _PRIOR_PROBS)


@inlined
def _arm(grid: Grid, at: int, step: int, aside: int) -> tuple[int, int]:
    """Returns the pattern of its nearest floor and its nearest wall, and its counts of both, packed as `_BITS` are."""
    bits = counts = 0
    for distance in range(_ARM_CELLS, 0, -1):
        found = _BITS[np.uint64(cell(grid, at + distance * step))]
        bits = 2 * bits + found
        counts += found
    before_wall = trailing_zeros(bits | 1 << _ARM_CELLS)
    before_floor = trailing_zeros(bits >> _FLOOR_BIT | 1 << _ARM_CELLS)
    wall = at + (before_wall + 1) * step
    kind = _ACROSS
    if before_wall < _ARM_CELLS and (cell(grid, wall + aside) | cell(grid, wall - aside)) & SEEN:
        kind = _RUNNING_ON if cell(grid, wall + step) & BLOCKED else _ALONG
    return (_DISTANCE_BIN[before_floor] * _BINS + _DISTANCE_BIN[before_wall]) * _WALL_KINDS + kind, counts


@per_drone
def describe(grid: Grid, at: int, rows: Rows) -> None:
    """Write each pattern's row of the embeddings, and last whether the cell is guessed to be a wall."""
    for axis in range(2):
        step = grid.stride if axis else 1
        aside = grid.stride + 1 - step
        rows[2 * axis], ahead = _arm(grid, at, step, aside)
        rows[2 * axis + 1], behind = _arm(grid, at, -step, aside)
        counts = ahead + behind
        rows[_FIRST_LINE + axis] = _COUNT_BIN[counts & _WALL_BITS] * _BINS + _COUNT_BIN[counts >> _FLOOR_BIT]
    for ring in range(2):
        states = 0
        for corner in (grid.stride + 1, grid.stride - 1, -grid.stride - 1, -grid.stride + 1):
            states = states * _STATES + _STATE[np.uint64(cell(grid, at + (ring + 1) * corner))]
        rows[_FIRST_RING + ring] = states
    for pattern in range(PATTERNS):
        rows[pattern] += _FIRST_ROWS[pattern]
    rows[PATTERNS] = cell(grid, at) & GUESSED > 0
