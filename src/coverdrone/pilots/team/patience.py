"""When a job's drone gives up. A lone one does when its trips stop paying, but in a building a trip may take minutes.

So while much floor is left, the mission's credit is given back, as long as the drone covers floor or draws nearer to
some. When only scraps are left it is as impatient as a lone drone, unless they add up to too much of the floor.
"""

import math

import numpy as np

from coverdrone.core.numeric import Mask
from coverdrone.onboard.flight.state import FlightState
from coverdrone.onboard.team.distances import BLOCK_M
from coverdrone.pilots.team.chores import Chore
from coverdrone.pilots.team.ways import Ways
from coverdrone.pilots.team.zones import Zones

_MUCH_M2 = 1.5  # of wide open places
_ENOUGH = 0.955  # of the floor, by the drone's own generous map
_SCRAP_OPEN = 0.25  # the share of a goal's cells that must be open, when it mops up
_PROGRESS_CELLS = 25


class Patience:
    def __init__(self, state: FlightState, zones: Zones) -> None:
        self._own = state.stages[0]
        self._zones = zones
        self._limits = state.params[0]["mission"]
        self._terrain = state.params[0]["terrain"]
        self._travel_mps = float(self._limits["travel_mps"])
        self._least_open = float(self._terrain["least_open"])
        self._covered_cells = 0
        self._nearest_m = math.inf  # to a goal, since it last covered floor
        self.is_much_left = True

    def renew(self, ways: Ways, wanted: Mask, goals: Mask, shut_rooms: Mask) -> Chore[None]:
        large = goals & (ways.appeals >= self._limits["large_appeal"])
        is_wide_open = np.count_nonzero(large) * BLOCK_M**2 > _MUCH_M2
        is_mopping_up = not is_wide_open and (yield from self._zones.covered_share(ways.box, wanted)) < _ENOUGH
        self.is_much_left = bool(is_wide_open or (is_mopping_up and goals.any()))
        self._terrain["least_open"] = _SCRAP_OPEN if is_mopping_up else self._least_open
        aims = large if is_wide_open else goals if self.is_much_left else shut_rooms
        self._limits["travel_mps"] = math.inf if aims.any() else self._travel_mps  # so that no trip is too long
        if self._has_progressed(float(ways.from_here_m[aims].min(initial=math.inf))) and aims.any():
            mission = self._own["mission"]
            # Half of it, which leaves the drone picky, so that scraps wait for the wide open places.
            mission["spent_s"] = min(mission["spent_s"], mission["credit_s"] / 2 if is_wide_open else 0)

    def _has_progressed(self, nearest_m: float) -> bool:
        covered_cells = int(self._own["mapping"]["covered_cells"])
        if covered_cells > self._covered_cells + _PROGRESS_CELLS:
            self._covered_cells = covered_cells
            self._nearest_m = math.inf
            return True
        if nearest_m < self._nearest_m - BLOCK_M:
            self._nearest_m = nearest_m
            return True
        return False
