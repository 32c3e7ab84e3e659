"""The terms of the reward. The kernel measures them, and a recipe weighs them."""

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.grid import address, cell
from coverdrone.core.jit import inlined, per_drone
from coverdrone.core.settings import Settings
from coverdrone.world.lab import LabWorld, Outcome, floor_of

_SIGHT_CELLS = 64


class Reward(Settings):
    """The weight of each term. The defaults are the original study's reward."""

    new_cell: float = 1.0
    late_cell: float = 0.0
    bump: float = -1.0
    boundary: float = 0.0
    useless: float = 0.0
    approach: float = 0.0
    nearness: float = 0.0


NEW_CELL, LATE_CELL, BUMP, BOUNDARY, USELESS, APPROACH, NEARNESS = range(len(Reward.model_fields))


@per_drone
def cells_to_unvisited(world: LabWorld, i: int) -> int:
    """The city-block distance to unvisited floor, through walls, and at most `_SIGHT_CELLS`."""
    body, floor = world.bodies[i], floor_of(world, i)
    here = address(floor, body.x, body.y)
    row, column, rows = here // floor.stride, here % floor.stride, world.plans[body.plan].rows
    for distance in range(1, _SIGHT_CELLS):
        for up in range(max(-distance, -row), min(distance, rows - 1 - row) + 1):
            for across in (distance - abs(up), abs(up) - distance):
                if 0 <= column + across < floor.stride and cell(floor, here + up * floor.stride + across) == 0:
                    return distance
    return _SIGHT_CELLS


@inlined
def add_outcome(terms: NDArray[np.float32], outcome: Outcome, coverage: float, weight: float) -> None:
    terms[NEW_CELL] += weight * outcome.new_cells
    # The last cells are the hardest to reach, so they are worth the most.
    terms[LATE_CELL] += weight * outcome.new_cells / (1.15 - coverage)
    terms[BUMP] += weight * outcome.bumped
    terms[BOUNDARY] += weight * outcome.boundary_change
