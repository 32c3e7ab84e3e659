"""The floor round a drone as bits, a row of cells to a word, so that laying a footprint is a few operations a row.

A *board* is the map round the drone. A *patch* is a smaller part of it, one word wide, and a *stamp* is the cells under
one footprint. Columns and rows are the board's.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba.extending import intrinsic
from numpy.typing import NDArray

from coverdrone.core.grid import BLOCKED, VISITED, Grid, cell
from coverdrone.core.jit import inlined
from coverdrone.onboard.flight.mapping import FREE, OBSTACLE, is_open

Words = NDArray[np.int64]

_WORD_BITS = 64
SIDE = 3 * _WORD_BITS
MIDDLE = SIDE // 2
PATCH_MIDDLE = 31  # its middle row, and the middle bit of each row
_STAMP_MIDDLE = 16  # a bit
MOST_RADIUS_CELLS = 14
_SUBCELLS = 4  # a footprint is drawn for so many places across a cell
_SIDEWAYS_CELLS = 2  # for each row, that a line of sight may go round a wall's end


class Board(NamedTuple):
    open_floor: Words  # (rows, words); unseen floor counts
    walls: Words
    discs: Words  # (subcell's row, subcell's column, a stamp's rows)
    sights: Words  # for each cell: a stamp of what no wall hides from it, and then the filling that this is for
    fillings: Words  # one number


def build_board(radius_cells: float) -> Board:
    cells = np.arange(-math.floor(radius_cells + 0.5), math.floor(radius_cells + 0.5) + 1)
    apart = cells - ((np.arange(_SUBCELLS) + 0.5) / _SUBCELLS - 0.5)[:, None]
    inside = apart[:, None, :, None] ** 2 + apart[None, :, None, :] ** 2 <= radius_cells**2
    open_floor, walls = np.zeros((2, SIDE, SIDE // _WORD_BITS + 1), np.int64)
    discs = (inside << (cells + _STAMP_MIDDLE)).sum(axis=3)
    return Board(open_floor, walls, discs, np.zeros((SIDE**2, len(cells) + 1), np.int64), np.zeros(1, np.int64))


@intrinsic  # type: ignore[untyped-decorator]
def _count_bits(_: Any, word: Any) -> Any:
    return word(word), lambda context, builder, signature, values: builder.ctpop(values[0])


@inlined
def _bits_from(row: Words, first: int) -> int:
    """The 63 bits of a board's row that begin there."""
    shift, last = np.uint64(first % _WORD_BITS), np.uint64(_WORD_BITS - 1)
    low, high = np.uint64(row[first // _WORD_BITS]), np.uint64(row[first // _WORD_BITS + 1])
    return int(np.int64((low >> shift) | (high << np.uint64(1) << (last - shift))) & (2**63 - 1))


@inlined
def fill(board: Board, grid: Grid, corner: int, reach: int) -> None:
    """So far round its middle, from the map. `corner` is the address of the board's own."""
    board.fillings[0] += 1
    for row in range(MIDDLE - reach, MIDDLE + reach):
        for word in range(SIDE // _WORD_BITS):
            open_floor = walls = 0
            for bit in range(
                max(MIDDLE - reach - word * _WORD_BITS, 0), min(MIDDLE + reach - word * _WORD_BITS, _WORD_BITS)
            ):
                flags = cell(grid, corner + row * grid.stride + word * _WORD_BITS + bit)
                open_floor |= (is_open(flags) | (flags & (FREE | BLOCKED | VISITED) == 0)) << bit
                walls |= (flags & OBSTACLE != 0) << bit
            board.open_floor[row, word] = open_floor
            board.walls[row, word] = walls


@inlined
def _spread(seeds: int, free: int, cells: int) -> int:
    """Along a row, through free cells."""
    for _ in range(cells):
        seeds = (seeds | seeds << 1 | seeds >> 1) & free
    return seeds


@inlined
def _find_sight(board: Board, column: int, row: int, sight: Words) -> None:
    """Near enough: its rows are filled outward from the middle one."""
    half = len(sight) // 2 - 1
    sight[half] = _spread(1 << _STAMP_MIDDLE, ~_bits_from(board.walls[row], column - _STAMP_MIDDLE), half)
    for way in (-1, 1):
        for away in range(1, half + 1):
            free = ~_bits_from(board.walls[row + way * away], column - _STAMP_MIDDLE)
            sight[half + way * away] = _spread(sight[half + way * (away - 1)] & free, free, _SIDEWAYS_CELLS)


@inlined
def lay_stamp(board: Board, x: float, y: float, stamp: Words) -> None:
    column, row = int(x), int(y)
    disc, sight = (
        board.discs[int((y - row) * _SUBCELLS), int((x - column) * _SUBCELLS)],
        board.sights[row * SIDE + column],
    )
    if sight[-1] != board.fillings[0]:
        sight[-1] = board.fillings[0]
        _find_sight(board, column, row, sight)
    for line in range(len(stamp)):
        stamp[line] = disc[line] & sight[line]


@inlined
def cut_patch(board: Board, column: int, row: int, reach: int, patch: Words) -> None:
    for up in range(-reach, reach + 1):
        patch[PATCH_MIDDLE + up] = _bits_from(board.open_floor[row + up], column - PATCH_MIDDLE)


@inlined
def wipe_stamp(patch: Words, reach: int, stamp: Words, across: int, up: int) -> None:
    """Its middle is so far from the patch's."""
    half, shift = len(stamp) // 2, across + PATCH_MIDDLE - _STAMP_MIDDLE
    for line in range(max(-half, -reach - up), min(half, reach - up) + 1 if abs(across) <= reach + half else -half):
        bits = stamp[half + line]
        patch[PATCH_MIDDLE + up + line] &= ~(bits << shift if shift >= 0 else bits >> -shift)


@inlined
def try_stamp(patch: Words, stamp: Words, across: int, up: int) -> tuple[int, int]:
    """The open cells under it, and the edges that covering them would add to the open floor's outline."""
    first, shift = PATCH_MIDDLE + up - len(stamp) // 2, across + PATCH_MIDDLE - _STAMP_MIDDLE
    cells = open_sides = shared_sides = taken_below = 0
    for line in range(len(stamp)):
        row = patch[first + line]
        taken = row & (stamp[line] << shift)
        cells += _count_bits(taken)
        open_sides += _count_bits(taken & row << 1) + _count_bits(taken & row >> 1)
        open_sides += _count_bits(taken & patch[first + line - 1]) + _count_bits(taken & patch[first + line + 1])
        shared_sides += 2 * (_count_bits(taken & taken << 1) + _count_bits(taken & taken_below))
        taken_below = taken
    # A side joins the outline if the cell beyond it stays open, and leaves it if that was closed already.
    return cells, (open_sides - shared_sides) - (4 * cells - open_sides)
