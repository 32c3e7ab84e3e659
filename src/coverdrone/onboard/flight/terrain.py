"""What the map means to a route: what a step costs, where the body cannot go, and which places are worth a trip.

The map errs on the side of walls. Cones draw them thick and draw doors shut, and people leave ghosts. So a route may be
more or less *daring* in what it believes, and the shield has the last word when the drone gets there.
"""

from typing import Any

import numpy as np

from coverdrone.core.bits import count_bits, matches
from coverdrone.core.drone import FlightDrone
from coverdrone.core.grid import BLOCKED, VISITED, Grid, cell
from coverdrone.core.jit import Records, inlined, per_drone
from coverdrone.core.plane import half_width
from coverdrone.core.units import CELL_M
from coverdrone.onboard.flight.mapping import (
    FENCED,
    FORBIDDEN,
    FREE,
    GLASS,
    OBSTACLE,
    PIERCED,
    STRUCK,
    TIGHT,
    TRAIL,
    WALL,
    is_open,
    is_passable,
    open_in_run,
    stalls_at,
)
from coverdrone.onboard.flight.records import one_row

OVER_FLOOR, RETRACING, THROUGH_GAPS, THROUGH_GAPS_AGAIN, THROUGH_WALLS = range(5)
"""How daring a route is. It keeps to known floor and the trail; or favours where the drone has been, even past a stall;
or goes wherever no ray has struck a wall, into the unknown; or does so past stalls too; or crosses any wall."""

AROUND = ((1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, 1), (-1, -1), (1, -1))

_DOUBTED = PIERCED | FREE  # what a ray has struck is firm, unless it may be a person who has come or gone

# In steps over roomy floor.
_TIGHT_TOLL, _TRAIL_TOLL, _SQUEEZE_TOLL, _WALL_TOLL, _FIRM_TOLL = 4, 8, 20, 60, 200
_UNPROVEN_TOLL = 8  # times as much, when retracing, for a short cut that may turn out to be shut
_STALL_TOLL = 20  # for each time that the drone has stalled there

_HOPELESS_SHARE = 0.75  # of the body's radius: with a wall so near, not even a squeeze could get it there
_HALF_DOOR_M = 0.32  # a narrower gap between struck walls, with no ray through it, is most likely wall too
_GUESS_SHARE = 0.2  # of its appeal, for a goal past a wall that no ray has been through
# The share of a goal's cells that must be open, and the appeal of a large place. Both rise between these footprints.
_FOOTPRINT_CELLS, _LEAST_OPEN, _LARGE_APPEAL = (5, 8), (0.26, 0.75), (0.6, 0.8)
_MOST_GOAL_CELLS = 3  # a goal of any wider radius could reach through a thin wall


def terrain_params(drone: FlightDrone, footprint_cells: int) -> Records:
    return one_row(
        goal_cells=min(max(footprint_cells - 2, 1), _MOST_GOAL_CELLS),
        hopeless_cells=_HOPELESS_SHARE * drone.radius_m / CELL_M,
        fitting_cells=drone.radius_m / CELL_M,
        guessing_cells=max(drone.radius_m + CELL_M / 2, _HALF_DOOR_M) / CELL_M,
        least_open=float(np.interp(footprint_cells, _FOOTPRINT_CELLS, _LEAST_OPEN)),
    )


def large_appeal(footprint_cells: int) -> float:
    return float(np.interp(footprint_cells, _FOOTPRINT_CELLS, _LARGE_APPEAL))


@inlined
def toll(flags: int, near_start: bool, daring: int) -> int:
    """What a step into a cell costs, in steps over roomy floor, or 0 if it cannot be taken."""
    if is_passable(flags):
        is_unproven = daring == RETRACING and not flags & VISITED
        return _UNPROVEN_TOLL if is_unproven else _TIGHT_TOLL if flags & TIGHT else 1
    if flags & (FORBIDDEN | TRAIL) == FORBIDDEN and daring in (OVER_FLOOR, THROUGH_GAPS):
        return 0
    stalled = _STALL_TOLL * stalls_at(flags)
    if flags & TRAIL or (near_start and not flags & WALL):
        return stalled + _TRAIL_TOLL
    if flags & FENCED or (flags & GLASS and daring < THROUGH_GAPS):
        return 0
    if flags & FREE or (daring >= THROUGH_GAPS and flags & PIERCED):
        return stalled + _SQUEEZE_TOLL * (_UNPROVEN_TOLL if daring == RETRACING else 1)
    if daring == THROUGH_GAPS or (daring > THROUGH_GAPS and flags & WALL):
        return stalled + (_FIRM_TOLL if flags & (STRUCK | _DOUBTED) == STRUCK else _WALL_TOLL)
    return 0


@inlined
def _is_beside(grid: Grid, at: int, radius_cells: float, wanted: int, unless: int) -> bool:
    """Whether a cell within the radius has one of the flags `wanted`, and none of the others."""
    for up in range(-int(radius_cells), int(radius_cells) + 1):
        for across in range(-int(radius_cells), int(radius_cells) + 1):
            flags = cell(grid, at + up * grid.stride + across)
            if up**2 + across**2 <= radius_cells**2 and flags & wanted and not flags & unless:
                return True
    return False


@per_drone
def is_dead_end(grid: Grid, at: int, params: Any, daring: int) -> bool:
    """Whether the body cannot fit here, by the walls that such a route believes in."""
    flags = cell(grid, at)
    if is_passable(flags) or flags & TRAIL:
        return False
    if daring < THROUGH_GAPS:
        return _is_beside(grid, at, params.hopeless_cells, OBSTACLE, 0)
    radius_cells = params.fitting_cells if flags & PIERCED else params.guessing_cells
    return daring < THROUGH_WALLS and _is_beside(grid, at, radius_cells, STRUCK, _DOUBTED)


@inlined
def may_be_goal(flags: int, daring: int) -> bool:
    """Cones miss a dark wall and draw floor behind it, so floor past a wall counts only where a ray has been."""
    if daring > THROUGH_GAPS:
        return flags & (PIERCED | BLOCKED) == PIERCED
    return is_passable(flags) or (daring == THROUGH_GAPS and not flags & BLOCKED)


@inlined
def belief_in(flags: int, daring: int) -> float:
    """The share of a goal's appeal that counts."""
    return _GUESS_SHARE if daring == THROUGH_GAPS and not flags & PIERCED else 1.0


@inlined
def is_promising(flags: int) -> bool:
    """Open, or unseen and clear of any known wall."""
    return is_open(flags) | (flags & (FREE | BLOCKED | VISITED) == 0)


@inlined
def promising_in_run(grid: Grid, at: int, count: int) -> int:
    """`is_promising`, as bits."""
    return open_in_run(grid, at, count) | matches(grid, at, count, FREE | BLOCKED | VISITED, 0)


@per_drone
def appeal(grid: Grid, at: int, params: Any) -> float:
    """How much open floor lies at a place and in a ring round it, from 0 to 1. Scraps count for nothing."""
    inner, open_cells, cells = params.goal_cells, 0, 0
    for up in range(-inner, inner + 1):
        half = half_width(inner, up)
        open_cells += count_bits(promising_in_run(grid, at + up * grid.stride - half, 2 * half + 1))
        cells += 2 * half + 1
    if open_cells < params.least_open * cells:
        return 0.0
    beyond = 0
    for across, up in AROUND:
        beyond += is_promising(cell(grid, at + (up * grid.stride + across) * (inner + 2 + 2 * (across * up == 0))))
    return float(open_cells / cells * (2 + beyond) / (2 + len(AROUND)))
