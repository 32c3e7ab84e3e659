"""The building's axes, for the stages that must know which looks are head-on to its walls."""

import math
from typing import Any

from coverdrone.core.jit import Records, per_drone
from coverdrone.onboard.flight.estimation.segments import states_of
from coverdrone.onboard.flight.estimation.state import DIRECTIONS, FIRST_DIRECTION

_LEAST_HITS, _LEAST_SPAN_M = 4, 0.8  # of a wall that stands in until a dominant direction is founded


@per_drone
def first_axis(ekf: Any, walls: Records, last_x: float, last_y: float) -> tuple[float, float]:
    """A unit vector that most walls follow or are square to, or zeros before any wall is found.

    Of the four, it is the one nearest to the last, so that the first axis stays the first.
    """
    most_m, angle = 0.0, 0.0
    for number in range(DIRECTIONS):
        if ekf.direction_support_m[number] > most_m:
            most_m, angle = ekf.direction_support_m[number], ekf.mean[FIRST_DIRECTION + number]
    for slot in range(0 if most_m else len(walls)):
        wall = walls[slot]
        if wall.hits >= _LEAST_HITS and wall.end_m - wall.start_m > max(most_m, _LEAST_SPAN_M):
            most_m = wall.end_m - wall.start_m
            angle = math.atan2(wall.sin, wall.cos) + math.atan(ekf.mean[states_of(slot)[1]])
    if not most_m:
        return last_x, last_y
    last = math.atan2(last_y, last_x)
    angle = last + (angle - last + math.pi / 4) % (math.pi / 2) - math.pi / 4
    return math.cos(angle), math.sin(angle)
