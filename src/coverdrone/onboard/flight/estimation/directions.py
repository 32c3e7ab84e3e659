"""A building's dominant directions, which hold the heading even where no wall is seen twice.

None is assumed. A long wall founds one, and a later wall joins it only if it proves to be parallel or square to it.
"""

import math
from typing import Any

from coverdrone.core.jit import per_drone
from coverdrone.onboard.flight.estimation.kalman import assign, fuse, variance_of
from coverdrone.onboard.flight.estimation.segments import states_of
from coverdrone.onboard.flight.estimation.state import DIRECTIONS, FIRST_DIRECTION, HEADING

# What a wall needs before it is compared: furniture stands anyhow, and a vague slope would fit any direction.
SHORTEST_ALIGNED_M = 1.2
FEWEST_HITS = 10
SETTLED_SLOPE = math.radians(1.5)

SHORTEST_FOUNDER_M = 2.0
"""A shorter wall is as likely a cupboard as a part of the building."""
ALIGNMENT_SIGMAS = 3.0
END_PLAY_M = 0.03
"""How far a wall that follows a direction may stray from it, from end to end."""

_SQUARE = math.pi / 2
_DIFFERENCE = (1.0, -1.0)


@per_drone
def align(ekf: Any, wall: Any, slot: int) -> None:
    """Tie a wall to the best supported direction that it follows, or let it replace the least supported."""
    _, slope = states_of(slot)
    span_m = wall.end_m - wall.start_m
    if wall.aligned or span_m < SHORTEST_ALIGNED_M or wall.hits < FEWEST_HITS:
        return
    if variance_of(ekf, (slope, HEADING), _DIFFERENCE) > SETTLED_SLOPE**2:
        return
    angle = math.atan2(wall.sin, wall.cos) + math.atan(ekf.mean[slope])
    play = (END_PLAY_M / span_m) ** 2
    support_m = ekf.direction_support_m
    best = weakest = 0
    best_skew = best_support_m = 0.0
    for number in range(DIRECTIONS):
        direction = FIRST_DIRECTION + number
        skew = (angle - ekf.mean[direction] + _SQUARE / 2) % _SQUARE - _SQUARE / 2
        sigma = math.sqrt(variance_of(ekf, (slope, direction), _DIFFERENCE) + play)
        if abs(skew) < ALIGNMENT_SIGMAS * sigma and support_m[number] > best_support_m:
            best, best_skew, best_support_m = number, skew, support_m[number]
        if support_m[number] < support_m[weakest]:
            weakest = number
    if best_support_m:
        fuse(ekf, (slope, FIRST_DIRECTION + best), _DIFFERENCE, -best_skew, play)
        support_m[best] += span_m
        wall.aligned = True
    elif span_m > SHORTEST_FOUNDER_M:
        assign(ekf, FIRST_DIRECTION + weakest, angle, (slope, HEADING), (1.0, 0.0), play)
        support_m[weakest] = span_m
        wall.aligned = True
