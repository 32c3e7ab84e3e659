"""The terms of the reward. The kernel measures them, and a recipe weighs them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import model_validator

from coverdrone.core.grid import address, cell
from coverdrone.core.jit import inlined, per_drone
from coverdrone.core.settings import Settings
from coverdrone.world.lab import LabWorld, Outcome, floor_of

RENAMED_TERMS = {"boundary": "outline"}
"""The names that stored configs and users' recipes may give a term, and the present ones."""

_SIGHT_CELLS = 64  # the side of the original study's maps; it bounds the cost of the search
_LATE_POLE = 1.15  # a late cell is worth 1 ÷ (this − coverage), so the last is worth nearly eight of the first


class Reward(Settings):
    """The weight of each term. The defaults are the original study's reward."""

    new_cell: float = 1.0
    late_cell: float = 0.0
    bump: float = -1.0
    outline: float = 0.0
    useless: float = 0.0
    approach: float = 0.0
    nearness: float = 0.0
    seen_cell: float = 0.0

    @model_validator(mode="before")
    @classmethod
    def _takes_former_names(cls, weights: Any) -> Any:
        # A change is added after the values that it replaces, so it wins under either name.
        if isinstance(weights, dict):
            return {RENAMED_TERMS.get(name, name): weight for name, weight in weights.items()}
        return weights


NEW_CELL, LATE_CELL, BUMP, OUTLINE, USELESS, APPROACH, NEARNESS, SEEN_CELL = range(len(Reward.model_fields))


@per_drone
def cells_to_unvisited(world: LabWorld, i: int) -> int:
    """The city-block distance to unvisited floor, through walls, and at most `_SIGHT_CELLS`."""
    body, floor = world.bodies[i], floor_of(world, i)
    here = address(floor, body.x, body.y)
    row, column = here // floor.stride, here % floor.stride
    rows = world.plans[body.plan].rows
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
    terms[LATE_CELL] += weight * outcome.new_cells / (_LATE_POLE - coverage)
    terms[BUMP] += weight * outcome.bumped
    terms[OUTLINE] += weight * outcome.outline_change
