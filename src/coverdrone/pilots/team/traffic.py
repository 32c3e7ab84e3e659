"""Keeping a team apart. The shield takes what it sees to stand still, so it is told where teammates are about to be.

Of two that block each other, as in a door, one gives way: it backs off the other's route and waits.
"""

from collections.abc import Sequence

import numpy as np

from coverdrone.core.units import CELL_M
from coverdrone.onboard.flight.computer import FlightComputer
from coverdrone.onboard.flight.features import LENGTH
from coverdrone.onboard.flight.mission import EXPLORING, RETURNING
from coverdrone.onboard.flight.routes import PATH_CELLS
from coverdrone.onboard.flight.settings import COURSES
from coverdrone.onboard.flight.shield import note_obstacle
from coverdrone.pilots.team.stages import Points, course_directions, point_of

_DOUBT_M = 0.1  # in where a teammate is
_HEED_M = 1.6  # between the bodies; any further apart, they ignore each other
# Where they may meet, both fly at half speed, so that they close no faster than one does on a wall that it sees.
_WARY_S, _WARY_SHARE = 1.6, 0.5
_NO_PLAN_DOUBT_M, _NO_PLAN_DOUBT_SHARE = 0.9, 0.1
_FORESIGHT_S = np.array([0.0, 0.5, 1.0])
_BERTH_M = 0.55  # between the body of one that gives way, and the other's as it passes
_ROUTE_CELLS = np.arange(0, 21, 2)
_LEAST_ROOM = 0.35  # of a course's `LENGTH`
_STEP_M = 0.4
_PATIENCE_TICKS = 60  # of giving way to no avail, after which the other does
_TOWARD_COS = 0.7  # a course so nearly at a teammate is forbidden


class Traffic:
    def __init__(self, computer: FlightComputer, number: int, mark_m: complex, has_plan: bool) -> None:
        self._computer = computer
        self._number = number
        self._own = computer.state.stages[0]
        self._place = self._own["place"]
        self._radius_m = computer.settings.drone.radius_m
        self._waited_ticks = 0
        self._rank = 0
        self._has_plan = has_plan
        self._control = computer.state.params[0]["control"]
        self._speed_mps = float(self._control["speed_mps"])
        self.place_m = self.mark_m = mark_m
        self.velocity_mps = 0j

    def note_place(self) -> None:
        self.place_m = point_of(self._place)
        self.velocity_mps = complex(self._place["x_mps"], self._place["y_mps"])

    @property
    def _is_under_way(self) -> bool:
        return bool(self._own["mission"]["phase"] <= RETURNING)

    @property
    def _priority(self) -> tuple[int, bool, int]:
        """One that is going home has the least battery."""
        return self._rank, self._own["mission"]["phase"] != EXPLORING, -self._number

    def _way_ahead_m(self) -> Points:
        ahead_m = self.place_m + self.velocity_mps * _FORESIGHT_S
        if not (cells := self._own["route"]["path_cells"]):
            return np.asarray(ahead_m)
        path = self._computer.state.paths[0, np.maximum(cells - 1 - _ROUTE_CELLS, 0) % PATH_CELLS]
        return np.append(ahead_m, (path[:, 0] + 0.5 + 1j * (path[:, 1] + 0.5)) * CELL_M)

    def keep_apart(self, teammates: Sequence["Traffic"]) -> complex | None:
        """Between perceiving and deciding. Returns where to go in order to give way, if it must."""
        may_meet = any(abs(other.place_m - self.place_m) < self._wary_m(other) for other in teammates)
        self._control["speed_mps"] = self._speed_mps * (_WARY_SHARE if may_meet else 1)
        near = [other for other in teammates if abs(other.place_m - self.place_m) < _HEED_M + 2 * self._radius_m]
        if not near:
            self._waited_ticks = self._rank = 0
            return None
        directions = course_directions(self._own)
        for other in near:
            self._warn_shield(other)
            toward = (other.place_m - self.place_m) / (abs(other.place_m - self.place_m) + 1e-9)
            self._computer.permitted[0] &= (directions / toward).real < _TOWARD_COS
        ways_m = [other._way_ahead_m() for other in near if other._is_under_way and other._priority > self._priority]
        if not (ways_m and self._is_under_way):
            return None
        way_m = np.concatenate(ways_m)
        needed_m = 2 * self._radius_m + _BERTH_M
        stop_m = point_of(self._place, "stop_")
        if abs(way_m - stop_m).min() > needed_m:
            return None
        self._waited_ticks += 1
        if self._waited_ticks > _PATIENCE_TICKS:
            self._waited_ticks = 0
            self._rank = 1 + max(other._rank for other in near)
        room = self._computer.state.observations[0, LENGTH * COURSES : (LENGTH + 1) * COURSES]
        targets_m = np.append(stop_m, stop_m + _STEP_M * directions[room >= _LEAST_ROOM])
        apart_m = abs(targets_m[:, None] - way_m).min(axis=1)
        from_bodies_m = abs(targets_m[:, None] - [other.place_m for other in near]).min(axis=1)
        return complex(targets_m[np.argmax(apart_m + from_bodies_m)])

    def _wary_m(self, other: "Traffic") -> float:
        """With no plan, two drones' frames may differ by their marks' errors, of place and of heading."""
        doubt_m = 0 if self._has_plan else _NO_PLAN_DOUBT_M + _NO_PLAN_DOUBT_SHARE * abs(other.mark_m - self.mark_m)
        return 2 * self._radius_m + _WARY_S * self._speed_mps + doubt_m

    def _warn_shield(self, other: "Traffic") -> None:
        to_local = complex(self._place["cos"], -self._place["sin"])
        for time_s in _FORESIGHT_S[:2]:
            offset_m = (other.place_m + time_s * other.velocity_mps - self.place_m) * to_local
            offset_m *= max(1 - (self._radius_m + _DOUBT_M) / (abs(offset_m) + 1e-9), 0.1)
            note_obstacle(self._computer.state.sectors[0], offset_m.real, offset_m.imag)
