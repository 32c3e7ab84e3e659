"""The drone's map, once its ranges have shown that they are not exact.

No sensor is blamed or set aside. Every range votes on the cells along it, as in an occupancy grid, and can make one a
guessed wall at most. Only a refused move makes a cell blocked, so no range can forbid a move or close a route for good.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.grid import BLOCKED, FRACTION_BITS, UNIT_X, UNIT_Y, VISITED, Grid, address, cell, mark, slot
from coverdrone.core.jit import inlined, per_drone
from coverdrone.core.units import CELL_M
from coverdrone.onboard.keeper import widen
from coverdrone.onboard.lab.cells import CLOSED, SEEN, block, guess, guess_along, reopen, see
from coverdrone.onboard.lab.state import DOUBTED

Votes = NDArray[np.int8]
"""Laid out as the map: above 0 for a wall, and below it for floor."""

_HIT, _PASS = 2, -1  # far more rays pass through a wall by mistake than end in any one cell of floor
_MOST_FOR, _MOST_AGAINST = 6, -3  # bounded, so that a few good readings overturn any number of bad ones
_BORNE_OUT = _HIT + 1  # one stray range is too little to guess a whole wall from
_FELT = 127  # a refused move points to this cell, and no range may overrule that
_SHORT_OF_THE_END_CELLS = 0.5  # a range that is a little too long has not seen through its wall
_PAST_THE_END_CELLS = 0.3  # nor does one that is a little too short put a wall on the floor


@per_drone
def doubt(grid: Grid, votes: Votes, drone: Any) -> None:
    """Any wall that is on the map so far may have come from a wrong range."""
    drone.trust = DOUBTED
    for row in range(drone.south - 1, drone.north + 2):
        for column in range(drone.west - 1, drone.east + 2):
            at = row * grid.stride + column
            if cell(grid, at) & BLOCKED:
                reopen(grid, at)
                _vote(grid, votes, at, _HIT)


@inlined
def _suspect(grid: Grid, at: int) -> None:
    mark(grid, at, 0, SEEN)
    guess(grid, at)


@inlined
def _vote(grid: Grid, votes: Votes, at: int, vote: int) -> None:
    place = slot(grid, at)
    if cell(grid, at) & CLOSED or votes[place] == _FELT:
        return
    votes[place] = min(max(votes[place] + vote, _MOST_AGAINST), _MOST_FOR)
    if votes[place] > 0:
        _suspect(grid, at)
    elif votes[place] < 0:
        see(grid, at)


@inlined
def _along(drone: Any, ray: Any, cells: float) -> tuple[int, int]:
    return drone.x + int(ray.unit_x * cells), drone.y + int(ray.unit_y * cells)


@per_drone
def weigh_range(grid: Grid, votes: Votes, drone: Any, ray: Any, range_m: float) -> None:
    cells = min(range_m, ray.reach_m) * (1 / CELL_M)
    for step in range(1, int(cells - _SHORT_OF_THE_END_CELLS) + 1):
        _vote(grid, votes, address(grid, drone.x + step * ray.unit_x, drone.y + step * ray.unit_y), _PASS)
    end_x, end_y = _along(drone, ray, cells + _PAST_THE_END_CELLS)
    widen(drone, end_x >> FRACTION_BITS, end_y >> FRACTION_BITS)
    if range_m <= ray.reach_m:
        at = address(grid, end_x, end_y)
        _vote(grid, votes, at, _HIT)
        if votes[slot(grid, at)] >= _BORNE_OUT and not cell(grid, at) & VISITED:
            short_x, short_y = _along(drone, ray, cells - _PAST_THE_END_CELLS)
            guess_along(grid, at, at - address(grid, short_x, short_y))
    drone.has_news = True


@per_drone
def weigh_bump(grid: Grid, votes: Votes, x: int, y: int, direction_deg: int) -> None:
    """A refused move met a wall, or a gap between two corners. Only the cells that were flown over can tell which."""
    to_x, to_y = x + UNIT_X[direction_deg], y + UNIT_Y[direction_deg]
    here, target = address(grid, x, y), address(grid, to_x, to_y)
    one_side, other_side = address(grid, to_x, y), address(grid, x, to_y)
    if here in (one_side, other_side) or (cell(grid, one_side) | cell(grid, other_side)) & VISITED:
        block(grid, target, target - here)
    elif cell(grid, target) & VISITED:
        block(grid, one_side, entered_by=0)
        block(grid, other_side, entered_by=0)
    else:
        _suspect(grid, target)
        votes[slot(grid, target)] = _FELT
