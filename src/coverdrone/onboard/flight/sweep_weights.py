"""What the search for a sweep values. `lookahead` flies with the untrained weights, and training moves them all.

A step of a plan earns 1 for a full swath of open floor. The rest of its reward is each weight times the thing that it
names. Policy files store the weights in this order.
"""

import numpy as np

# Each has its untrained value, and then how far training nudges it. A smaller nudge is lost in the luck of a flight.
_TERMS = {
    # Counted in cells of open floor.
    "outline": (-2.4, 0.6),  # for each cell's length that the outline of the open floor gains
    "piece": (0, 4),  # for each piece that the open floor gains, or hole that it loses
    "wall_cell": (0, 0.25),  # for each covered cell that is too near a wall to fly over
    # Counted in swaths.
    "turn": (-0.35, 0.13),  # for each radian
    "toward_open_floor": (0, 0.08),  # for a course toward the middle of the open floor on the board
    "unseen": (-0.1, 0.15),  # for ending on floor that has not been seen
    "tight": (0, 0.1),  # for ending where the body has little to spare
    # For the first step alone.
    "momentum": (0, 0.2),  # for the present velocity along its course
    "on_axis": (0, 0.1),  # for a course along one of the building's axes
    # How it plans.
    "step_radii": (0.38, 0.05),  # a step's length, in the footprint's radius
    "least_gain": (0.16, 0.09),  # if the first steps cover less of a swath each, no sweep is worth flying
    "least_gain_in_travel": (0.35, 0.12),  # the same, to break off a route
    "least_greedy_gain": (0.75, 0.3),  # with no sweep, the `NEAR_NEW` below which it travels and is not greedy
}

SWEEP_WEIGHTS = np.dtype([(name, np.float32) for name in _TERMS])
UNTRAINED, SPREADS = np.array(list(_TERMS.values()), np.float32).T
