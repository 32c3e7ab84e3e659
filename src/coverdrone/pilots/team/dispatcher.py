"""Which floor is whose, and when to turn for home.

Every few seconds a drone measures the way from itself and from its mark to each block of the building. It then shuns
what is outside the zones, what this battery is too short for, and what a teammate is nearer to. The pilot still chooses
its own courses, and routes still pick their own goals, among what is left.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import ndimage

from coverdrone.onboard.flight.computer import FlightComputer
from coverdrone.onboard.flight.mission import BATTERY, DONE, EXPLORING, RETURNING, enter
from coverdrone.onboard.flight.routes import SHUNNED
from coverdrone.onboard.team.distances import BLOCK_M
from coverdrone.pilots.team.atlas import Atlas
from coverdrone.pilots.team.stages import course_directions, point_of
from coverdrone.pilots.team.ways import Ways, measure
from coverdrone.pilots.team.zones import Zones

_REFRESH_TICKS, _HURRIED_REFRESH_TICKS = 40, 12

_HOME_SHARE, _OUT_SHARE = 0.8, 0.85  # of full speed
_FACING_SHARE = 0.68  # of those, for a drone that must face its course
_RESERVE_S, _RESERVE_SHARE = 10.0, 0.035  # left on getting home, for the landing and a person in a door
_LEAST_WORK_S = 8.0  # floor that a full battery could cover for less than this is out of reach
_FREE_DETOUR_S = 4.0
_DETOUR_WORTH = 1.0  # seconds of covering that each second of a longer detour must leave time for
_HOMEWARD_S = 3.0  # with less than this to spare, it covers only toward home
_HOMEWARD_COS = 0.4
_LOOK_AHEAD_M = 0.6
_MUCH_M2 = 1.5  # of wide open places: while so much is left, no trip is too long and the job is not done
_ENOUGH, _SCRAP_OPEN = 0.955, 0.25  # short of that share of the floor, it then goes for scraps that are only so open
_SHARE_SOFTNESS_M, _SHARE_POWER = 2.0, 2.0
_COVERED_COST = 0
_FAR_FIRST = 0.0
_SMALL_M2 = 2.0


class Dispatcher:
    def __init__(self, atlas: Atlas, zones: Zones, computer: FlightComputer) -> None:
        self._atlas, self._zones, self._computer = atlas, zones, computer
        self._own, self._limits = computer.state.stages[0], computer.state.params[0]["mission"]
        self._mission = self._own["mission"]
        drone = computer.settings.drone
        speed_mps = drone.speed_mps * (_FACING_SHARE if drone.faces_course else 1)
        self._home_mps, self._out_mps = _HOME_SHARE * speed_mps, _OUT_SHARE * speed_mps
        self._battery_s = float(self._limits["endurance_s"])
        self._travel_mps = float(self._limits["travel_mps"])
        self._stale_ticks = _REFRESH_TICKS
        self._spare_s = math.inf
        self._is_cut_short = self._has_work = self._is_mopping_up = False
        self._terrain = computer.state.params[0]["terrain"]
        self._least_open = float(self._terrain["least_open"])
        self.ways: Ways | None = None
        self.is_much_left = True
        self.had_full_battery = True
        self._own["route"]["covered_cost"] = _COVERED_COST

    @property
    def is_exploring(self) -> bool:
        return bool(self._mission["phase"] == EXPLORING)

    def steer(self, is_due: bool, teammates: Sequence["Dispatcher"]) -> None:
        """On each tick, between perceiving and deciding."""
        mission, airborne_s = self._mission, float(self._own["motion"]["airborne_s"])
        if self._is_cut_short and mission["ending"] == DONE:
            mission["ending"] = BATTERY
        mission["measured_s"] = airborne_s  # so a lone drone's own, far more wary check of the battery never comes due
        self._stale_ticks += 1
        if not (is_due and self.is_exploring):
            return
        place_m, left_s = point_of(self._own["place"]), self._left_s(airborne_s)
        is_hurried = self._spare_s < 2 * _HOMEWARD_S
        if not self.ways or self._stale_ticks >= (_HURRIED_REFRESH_TICKS if is_hurried else _REFRESH_TICKS):
            self._stale_ticks = 0
            self.ways = measure(self._atlas, self._computer.state, place_m, point_of(mission, "home_"))
            self._share_out(self.ways, place_m, left_s, teammates)
        self._spare_s = left_s - self.ways.retraced_m[self.ways.block_at(place_m)] / self._home_mps
        if self._spare_s < 0 or (self._is_cut_short and not self._has_work):
            enter(mission, RETURNING, BATTERY)
        # A lone drone gives up when its trips stop paying. In a large building, one that pays may take minutes.
        self._limits["travel_mps"] = math.inf if self.is_much_left else self._travel_mps
        if self.is_much_left:
            mission["spent_s"] = min(mission["spent_s"], 0 if self._is_mopping_up else mission["credit_s"] / 2)
        self._forbid_courses(self.ways)

    def _left_s(self, airborne_s: float) -> float:
        """To be home in."""
        full_s, told_s = self._battery_s - airborne_s, float(self._mission["time_left_s"])
        self.had_full_battery &= told_s >= full_s - _RESERVE_S
        return min(full_s, told_s) - _RESERVE_S - _RESERVE_SHARE * airborne_s

    def _share_out(self, ways: Ways, place_m: complex, left_s: float, teammates: Sequence["Dispatcher"]) -> None:
        there_s, home_s = ways.from_here_m / self._out_mps, ways.from_home_m / self._home_mps
        full_s = self._battery_s * (1 - _RESERVE_SHARE) - _RESERVE_S - _LEAST_WORK_S
        self._wanted = self._zones.wanted_blocks(ways.box) & (ways.from_home_m / self._out_mps + home_s < full_s)
        # The next battery is free, so a long detour is not made on the last of this one.
        work_s, detour_s = left_s - there_s - home_s, there_s + home_s - home_s[ways.block_at(place_m)]
        full_work_s = full_s + _LEAST_WORK_S - 2 * home_s
        worth = _DETOUR_WORTH * np.clip(full_work_s / (2 * home_s + _RESERVE_S) / 2, 0, 1) if full_s < math.inf else 1
        is_feasible = work_s > worth * np.maximum(detour_s - _FREE_DETOUR_S, 0)
        goals = self._wanted & ways.is_joined & (ways.appeals > 0)
        large = goals & (ways.appeals >= self._limits["large_appeal"])
        is_wide_open = np.count_nonzero(large) * BLOCK_M**2 > _MUCH_M2
        self._is_mopping_up = not is_wide_open and self._zones.covered_share(ways.box, self._wanted) < _ENOUGH
        self._terrain["least_open"] = _SCRAP_OPEN if self._is_mopping_up else self._least_open
        self.is_much_left = bool(is_wide_open or (self._is_mopping_up and goals.any()))
        self._is_cut_short = bool((goals & ~is_feasible).any())
        self._has_work = bool((goals & is_feasible).any())

        favour = (self._wanted & is_feasible).astype(np.float32)
        for other in teammates:
            if other.is_exploring and other.ways and other.ways.box == ways.box:
                nearness = (other.ways.from_here_m + _SHARE_SOFTNESS_M) / (ways.from_here_m + _SHARE_SOFTNESS_M)
                favour *= np.minimum(nearness, 1) ** _SHARE_POWER
        if _SMALL_M2:
            patches, _ = ndimage.label(ndimage.maximum_filter(goals, 2))
            areas_m2 = np.bincount(patches[goals], minlength=patches.max() + 1) * BLOCK_M**2
            areas_m2[0] = _SMALL_M2
            favour *= (areas_m2 / (areas_m2 + _SMALL_M2))[patches]
        if _FAR_FIRST:
            favour *= (ways.from_home_m + 3) ** _FAR_FIRST
        favour = np.minimum(favour / (favour[goals].max(initial=0) or 1), 1)
        self._atlas.square(self._computer.state.shunning)[ways.box.blocks] = SHUNNED - np.ceil(SHUNNED * favour)

    def _forbid_courses(self, ways: Ways) -> None:
        stop_m = point_of(self._own["place"], "stop_")
        ahead: Any = ways.blocks_at(stop_m + _LOOK_AHEAD_M * course_directions(self._own))
        permitted = self._computer.permitted[0]
        permitted &= self._wanted[ahead]
        if self._spare_s < _HOMEWARD_S:
            progress_m = ways.from_home_m[ways.block_at(stop_m)] - ways.from_home_m[ahead]
            permitted &= progress_m > _HOMEWARD_COS * _LOOK_AHEAD_M
