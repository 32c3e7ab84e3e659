"""The classical frontier rule: take the leg that covers floor fastest, and travel when none is worth its ticks."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.grid import Grid
from coverdrone.core.jit import inlined, per_drone
from coverdrone.onboard.lab.options import STEPS, TRAVEL, Leg, forecast, nth_leg, worth
from coverdrone.onboard.lab.state import LabState, map_of

LEAST_RATE = 1.0  # new cells a tick: what stepping from cell to cell achieves
_TIDINESS = 0.15  # the new cells that a unit of tidiness is worth: enough to prefer a lane beside the last one
_UNSEEN_WORTH = 1.0  # an unseen cell counts as any other


@inlined
def rate_of(grid: Grid, drone: Any, leg: Leg) -> tuple[float, int]:
    """Its worth for each tick, and how many moves it would make."""
    ahead = forecast(grid, drone.x, drone.y, drone.heading_deg + leg.bearing_deg, leg.most_moves, leg.most_moves)
    return worth(ahead, _TIDINESS, _UNSEEN_WORTH) / (abs(leg.turns) + 1), ahead.moves


@per_drone
def greedy_option(state: LabState, i: int) -> int:
    drone, params, grid = state.drones[i], state.params[0], map_of(state, i)
    best, best_rate = TRAVEL, LEAST_RATE
    for number in range(STEPS + params.headings):
        leg = nth_leg(params, number)
        rate, _ = rate_of(grid, drone, leg)
        if rate > best_rate:
            best, best_rate = leg.option, rate
    return best


@per_drone
def greedy_options(state: LabState, drones: NDArray[np.int64], options: NDArray[np.int64]) -> None:
    for i in drones:
        options[i] = greedy_option(state, i)
