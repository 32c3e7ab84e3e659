"""Entering new space along the building's axes.

The free edge of a pane returns nothing to a drone that has never been in front of it. Flying along an axis keeps what
lies ahead in a head-on look, so courses may slant only into space that such a look has already been through.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.grid import Grid
from coverdrone.core.jit import inlined, per_drone
from coverdrone.core.plane import address_at
from coverdrone.onboard.flight.features import course_direction
from coverdrone.onboard.flight.glass import is_looked_through, nearest_axis
from coverdrone.onboard.flight.settings import COURSES

_SQUARE_COS = math.cos(math.radians(180 / COURSES + 0.1))  # one course is always this near to each axis
_AHEAD_M, _ASIDE_M = 0.55, 0.25  # of the stopping point: the front corner of what a course soon sweeps


@inlined
def _is_looked_through_near(layer: Grid, x_m: float, y_m: float) -> bool:
    """A spinning drone's looks leave strips between them, which are too narrow for a pane."""
    at = address_at(layer, x_m, y_m)
    for up in range(-1, 2):
        for across in range(-1, 2):
            if is_looked_through(layer, at + up * layer.stride + across):
                return True
    return False


@per_drone
def forbid_blind_courses(mask: NDArray[np.bool_], layer: Grid, place: Any, course: int, is_first_look: bool) -> None:
    """Until the axes are found, it waits for the first look round, and then does without."""
    for turns in range(COURSES):
        east, north = course_direction(course + turns)
        x, y, _ = nearest_axis(place, east, north)
        if not (x or y):
            mask[turns] &= not is_first_look
        elif mask[turns] and x * east + y * north < _SQUARE_COS:
            x_m, y_m = place.stop_x_m + _AHEAD_M * east, place.stop_y_m + _AHEAD_M * north
            aside_m = math.copysign(_ASIDE_M, x * north - y * east)  # away from the axis
            mask[turns] = _is_looked_through_near(layer, x_m, y_m) and _is_looked_through_near(
                layer, x_m - aside_m * north, y_m + aside_m * east
            )


@inlined
def squared_up(place: Any, east: float, north: float) -> tuple[float, float]:
    """A course's direction, or the axis that it stands for."""
    x, y, _ = nearest_axis(place, east, north)
    return (x, y) if x * east + y * north >= _SQUARE_COS else (east, north)
