"""What the search for a sweep values. `lookahead` flies with the untrained weights, and training moves them all.

A step of a plan earns 1 for a full swath of open floor. The rest of its reward is each weight times the thing that it
names. Policy files store the weights in this order.
"""

import numpy as np

# Each has its untrained value, and then how far training nudges it. A smaller nudge is lost in the luck of a flight.
_TERMS = {
    # Counted in cells of open floor.
    "outline": (-2.4, 1.1),  # for each cell's length that the outline of the open floor gains
    "core_cell": (0, 0.45),  # for each cell that the step takes off the open floor's core, beyond those that it covers
    "core_piece": (0, 11),  # for each piece that the core gains, or hole that it loses
    "wall_cell": (0, 0.45),  # for each covered cell that is too near a wall to fly over
    "cell_in_the_open": (0, 0.54),  # for each covered cell, times how much of the floor round it is open
    # Counted in swaths.
    "turn": (-0.35, 0.23),  # for each radian
    "sharp_turn": (0, 0.18),  # for its square
    "toward_open_floor": (0, 0.18),  # for a course toward the middle of the open floor on the board
    "stray": (0, 0.23),  # for ending away from where the last plan would be by then
    "unseen": (-0.1, 0.22),  # for ending on floor that has not been seen
    "covered": (0, 0.27),  # or on floor that is covered
    "crowding": (0, 0.27),  # for the cells of wall round its end
    "blind": (0, 0.36),  # for a course that the care for glass would forbid
    "tight": (0, 0.36),  # for one of the first few steps that ends where the body has little to spare
    # For the first step alone.
    "shielded": (0, 0.72),  # for how much of full speed along its course the shield would now refuse
    "momentum": (0, 0.54),  # for the present velocity along its course
    "on_axis": (0, 0.27),  # for a course along one of the building's axes
    # How it plans.
    "step_radii": (0.38, 0.081),  # a step's length, in the footprint's radius
    "footprint_share": (0.95, 0.072),  # of the map's footprint, which is generous, that a plan counts on
    "least_gain": (0.16, 0.13),  # if the first steps cover less of a swath each, no sweep is worth flying
    "least_gain_in_travel": (0.35, 0.16),  # the same, to break off a route
    "least_greedy_gain": (0.75, 0.45),  # with no sweep, the `NEAR_NEW` below which it travels and is not greedy
}

SWEEP_WEIGHTS = np.dtype([(name, np.float32) for name in _TERMS])
UNTRAINED, SPREADS = np.array(list(_TERMS.values()), np.float32).T
