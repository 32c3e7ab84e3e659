"""The floor round a drone as bits, a row of cells to a word, so that laying a footprint is a few operations a row.

A *board* is 64 × 64 cells, each of which is `scale` × `scale` cells of the map, so that any drone's footprint is much
the same size on it. A *layer* is one bit for each of them, and a *stamp* is the cells under one footprint.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.bits import count_bits, matches
from coverdrone.core.grid import BLOCKED, Grid, cell
from coverdrone.core.jit import inlined, per_drone
from coverdrone.onboard.flight.mapping import OBSTACLE
from coverdrone.onboard.flight.terrain import is_promising, promising_in_run

Words = NDArray[np.int64]

SIDE = 64
OPEN, NEAR_WALLS, _WALLS = range(3)
"""The layers. Unseen floor counts as open."""
MOST_RADIUS_CELLS = 5.6
_HALF = 6  # of a stamp, whose outermost rows and columns are always empty
_STAMP_ROWS = 2 * _HALF + 1
MARGIN = _HALF + 2
"""A stamp's middle must be so far inside the board."""
_SUBCELLS = 4  # a footprint is drawn for so many places across a cell
_SIDEWAYS_CELLS = 2  # for each row, that a line of sight may go round a wall's end
_WINDOW = (1 << _STAMP_ROWS + 2) - 1  # a stamp's row, with a cell to each side


class Board(NamedTuple):
    layers: Words  # (layers, rows)
    sights: Words  # (rows, columns, a stamp of what no wall hides from that cell, then the filling that this is for)
    fillings: Words  # one number
    scale: int


class Bite(NamedTuple):
    """What a stamp takes from a layer, and what the rest gains by that."""

    cells: int
    outline_cells: float
    pieces: int  # less holes: Euler's characteristic


def build_board(radius_cells: float) -> Board:
    """For a footprint of so many cells of the map."""
    return Board(
        layers=np.zeros((_WALLS + 1, SIDE), np.int64),
        sights=np.zeros((SIDE, SIDE, _STAMP_ROWS + 1), np.int64),
        fillings=np.zeros(1, np.int64),
        scale=math.ceil(radius_cells / MOST_RADIUS_CELLS),
    )


def draw_discs(radius_cells: float) -> Words:
    """(a subcell's row, its column, a stamp's rows)."""
    cells = np.arange(-_HALF, _HALF + 1)
    apart = cells - ((np.arange(_SUBCELLS) + 0.5) / _SUBCELLS - 0.5)[:, None]
    distances = np.hypot(apart[:, None, :, None], apart[None, :, None, :])
    return np.asarray(((distances <= radius_cells) << (cells + _HALF)).sum(axis=-1))


@inlined
def _read_row(board: Board, grid: Grid, first: int, row: int) -> None:
    if board.scale == 1:  # as for the benchmark's drone
        board.layers[OPEN, row] = promising_in_run(grid, first, SIDE)
        board.layers[NEAR_WALLS, row] = matches(grid, first, SIDE, BLOCKED, BLOCKED)
        board.layers[_WALLS, row] = ~matches(grid, first, SIDE, OBSTACLE, 0)
        return
    open_floor = near_walls = walls = 0
    for column in range(SIDE):
        at = first + column * board.scale
        flags = crossed = cell(grid, at)
        for step in range(1, board.scale):  # a thin wall may run between two samples
            crossed |= cell(grid, at + step) | cell(grid, at + step * grid.stride)
        open_floor |= is_promising(flags) << column
        near_walls |= (flags & BLOCKED != 0) << column
        walls |= (crossed & OBSTACLE != 0) << column
    board.layers[OPEN, row] = open_floor
    board.layers[NEAR_WALLS, row] = near_walls
    board.layers[_WALLS, row] = walls


@per_drone
def fill(board: Board, grid: Grid, corner: int) -> None:
    """From the map. `corner` is the address of the board's own."""
    board.fillings[0] += 1
    for row in range(SIDE):
        _read_row(board, grid, corner + row * board.scale * grid.stride, row)


