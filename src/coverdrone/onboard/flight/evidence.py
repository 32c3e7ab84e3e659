"""What is clear round the drone right now: an occupancy grid of 5 cm cells, in a window that moves with it.

It lies in the local frame, and whatever leaves the window is forgotten, so safety never rests on a stale sighting.
A cell holds votes, from clear to solid, and whether a close look gave them. A distant look could have missed a dark or
thin thing, so it never erases what a close one saw, and what it alone has cleared is still *unverified*.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.bits import SHORTEST_RING, matches
from coverdrone.core.grid import Grid
from coverdrone.core.jit import inlined, per_drone
from coverdrone.core.plane import index_of
from coverdrone.onboard.flight.records import one_row

FINE_M = 0.05
WINDOW_SIGHTS = 1.1  # from its middle to its edge, at least
CLEAR_AT, SOLID_AT, FIRM_AT = -4, 4, 12

# A wall outlasts one pass of a faulty sensor, while a new obstacle shows at once.
_MOST_CLEAR, _MOST_SOLID = -9, 28
_SURE_VOTE, _PROBABLE_VOTE, _ARC_VOTE, _HIT_VOTE = -7, -4, 4, 18
_EXPLAINED_VOTE = 1  # on a clear cell, when something else on the arc accounts for the echo
_SURPRISE_VOTE = 6  # on a clear cell, when nothing does
_THINNING_VOTE = -1  # on a wall's near side, which arcs have drawn too thick

SURE, PROBABLE, ARC = range(3)
"""Where a cell lies in a reading: surely clear, clear unless something thin is there, or where the echo may be from."""
CLOSE_BAND = 4
BAND_SHIFT = 16
PLACE_MASK = (1 << BAND_SHIFT) - 1
"""A cell of a reading is one number: its band, plus `CLOSE_BAND` for a close look, above its place in the window."""

_BYTES = np.arange(256).astype(np.int8)
IS_SOLID, IS_CLEAR, IS_SEEN_CLOSELY = _BYTES >> 1 >= SOLID_AT, _BYTES >> 1 <= CLEAR_AT, _BYTES & 1 != 0
IS_FIRM = _BYTES >> 1 >= FIRM_AT
"""By a cell's byte. Tables made of these let a kernel count several kinds of cell with one addition."""

EVIDENCE = one_row(column=0, row=0)  # the cell in the middle of the window


class Window(NamedTuple):
    cells: NDArray[np.int8]  # twice the votes, plus 1 after a close look
    side: int  # a power of two


def window_side(sight_m: float) -> int:
    return max(1 << int(2 * WINDOW_SIGHTS * sight_m / FINE_M + 4).bit_length(), SHORTEST_RING)


def _after_look(votes: int, was_close: bool, band: int, is_close: bool, explained: bool) -> tuple[int, bool]:
    """The inverse sensor model: a cell's votes, and whether they rest on a close look, after one more reading."""
    if band == ARC and votes > CLEAR_AT:
        return votes + _ARC_VOTE, was_close or is_close
    if band == ARC:
        surprised = SOLID_AT if is_close else votes + _SURPRISE_VOTE
        votes = votes + _EXPLAINED_VOTE if explained else surprised
        return votes, was_close if votes <= CLEAR_AT else is_close
    if band == SURE and is_close:
        return votes + _SURE_VOTE, True
    if was_close and votes > CLEAR_AT:
        votes += _THINNING_VOTE * is_close
        return votes, votes > CLEAR_AT
    return votes + (_SURE_VOTE if band == SURE else _PROBABLE_VOTE), was_close


@cache
def transitions() -> NDArray[np.int8]:
    """`_after_look` as a table, by whether the echo is explained, the band, and the cell's byte."""
    table = np.zeros((2, 2 * CLOSE_BAND, 256), np.int8)
    for explained, band in np.ndindex(table.shape[:2]):
        for cell in range(2 * _MOST_CLEAR, 2 * _MOST_SOLID + 2):
            votes, close = _after_look(
                cell >> 1, bool(cell & 1), band % CLOSE_BAND, band >= CLOSE_BAND, bool(explained)
            )
            table[explained, band, cell] = 2 * min(max(votes, _MOST_CLEAR), _MOST_SOLID) + close
    return table


