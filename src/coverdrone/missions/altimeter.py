"""The height over the floor that the drone took off from.

No one source can be believed. An estimator follows the air pressure, or rises with the furniture. The downward range
steps at a table's edge, and the upward one at a door. So the height is carried on by the rate of climb, and each range
corrects it, and that rate's bias, only while the surface that it meets stays level: a complementary filter.

An edge also upsets an estimator's rate of climb, for seconds and by as much as a wide cone's ramp over an edge. So once
a sensor has shown that it crosses an edge in one step, a ramp in its range is always the drone's own rise.
"""

import math
from collections import deque
from itertools import pairwise
from statistics import median

from coverdrone.core.numeric import clamped
from coverdrone.vehicles.vehicle import VehicleState

_STEP_M = 0.09  # within the window: more than noise, and than the 0.11 m/s by which a barometer's climb may be out
_WINDOW_TICKS = 5  # a cone takes about twice as long to cross an edge
_SHARP_M = 0.2  # in one tick, between two steady ones: no cone is so quick
_STEADY_M = 0.05  # in one tick: noise, and an error in the rate of climb
_GAIN_PER_S = 1.0  # slow beside the crossing of an edge, and quick beside an estimator's drift
_SURE_GAIN_PER_S = 4  # while both ranges tell the same, or no edge can pass for a rise
_BIAS_GAIN_PER_S2 = _GAIN_PER_S**2 / 4  # critically damped
_FORGETTING_MPS = 0.01  # furniture is crossed in seconds, so a surface that stays is the floor
_MEDIAN_TICKS = 5  # so that a wild range, even one that is held for two ticks, is not acted on


class _Surface:
    """What one sensor meets. A *sighting* is its level by the range and the dead-reckoned height."""

    def __init__(self, level_m: float) -> None:
        self.level_m = level_m
        self._sightings_m = deque[float](maxlen=_WINDOW_TICKS + 1)
        self._edge_ticks = 0
        self.has_sharp_edges = False

    def change_m(self, sighting_m: float) -> float:
        """Over the window, or `nan` if it is not seen."""
        if not math.isfinite(sighting_m):
            return math.nan
        self._sightings_m.append(sighting_m)
        if self._has_just_stepped():
            self.has_sharp_edges = True
            self._sightings_m = deque(self._sightings_m, maxlen=2)
            self._edge_ticks = 1
        return sighting_m - self._sightings_m[0]

    def _has_just_stepped(self) -> bool:
        match [abs(late_m - early_m) for early_m, late_m in pairwise(self._sightings_m)]:
            case [*_, before_m, step_m, after_m]:
                return step_m > _SHARP_M and max(before_m, after_m) < _STEADY_M
        return False

    def innovation_m(self, seen_level_m: float, is_edge: bool) -> float:
        """How much higher the drone is than was thought, or `nan` if this range cannot tell."""
        if not math.isfinite(seen_level_m):
            return math.nan
        if math.isnan(self.level_m):
            self.level_m = seen_level_m
        if is_edge or self._edge_ticks:
            self.level_m += self._sightings_m[-1] - self._sightings_m[-2 if self._edge_ticks else 0]
            self._edge_ticks = len(self._sightings_m) if is_edge else self._edge_ticks - 1
            return math.nan
        return self.level_m - seen_level_m


class Altimeter:
    def __init__(self, state: VehicleState) -> None:
        self._last = state
        self._floor = _Surface(0.0)
        self._ceiling = _Surface(math.nan)
        self._ups_m = deque([math.inf] * _MEDIAN_TICKS, maxlen=_MEDIAN_TICKS)
        self._reckoned_m = self._bias_mps = 0.0
        self.height_m = state.height_m
        self.is_cruising = False
        """Until then it is over the take-off point, where the downward range is the height."""

    @property
    def furniture_m(self) -> float:
        """The height of what is below. Over stairs it is negative."""
        return self._floor.level_m

    @property
    def headroom_m(self) -> float:
        return median(self._ups_m)

    def update(self, state: VehicleState) -> None:
        """Once a tick."""
        last = self._last
        self._last = state
        self._ups_m.append(math.inf if math.isnan(state.up_m) else state.up_m)
        step_s = state.time_s - last.time_s
        if not math.isfinite(state.down_m):
            self._climb(state.height_m - last.height_m)
        elif self.is_cruising:
            self._climb((state.climb_mps - self._bias_mps) * step_s)
            self._correct(state, step_s)
        else:
            self.height_m = state.down_m

    def _climb(self, by_m: float) -> None:
        self.height_m += by_m
        self._reckoned_m += by_m

    def _correct(self, state: VehicleState, step_s: float) -> None:
        floor_change_m = self._floor.change_m(self._reckoned_m - state.down_m)
        ceiling_change_m = self._ceiling.change_m(self._reckoned_m + state.up_m)
        apart_m = abs(floor_change_m - ceiling_change_m)
        edge_m = math.inf if apart_m < _STEP_M else _STEP_M  # no edge moves both ranges alike
        below_m = self._floor.innovation_m(self.height_m - state.down_m, abs(floor_change_m) > edge_m)
        above_m = self._ceiling.innovation_m(self.height_m + state.up_m, abs(ceiling_change_m) > edge_m)
        # The ceiling is further off and its range noisier, so its level is learnt from the floor's.
        innovation_m = above_m if math.isnan(below_m) else below_m
        if not math.isnan(above_m - below_m):
            self._ceiling.level_m -= min(_GAIN_PER_S * step_s, 1) * (above_m - below_m)
        if not math.isnan(innovation_m):
            is_sure = apart_m < _STEP_M / 2 or (self._floor.has_sharp_edges and not math.isnan(below_m))
            gain_per_s = _SURE_GAIN_PER_S if is_sure else _GAIN_PER_S
            self.height_m += min(gain_per_s * step_s, 1) * innovation_m
            self._bias_mps -= _BIAS_GAIN_PER_S2 * step_s * innovation_m
        if not math.isnan(below_m):
            level_m = self._floor.level_m
            most_m = math.inf if abs(level_m) < _STEP_M else _FORGETTING_MPS * step_s
            self._lower_everything(clamped(level_m, most_m))

    def _lower_everything(self, by_m: float) -> None:
        self.height_m -= by_m
        self._floor.level_m -= by_m
        self._ceiling.level_m -= by_m