@inlined
def way_to_open_floor(board: Board) -> tuple[float, float]:
    """East and north: the first moment of the open floor about the middle, which is 1 long if one half is open."""
    east = north = 0.0
    for row in range(SIDE):
        for first in range(0, SIDE, 8):
            cells = count_bits(board.layers[OPEN, row] >> first & 0xFF)
            east += cells * (first + 4 - SIDE / 2)
            north += cells * (row + 0.5 - SIDE / 2)
    return east / (SIDE**3 / 8), north / (SIDE**3 / 8)


@inlined
def _spread(seeds: int, free: int, cells: int) -> int:
    """Along a row, through free cells."""
    for _ in range(cells):
        seeds = (seeds | seeds << 1 | seeds >> 1) & free
    return seeds


@per_drone
def _find_sight(walls: Words, column: int, row: int, sight: Words) -> None:
    """Near enough: its rows are filled outward from the middle one."""
    sight[_HALF] = _spread(1 << _HALF, ~(walls[row] >> column - _HALF), _HALF)
    for way in (-1, 1):
        for away in range(1, _HALF + 1):
            free = ~(walls[row + way * away] >> column - _HALF)
            sight[_HALF + way * away] = _spread(sight[_HALF + way * (away - 1)] & free, free, _SIDEWAYS_CELLS)


def blank_stamp() -> Words:
    return np.zeros(_STAMP_ROWS, np.int64)


@inlined
def lay_stamp(board: Board, discs: Words, x: float, y: float, stamp: Words) -> None:
    column, row = int(x), int(y)
    sight = board.sights[row, column]
    if sight[_STAMP_ROWS] != board.fillings[0]:
        sight[_STAMP_ROWS] = board.fillings[0]
        _find_sight(board.layers[_WALLS], column, row, sight)
    disc = discs[int((y - row) * _SUBCELLS), int((x - column) * _SUBCELLS)]
    for line in range(_STAMP_ROWS):
        stamp[line] = disc[line] & sight[line]


@inlined
def wipe_stamp(layer: Words, stamp: Words, column: int, row: int) -> None:
    for line in range(_STAMP_ROWS):
        layer[row - _HALF + line] &= ~(stamp[line] << column - _HALF)


@inlined
def count_under(layer: Words, other: Words, stamp: Words, column: int, row: int) -> int:
    """The cells of both layers."""
    cells = 0
    for line in range(1, _STAMP_ROWS - 1):
        cells += count_bits((layer[row - _HALF + line] & other[row - _HALF + line]) >> column - _HALF & stamp[line])
    return cells


@inlined
def _lost(after_and_before: int) -> int:
    """The bits that are set in a word's high half, and no longer in its low half."""
    return (after_and_before ^ after_and_before >> 32) & _WINDOW


@inlined
def try_stamp(layer: Words, stamp: Words, column: int, row: int) -> Bite:
    """It counts the cells, pairs and squares of four that would be lost, of which outline and pieces are sums."""
    shift = column - _HALF - 1
    cells = straight_pairs = diagonal_pairs = squares = 0
    below = layer[row - _HALF] >> shift & _WINDOW
    below |= below << 32
    for line in range(1, _STAMP_ROWS):
        before = layer[row - _HALF + line] >> shift & _WINDOW
        both = before << 32 | before & ~(stamp[line] << 1)
        upright = both & below
        cells += count_bits(_lost(both))
        straight_pairs += count_bits(_lost(both & both >> 1) | _lost(upright) << 32)
        diagonal_pairs += count_bits(_lost(both & below >> 1) | _lost(below & both >> 1) << 32)
        squares += count_bits(_lost(upright & upright >> 1))
        below = both
    # After Crofton's formula, by which an outline is nearly as long whichever way the map's axes lie.
    outline_cells = (straight_pairs - 2 * cells) + (diagonal_pairs - 2 * cells) / math.sqrt(2)
    return Bite(cells, outline_cells, straight_pairs - cells - squares)
