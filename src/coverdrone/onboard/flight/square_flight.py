"""Entering new space along the building's axes.

The free edge of a pane returns nothing to a drone that has never been in front of it. Flying along an axis keeps what
lies ahead in a head-on look, so courses may slant only into space that such a look has already been through.
That look is narrower than the body, so in an opening the drone keeps to the side where it has seen a jamb. It also
steers away from unchecked space that lies a door's width from a wall, since that is where a pane ends.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.grid import Grid, cell
from coverdrone.core.jit import Records, inlined, per_drone
from coverdrone.core.plane import address_at, length, turned
from coverdrone.core.units import CELL_M
from coverdrone.onboard.flight.features import course_direction
from coverdrone.onboard.flight.glass import is_looked_through, is_opaque, nearest_axis
from coverdrone.onboard.flight.mapping import GLASS, WALL
from coverdrone.onboard.flight.motion import to_local
from coverdrone.onboard.flight.settings import COURSES
from coverdrone.onboard.flight.shield import note_obstacle
from coverdrone.onboard.flight.wedges import Aim

_SQUARE_COS = math.cos(math.radians(180 / COURSES + 0.1))  # one course is always this near to each axis
_AHEAD_M, _ASIDE_M = 0.55, 0.25  # of the stopping point: the front corner of what a course soon sweeps

_FIRST_ROW, _LAST_ROW = 2, 7  # of the cells ahead, in which an opening is looked for
_NEAREST_JAMB_CELLS, _THICKEST_JAMB_CELLS = 4, 4
_NARROWEST_DOOR_CELLS, _WIDEST_DOOR_CELLS, _NARROWEST_PANE_CELLS = 7, 11, 6

_SHY_STEP_M, _SHY_STEPS = 0.04, 5  # across the body's half width
_SHY_FROM_M, _SHY_ROWS = 0.15, 5  # the cells ahead of the body that it looks at
_SHY_PER_M = 2.5  # the slope of its turn, for each metre more that is checked on one side than on the other
_SHY_ABOVE_MPS = 0.1


@inlined
def _is_looked_through_near(layer: Grid, x_m: float, y_m: float) -> bool:
    """A spinning drone's looks leave strips between them, which are too narrow for a pane."""
    at = address_at(layer, x_m, y_m)
    for up in range(-1, 2):
        for across in range(-1, 2):
            if is_looked_through(layer, at + up * layer.stride + across):
                return True
    return False


@inlined
def is_slanted(place: Any, east: float, north: float) -> bool:
    """Whether the building's axes are known, and a course follows neither."""
    x, y, _ = nearest_axis(place, east, north)
    return 0 < x * east + y * north < _SQUARE_COS


@inlined
def _is_blind(layer: Grid, place: Any, east: float, north: float) -> bool:
    """Whether a slanted course would soon sweep space that no head-on look has crossed."""
    x, y, _ = nearest_axis(place, east, north)
    x_m, y_m = place.stop_x_m + _AHEAD_M * east, place.stop_y_m + _AHEAD_M * north
    aside_m = math.copysign(_ASIDE_M, x * north - y * east)  # away from the axis
    return not (
        _is_looked_through_near(layer, x_m, y_m)
        and _is_looked_through_near(layer, x_m - aside_m * north, y_m + aside_m * east)
    )


@per_drone
def forbid_blind_courses(mask: NDArray[np.bool_], layer: Grid, place: Any, course: int, is_first_look: bool) -> None:
    """Until the axes are found, it waits for the first look round, and then does without."""
    for turns in range(COURSES):
        east, north = course_direction(course + turns)
        if not (place.axis_x or place.axis_y):
            mask[turns] &= not is_first_look
        elif mask[turns] and is_slanted(place, east, north):
            mask[turns] = not _is_blind(layer, place, east, north)


@inlined
def squared_up(place: Any, east: float, north: float) -> tuple[float, float]:
    """A course's direction, or the axis that it stands for."""
    x, y, _ = nearest_axis(place, east, north)
    return (x, y) if x * east + y * north >= _SQUARE_COS else (east, north)


@inlined
def address_along(grid: Grid, path: Aim, ahead: int, left: int) -> int:
    """So many cells along a path and to its left."""
    x, y = ahead * path.x - left * path.y, ahead * path.y + left * path.x
    return address_at(grid, path.x_m + CELL_M * x, path.y_m + CELL_M * y)


@inlined
def is_blocked(layer: Grid, grid: Grid, at: int) -> bool:
    return is_opaque(layer, at) or cell(grid, at) & WALL != 0


