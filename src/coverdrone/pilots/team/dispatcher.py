"""Which floor is whose, and when to turn for home.

Every few seconds a drone measures the way from itself and from its mark to each block of the building. It then shuns
what it could not get home from, what is outside the zones, and what a teammate is nearer to. The pilot still chooses
its own courses, and routes still pick their own goals, among what is left.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.grid import Grid
from coverdrone.onboard.flight.computer import FlightComputer
from coverdrone.onboard.flight.mission import BATTERY, DONE, EXPLORING, RETURNING
from coverdrone.onboard.flight.routes import SHUNNED, STEP_COST
from coverdrone.onboard.flight.settings import COURSES
from coverdrone.onboard.team.distances import BLOCK_M, SHUT_TOLL, measure_ways, read_blocks
from coverdrone.pilots.team.atlas import Atlas, Box
from coverdrone.pilots.team.survey import Mask

Metres = NDArray[np.float32]

_REFRESH_TICKS, _HURRIED_REFRESH_TICKS = 30, 10
_ANY_FLOOR = np.array([SHUT_TOLL, 1, 1], np.int32)  # the toll of each kind of block
_RETRACING = np.array([SHUT_TOLL, 8, 1], np.int32)  # as on the route home
_FAR = 1 << 36

_HOME_SHARE = 0.8  # of full speed, on the way home
_OUT_SHARE = 0.85
_FACING_SHARE = 0.6  # of those, for a drone that must face its course
_RESERVE_S = 18.0  # left on getting home: for the landing, and for a person in a door
_LEAST_WORK_S = 10.0  # floor that a fresh battery could cover for less than this is out of reach
_HOMEWARD_S = 6.0  # with less than this to spare, it covers only toward home
_HOMEWARD_PROGRESS = 0.4
_LOOK_AHEAD_M = 0.6
_MUCH_M2 = 1.5  # of wide open places: while so much is left, no trip is too long and the job is not done
_SHARE_SOFTNESS_M, _SHARE_POWER = 2.0, 2.0
_CLAIMED = 0.0
_COVERED_COST = 0
_FAR_FIRST = 0.0
_NEAR_HOME_M = 0.0

_DIRECTIONS = np.exp(2j * np.pi * np.arange(2 * COURSES) / COURSES)


class Dispatcher:
    def __init__(self, atlas: Atlas, computer: FlightComputer) -> None:
        self._atlas, self._computer = atlas, computer
        own, params = computer.state.stages[0], computer.state.params[0]
        self._mission, self._place, self._limits = own["mission"], own["place"], params["mission"]
        self._own = own
        drone = computer.settings.drone
        speed_mps = drone.speed_mps * (_FACING_SHARE if drone.faces_course else 1)
        self._home_mps, self._out_mps = _HOME_SHARE * speed_mps, _OUT_SHARE * speed_mps
        self._battery_s = float(self._limits["endurance_s"])
        self._travel_mps = float(self._limits["travel_mps"])
        self._shunning = atlas.square(computer.state.shunning)
        self._stale_ticks = _REFRESH_TICKS
        self._spare_s = math.inf
        self._is_cut_short = False
        self.box = Box(0, 0, 0, 0)
        self.from_here_m: Metres = np.zeros((0, 0), np.float32)
        self.is_much_left = True
        self._shape: tuple[int, ...] = (0, 0)
        own["route"]["covered_cost"] = _COVERED_COST

    @property
    def is_exploring(self) -> bool:
        return bool(self._mission["phase"] == EXPLORING)

    def steer(self, is_due: bool, teammates: Sequence["Dispatcher"]) -> None:
        """On each tick, between perceiving and deciding."""
        mission, airborne_s = self._mission, self._own["motion"]["airborne_s"]
        if mission["ending"] == DONE and self._is_cut_short:
            mission["ending"] = BATTERY
        if not self.is_exploring:
            return
        self._stale_ticks += 1
        # The lone pilot's own check of the battery is far more wary, since it has no distances to hand.
        mission["measured_s"] = airborne_s
        if not is_due:
            return
        place_m = complex(self._place["x_m"], self._place["y_m"])
        left_s = min(self._battery_s - airborne_s, mission["time_left_s"]) - _RESERVE_S
        is_hurried = self._spare_s < 2 * _HOMEWARD_S
        if self._stale_ticks >= (_HURRIED_REFRESH_TICKS if is_hurried else _REFRESH_TICKS):
            self._measure(place_m)
            self._choose(left_s, teammates)
        self._spare_s = left_s - self._to_home_m[self._block_at(place_m)] / self._home_mps
        if self._spare_s < 0 or (self._is_cut_short and not self._has_work):
            mission["phase"], mission["phase_ticks"], mission["ending"] = RETURNING, 0, BATTERY
        self._limits["travel_mps"] = math.inf if self.is_much_left else self._travel_mps
        if self.is_much_left:
            mission["spent_s"] = min(mission["spent_s"], mission["credit_s"] / 2)
        self._mask_courses()

    def _block_at(self, places_m: Any) -> tuple[NDArray[np.int64], ...]:
        blocks, (rows, columns) = (np.asarray(places_m) - self.box.corner_m) / BLOCK_M, self._shape
        return np.minimum(np.maximum(blocks.imag, 1), rows - 2).astype(int), np.minimum(
            np.maximum(blocks.real, 1), columns - 2
        ).astype(int)

    def _measure(self, place_m: complex) -> None:
        state, self.box = self._computer.state, self._atlas.box
        self._stale_ticks = 0
        shape = self._shape = self._shunning[self.box.blocks].shape
        self._kinds, self._appeals = np.empty(shape, np.uint8), np.empty(shape, np.float32)
        grid = Grid(state.maps[0], self._atlas.stride)
        read_blocks(grid, state.params[0]["terrain"], self.box.west, self.box.south, self._kinds, self._appeals)
        home_m = complex(self._mission["home_x_m"], self._mission["home_y_m"])
        self.from_here_m, self._is_joined = self._ways_from(place_m, _ANY_FLOOR)
        self._to_home_m, _ = self._ways_from(home_m, _RETRACING)
        self._from_home_m, _ = self._ways_from(home_m, _ANY_FLOOR)

    def _ways_from(self, place_m: complex, tolls_by_kind: NDArray[np.int32]) -> tuple[Metres, Mask]:
        """Their lengths, and which of them cross nothing that the map has shut."""
        tolls = tolls_by_kind[self._kinds]
        row, column = map(int, self._block_at(place_m))
        near = tolls[row - 1 : row + 2, column - 1 : column + 2]
        np.minimum(near, tolls_by_kind[1], out=near)  # the drone itself may be in a tight place
        tolls[[0, -1]] = tolls[:, [0, -1]] = 0
        costs, lengths_m = np.full(tolls.shape, _FAR), np.full(tolls.shape, _FAR, np.float32)
        measure_ways(tolls, column, row, costs, np.empty(2 * tolls.size, np.int64), lengths_m)
        return lengths_m, costs < lengths_m * (STEP_COST / BLOCK_M) + SHUT_TOLL

    def _choose(self, left_s: float, teammates: Sequence["Dispatcher"]) -> None:
        wanted = self._atlas.wanted_blocks()
        home_s = self._from_home_m / self._home_mps
        fresh_s = self._battery_s - _RESERVE_S - _LEAST_WORK_S
        wanted &= self._from_home_m / self._out_mps + home_s < fresh_s
        is_feasible = self.from_here_m / self._out_mps + home_s < left_s
        goals = wanted & self._is_joined & (self._appeals > 0)
        large = goals & (self._appeals >= self._limits["large_appeal"])
        self.is_much_left = bool(np.count_nonzero(large) * BLOCK_M**2 > _MUCH_M2)
        self._is_cut_short = bool((goals & ~is_feasible).any())
        self._has_work = bool((goals & is_feasible).any())
        favour = (wanted & is_feasible).astype(np.float32)
        self._allowed = wanted
        for other in teammates:
            if other.is_exploring and other.box == self.box:
                nearness = (other.from_here_m + _SHARE_SOFTNESS_M) / (self.from_here_m + _SHARE_SOFTNESS_M)
                favour *= np.minimum(nearness, 1) ** _SHARE_POWER
        if _FAR_FIRST:
            favour *= (self._from_home_m + 3) ** _FAR_FIRST
        best = favour[goals].max(initial=0) or 1
        self._shunning[self.box.blocks] = SHUNNED - np.ceil(SHUNNED * np.minimum(favour / best, 1))

    def _mask_courses(self) -> None:
        course, stop_m = self._own["control"]["course"], complex(self._place["stop_x_m"], self._place["stop_y_m"])
        ahead = self._block_at(stop_m + _LOOK_AHEAD_M * _DIRECTIONS[course : course + COURSES])
        mask = self._computer.state.masks[0, :COURSES]
        mask &= self._allowed[ahead]
        if self._spare_s < _HOMEWARD_S:
            progress_m = self._from_home_m[self._block_at(stop_m)] - self._from_home_m[ahead]
            mask &= progress_m > _HOMEWARD_PROGRESS * _LOOK_AHEAD_M
