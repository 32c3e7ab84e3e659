"""What the search should want, in two learned weighings of a few features of the drone's map.

A new cell's *worth* depends on the floor around it, and is the same over a block of cells. The blocks are laid out from
where the drone was when they were appraised, so a shift of the whole map changes nothing. The *style* is what else a
leg scores. It is a blend of four, for a slow or a quick pace on a floor that is fresh or nearly done. Small rooms and
halls call for opposite styles, and this way each is learned from the flights that need it.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.grid import FRACTION_BITS, VISITED, Grid, cell
from coverdrone.core.jit import inlined, per_drone, record
from coverdrone.core.numeric import Float32s
from coverdrone.onboard.lab.cells import OBSTACLE, SEEN

Features = tuple[float, float, float]

PLAIN_WORTH = 64  # a worth is a whole number, of which this is one cell's
_MOST_WORTH = 16 * PLAIN_WORTH
_BLOCK_BITS = 2
_BLOCK_CELLS = 1 << _BLOCK_BITS
_BLOCKS_ACROSS = 64  # they wrap round, which only a plan that strays 12.8 m would notice
_REACH_BLOCKS = 18  # from the drone. Further off, a cell has its plain worth
_SUMS_ACROSS = 2 * _REACH_BLOCKS + 2
_LASTS_TICKS = 24  # about three plans: the floor changes slowly at these scales

# The style adds to the lookahead's tidiness, to the worth of cells that are swept square or diagonal to the grid, and
# to the score of a unit move, of a sweep and of each move in either. Its haste discounts each tick of a plan further.
TIDINESS, IF_SQUARE, IF_DIAGONAL, IF_STEP, IF_SWEEP, PER_MOVE, HASTE, _STYLE_TERMS = range(8)
_SITUATIONS = 4
_SLOW_TO_QUICK = 2.5, 4.0  # new cells a tick
_FRESH_TO_DONE = 0.65, 0.9  # the visited share of the floor that is known within reach

APPRAISAL = record(
    x="i8",  # the corner of the first block
    y="i8",
    expiry_tick="i8",
    worth=("u2", _BLOCKS_ACROSS**2),
    style=("f4", _STYLE_TERMS),
    sums=("i8", (_SUMS_ACROSS, _SUMS_ACROSS)),  # the blocks' summed-area table
)

# A cell's part in three counts, packed so that one table sums them all.
_COUNT_BITS = 20
_COUNT = (1 << _COUNT_BITS) - 1
_FLAGS = np.arange(256)
_TALLY = np.select([_FLAGS & VISITED > 0, _FLAGS & OBSTACLE > 0, _FLAGS & SEEN > 0], 1 << np.arange(3) * _COUNT_BITS)

_RADII_BLOCKS = (7, 3, 1, 0)  # of the squares around a block that it is judged by
_FEATURES = 3
_LEAST_SHARE = 0.04  # added before a logarithm, so that a stray cell or two is no great contrast
_WALL_SCALE, _UNSEEN_SCALE = 3, 1.5  # which make the three vary about as much


def untrained_worth() -> dict[str, Float32s]:
    shapes = {"cells": (len(_RADII_BLOCKS), _FEATURES), "style": (_STYLE_TERMS, _SITUATIONS)}
    return {name: np.zeros(shape, np.float32) for name, shape in shapes.items()}


@inlined
def block_of(appraisal: Any, x: int, y: int) -> Any:
    column = x - appraisal.x >> FRACTION_BITS + _BLOCK_BITS
    row = y - appraisal.y >> FRACTION_BITS + _BLOCK_BITS
    return _block_at(row, column)


@inlined
def _block_at(row: int, column: int) -> Any:
    return np.uint64((row & _BLOCKS_ACROSS - 1) * _BLOCKS_ACROSS + (column & _BLOCKS_ACROSS - 1))


@inlined
def _sum_up(grid: Grid, corner: int, rows: int, columns: int, sums: NDArray[np.int64]) -> None:
    for row in range(rows):
        in_row = 0
        for column in range(columns):
            first = corner + (row * grid.stride + column) * _BLOCK_CELLS
            for up in range(_BLOCK_CELLS):
                for across in range(_BLOCK_CELLS):
                    in_row += _TALLY[np.uint64(cell(grid, first + up * grid.stride + across))]
            sums[row + 1, column + 1] = sums[row, column + 1] + in_row


@inlined
def _unpacked(counts: int) -> tuple[int, int, int]:
    """The visited cells, the walls and the open cells."""
    return counts & _COUNT, counts >> _COUNT_BITS & _COUNT, counts >> 2 * _COUNT_BITS


@inlined
def _features(sums: NDArray[np.int64], south: int, north: int, west: int, east: int) -> Features:
    """Of a box of blocks, from the shares of it that are open floor, wall and unseen."""
    counts = sums[north, east] - sums[south, east] - sums[north, west] + sums[south, west]
    visited, walls, open_cells = _unpacked(counts)
    each = 1 / ((north - south) * (east - west) * _BLOCK_CELLS**2)
    unseen_share = 1 - (visited + walls + open_cells) * each
    log_open = math.log(open_cells * each + _LEAST_SHARE)
    return log_open, _WALL_SCALE * walls * each, _UNSEEN_SCALE * unseen_share


@inlined
def _log_worth(sums: NDArray[np.int64], rows: int, columns: int, row: int, column: int, weights: Float32s) -> float:
    """Each square's features count by their contrast with the next larger one's, which are quicker to learn from."""
    log_worth = 0.0
    outer = _features(sums, 0, rows, 0, columns)
    for square, radius in enumerate(_RADII_BLOCKS):
        south, north = max(row - radius, 0), min(row + radius + 1, rows)
        west, east = max(column - radius, 0), min(column + radius + 1, columns)
        inner = _features(sums, south, north, west, east)
        for feature in range(_FEATURES):
            log_worth += weights[square, feature] * (inner[feature] - outer[feature])
        outer = inner
    return log_worth


@inlined
def _share_of_the_way(value: float, ends: tuple[float, float]) -> float:
    return min(max((value - ends[0]) / (ends[1] - ends[0]), 0.0), 1.0)


@inlined
def _blend_style(style: Float32s, weights: Float32s, pace: float, counts: int) -> None:
    visited, _, open_cells = _unpacked(counts)
    quick = _share_of_the_way(pace, _SLOW_TO_QUICK)
    done = _share_of_the_way(visited / max(visited + open_cells, 1), _FRESH_TO_DONE)
    shares = (1 - quick) * (1 - done), quick * (1 - done), (1 - quick) * done, quick * done
    for term in range(_STYLE_TERMS):
        style[term] = 0
        for situation in range(_SITUATIONS):
            style[term] += weights[term, situation] * shares[situation]


@per_drone
def appraise(grid: Grid, drone: Any, cell_weights: Float32s, style_weights: Float32s, appraisal: Any) -> None:
    """Unless the last appraisal still holds."""
    if drone.ticks < appraisal.expiry_tick:
        return
    appraisal.expiry_tick = drone.ticks + _LASTS_TICKS
    x, y = drone.x >> FRACTION_BITS, drone.y >> FRACTION_BITS
    west = x + max(drone.west - x >> _BLOCK_BITS, -_REACH_BLOCKS) * _BLOCK_CELLS
    south = y + max(drone.south - y >> _BLOCK_BITS, -_REACH_BLOCKS) * _BLOCK_CELLS
    columns = (min(drone.east, x + _REACH_BLOCKS * _BLOCK_CELLS) - west >> _BLOCK_BITS) + 1
    rows = (min(drone.north, y + _REACH_BLOCKS * _BLOCK_CELLS) - south >> _BLOCK_BITS) + 1
    appraisal.x, appraisal.y = west << FRACTION_BITS, south << FRACTION_BITS
    _sum_up(grid, south * grid.stride + west, rows, columns, appraisal.sums)
    _blend_style(appraisal.style, style_weights, drone.lasting_pace, appraisal.sums[rows, columns])
    for block in range(_BLOCKS_ACROSS**2):
        appraisal.worth[block] = PLAIN_WORTH
    for row in range(rows):
        for column in range(columns):
            worth = PLAIN_WORTH * math.exp(_log_worth(appraisal.sums, rows, columns, row, column, cell_weights))
            appraisal.worth[_block_at(row, column)] = min(worth + 0.5, _MOST_WORTH)
