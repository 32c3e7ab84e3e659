"""A building's dominant directions, which hold the heading where no wall is seen twice.

None is assumed. A long wall founds one, and a later wall joins it only if it is measured to be parallel or square to it.
"""

import math
from typing import Any

from coverdrone.core.jit import per_drone
from coverdrone.onboard.flight.estimation.kalman import assign, fuse, variance_of
from coverdrone.onboard.flight.estimation.segments import span_m, states_of
from coverdrone.onboard.flight.estimation.state import DIRECTIONS, FIRST_DIRECTION, HEADING

SHORTEST_ALIGNED_M = 1.2
SHORTEST_FOUNDER_M = 2.0
FEWEST_HITS = 10
SETTLED_SLOPE = math.radians(1.5)
"""A wall's direction must be known this well, as seen from the drone, before it is compared."""
ALIGNMENT_SIGMAS = 2.5
END_PLAY_M = 0.03
"""How far a wall that follows a direction may stray from it, from end to end."""

_SQUARE = math.pi / 2


@per_drone
def align(ekf: Any, wall: Any, slot: int) -> None:
    """Tie a wall to the best supported direction that it follows, or found a new one."""
    _, slope = states_of(slot)
    if span_m(wall) < SHORTEST_ALIGNED_M or wall.hits < FEWEST_HITS:
        return
    if variance_of(ekf, (slope, HEADING), (1.0, -1.0)) > SETTLED_SLOPE**2:
        return
    angle = math.atan2(wall.sin, wall.cos) + math.atan(ekf.mean[slope])
    play = (END_PLAY_M / span_m(wall)) ** 2
    support_m = ekf.direction_support_m
    best, best_skew, weakest = -1, 0.0, 0
    for number in range(DIRECTIONS):
        direction = FIRST_DIRECTION + number
        skew = (angle - ekf.mean[direction] + _SQUARE / 2) % _SQUARE - _SQUARE / 2
        follows = skew**2 < ALIGNMENT_SIGMAS**2 * (variance_of(ekf, (slope, direction), (1.0, -1.0)) + play)
        if follows and support_m[number] > (support_m[best] if best >= 0 else 0.0):
            best, best_skew = number, skew
        if support_m[number] < support_m[weakest]:
            weakest = number
    if best >= 0:
        fuse(ekf, (slope, FIRST_DIRECTION + best), (1.0, -1.0), -best_skew, play)
        support_m[best] += span_m(wall)
        wall.aligned = True
    elif span_m(wall) > SHORTEST_FOUNDER_M:
        assign(ekf, FIRST_DIRECTION + weakest, angle, (slope, slope, slope), (1.0, 0.0, 0.0), play)
        support_m[weakest] = span_m(wall)
        wall.aligned = True