@inlined
def place_of(window: Window, column: int, row: int) -> Any:
    return np.uint64((row & (window.side - 1)) * window.side + (column & (window.side - 1)))


@inlined
def evidence_at(window: Window, column: int, row: int) -> int:
    return np.int64(window.cells[place_of(window, column, row)])  # type: ignore[return-value]


@inlined
def evidence_near(window: Window, x_m: float, y_m: float) -> int:
    return evidence_at(window, index_of(x_m, FINE_M), index_of(y_m, FINE_M))


@inlined
def is_clear(cell: int) -> bool:
    return cell >> 1 <= CLEAR_AT


@inlined
def is_solid(cell: int) -> bool:
    return cell >> 1 >= SOLID_AT


@inlined
def is_seen_closely(cell: int) -> bool:
    return cell & 1 != 0


@inlined
def in_doubt_in_run(window: Window, column: int, row: int, count: int) -> int:
    """As bits, eastward: the cells that close looks have not yet made as clear as can be."""
    first = place_of(window, 0, row)
    ring = Grid(window.cells[first : first + np.uint64(window.side)], 0)  # type: ignore[arg-type]
    return matches(ring, column, count, 0, 0) ^ matches(ring, column, count, -1, 2 * _MOST_CLEAR + 1)


@inlined
def _vote(window: Window, column: int, row: int, votes: int, close: bool) -> None:
    votes = min(max((evidence_at(window, column, row) >> 1) + votes, _MOST_CLEAR), _MOST_SOLID)
    window.cells[place_of(window, column, row)] = 2 * votes + close


@per_drone
def follow(window: Window, evidence: Any, x_m: float, y_m: float) -> None:
    """Centre the window on a point, and forget the rows and columns that now stand for other places."""
    column, row = index_of(x_m, FINE_M), index_of(y_m, FINE_M)
    half = window.side // 2
    west, south = min(column, evidence.column) + half, min(row, evidence.row) + half
    for count in range(min(abs(column - evidence.column), window.side)):
        for across in range(window.side):
            window.cells[place_of(window, west + count, across)] = 0
    for count in range(min(abs(row - evidence.row), window.side)):
        for across in range(window.side):
            window.cells[place_of(window, across, south + count)] = 0
    evidence.column, evidence.row = column, row


@per_drone
def clear_under(window: Window, x_m: float, y_m: float, radius_m: float) -> None:
    """The body is there, so nothing else is."""
    for row in range(index_of(y_m - radius_m, FINE_M), index_of(y_m + radius_m, FINE_M) + 1):
        for column in range(index_of(x_m - radius_m, FINE_M), index_of(x_m + radius_m, FINE_M) + 1):
            if ((column + 0.5) * FINE_M - x_m) ** 2 + ((row + 0.5) * FINE_M - y_m) ** 2 < radius_m**2:
                _vote(window, column, row, CLEAR_AT, True)


@inlined
def weigh_cells(window: Window, cells: NDArray[np.uint32], table: NDArray[np.int8]) -> None:
    """Vote with one reading. `table` is one half of `transitions()`."""
    for number in range(len(cells)):  # Numba's iterator would multiply by a stride
        each = cells[number]
        window.cells[each & PLACE_MASK] = table[each >> BAND_SHIFT, np.uint8(window.cells[each & PLACE_MASK])]


@inlined
def weigh_hit(window: Window, evidence: Any, x_m: float, y_m: float, close: bool) -> None:
    """Vote with the end of a single ray, which places a thin obstacle better than any cone."""
    column, row = index_of(x_m, FINE_M), index_of(y_m, FINE_M)
    if max(abs(column - evidence.column), abs(row - evidence.row)) < window.side // 2 - 1:
        before = evidence_at(window, column, row)
        _vote(window, column, row, _HIT_VOTE, close or (is_seen_closely(before) and not is_clear(before)))
