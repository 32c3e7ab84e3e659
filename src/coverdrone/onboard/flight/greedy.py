"""The frontier rule in flight: take the course that covers most along the edge of what is covered, or else travel."""

import math

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.jit import per_drone
from coverdrone.core.numeric import Float32s, Mask
from coverdrone.onboard.flight.control import TRAVEL
from coverdrone.onboard.flight.features import NEAR_NEW
from coverdrone.onboard.flight.settings import COURSES

# Of the `COURSE_FEATURES`. It likes new floor and its edges, and dislikes a course that leaves a rim to come back for.
_WEIGHTS = np.array([1, 1.85, -1.25, -0.15, -0.45, -0.26], np.float32)
_STRAIGHT_ON = 0.21 * np.cos(np.linspace(0, 2 * np.pi, COURSES, endpoint=False))


@per_drone
def greedy_options(
    observations: Float32s, masks: Mask, least_new: Float32s, drones: NDArray[np.int64], options: NDArray[np.int64]
) -> None:
    """A drone travels unless the `NEAR_NEW` of some course is above its `least_new`."""
    for i in drones:
        features = observations[i]
        options[i], best_worth = TRAVEL, -math.inf
        for turns in range(COURSES):
            if not (masks[i, turns] and features[NEAR_NEW * COURSES + turns] > least_new[i]):
                continue
            weighed = np.float32(0)
            for feature in range(len(_WEIGHTS)):
                weighed += _WEIGHTS[feature] * features[feature * COURSES + turns]
            worth = weighed + _STRAIGHT_ON[turns]
            if worth > best_worth:
                options[i], best_worth = turns, worth