@inlined
def _cells_to_jamb(layer: Grid, grid: Grid, path: Aim, ahead: int, side: int) -> int:
    """Across to the first thing on one side, if that is opaque and stands out from what comes before it. Or else 0."""
    for jamb in range(_NEAREST_JAMB_CELLS, _WIDEST_DOOR_CELLS):
        at = address_along(grid, path, ahead, side * jamb)
        if is_blocked(layer, grid, at):
            for across in range(jamb - 1, jamb + 2):
                if is_blocked(layer, grid, address_along(grid, path, ahead - _THICKEST_JAMB_CELLS, side * across)):
                    return 0
            return jamb * (
                is_opaque(layer, at) or is_opaque(layer, address_along(grid, path, ahead, side * (jamb + 1)))
            )
    return 0


@inlined
def _cells_to_unchecked_edge(layer: Grid, path: Aim, ahead: int, side: int, first: int) -> int:
    """Across to where a pane could begin that no look has crossed, if that is in the body's way. Or else −1."""
    edge = first
    while edge < _NEAREST_JAMB_CELLS and is_looked_through(layer, address_along(layer, path, ahead, side * edge)):
        edge += 1
    for across in range(edge, edge + _NARROWEST_PANE_CELLS):
        at = address_along(layer, path, ahead, side * across)
        if edge >= _NEAREST_JAMB_CELLS or is_opaque(layer, at) or is_looked_through(layer, at):
            return -1
    return edge


@per_drone
def keep_to_the_jamb(sectors: Records, layer: Grid, grid: Grid, place: Any) -> None:
    """An opening with a jamb on one side only may have glass on the other. The shield is told where it could begin."""
    x, y, _ = nearest_axis(place, place.x_mps, place.y_mps)
    path = Aim(place.x_m, place.y_m, x, y)
    for ahead in range(_FIRST_ROW, _LAST_ROW + 1 if x or y else 0):
        for side in (-1, 1):
            jamb = _cells_to_jamb(layer, grid, path, ahead, side)
            edge = (
                _cells_to_unchecked_edge(layer, path, ahead, -side, max(_NARROWEST_DOOR_CELLS - jamb, 0))
                if jamb
                else -1
            )
            if edge >= 0:
                x_m, y_m = to_local(
                    place, CELL_M * (ahead * x + side * edge * y), CELL_M * (ahead * y - side * edge * x)
                )
                note_obstacle(sectors, x_m, y_m)


@inlined
def _is_checked(layer: Grid, grid: Grid, at: int) -> bool:
    return is_looked_through(layer, at) or is_blocked(layer, grid, at)


@inlined
def _may_be_edge(layer: Grid, grid: Grid, pane: Aim) -> bool:
    """Whether a pane could run on from an unchecked point, with a door between that and a wall."""
    for ahead in range(1, _NARROWEST_PANE_CELLS + 1):
        if _is_checked(layer, grid, address_along(grid, pane, ahead, 0)):
            return False
    for back in range(1, _WIDEST_DOOR_CELLS + 2):
        at = address_along(grid, pane, -back, 0)
        if is_blocked(layer, grid, at) or cell(grid, at) & GLASS:
            return back >= _NARROWEST_DOOR_CELLS
    return False


@inlined
def _checked_steps(layer: Grid, grid: Grid, place: Any, x: float, y: float, side: int) -> int:
    """From a path to the first possible edge on one side, of a pane that runs along the path or away from it."""
    along_x, along_y, _ = nearest_axis(place, x, y)
    for step in range(_SHY_STEPS):
        for row in range(_SHY_ROWS):
            ahead_m, left_m = _SHY_FROM_M + row * CELL_M, side * step * _SHY_STEP_M
            x_m, y_m = place.x_m + ahead_m * x - left_m * y, place.y_m + ahead_m * y + left_m * x
            if _is_checked(layer, grid, address_at(grid, x_m, y_m)):
                continue
            for pane in (Aim(x_m, y_m, along_x, along_y), Aim(x_m, y_m, -side * along_y, side * along_x)):
                if _may_be_edge(layer, grid, pane):
                    return step
    return _SHY_STEPS


@per_drone
def shy_of_edges(layer: Grid, grid: Grid, place: Any, x_mps: float, y_mps: float) -> tuple[float, float]:
    """A wished velocity, turned toward its better checked side. Unlike a limit, this can never stall the drone."""
    speed_mps = length(x_mps, y_mps)
    if speed_mps < _SHY_ABOVE_MPS or not (place.axis_x or place.axis_y):
        return x_mps, y_mps
    x, y = x_mps / speed_mps, y_mps / speed_mps
    left_steps = _checked_steps(layer, grid, place, x, y, 1) - _checked_steps(layer, grid, place, x, y, -1)
    slope = _SHY_PER_M * _SHY_STEP_M * left_steps
    return turned(x_mps, y_mps, 1 / length(1.0, slope), slope / length(1.0, slope))
