"""The height over the floor that the drone took off from.

No one source can be believed. An estimator follows the air pressure, or rises with the furniture. The downward range
steps at a table's edge, and the upward one at a door. So the height is carried on by the rate of climb, and each range
corrects it only while the surface that it meets stays level.
"""

import math
from collections import deque
from statistics import fmean, median

from coverdrone.vehicles.vehicle import VehicleState

_STEP_M = 0.08  # a greater surprise is an edge of the surface, and not noise or drift
_EDGE_S = 0.5  # a cone takes about a second to cross an edge, and goes on surprising us as it does
_GAIN_PER_S = 0.7  # slow beside the crossing of an edge, and quick beside an estimator's drift
_SURE_GAIN_PER_S = 4  # no edge moves both ranges alike
_FORGETTING_MPS = 0.01  # furniture is crossed in seconds, so a surface that stays is the floor
_MEDIAN_TICKS = 5  # so that a wild range, even one that is held for two ticks, is not acted on


class _Surface:
    """What one sensor meets."""

    def __init__(self, level_m: float) -> None:
        self.level_m = level_m
        self._edge_until_s = -math.inf

    def surprise_m(self, seen_level_m: float, now_s: float) -> float | None:
        """How much higher the drone is than was thought, or `None` if this range cannot tell."""
        if not math.isfinite(seen_level_m):
            return None
        surprise_m = self.level_m - seen_level_m
        if not abs(surprise_m) < _STEP_M:
            self._edge_until_s = now_s + _EDGE_S
        if now_s < self._edge_until_s:
            self.level_m = seen_level_m
            return None
        return surprise_m


class Altimeter:
    def __init__(self, state: VehicleState) -> None:
        self._last = state
        self._floor = _Surface(0.0)
        self._ceiling = _Surface(math.nan)
        self._ups_m = deque([math.inf] * _MEDIAN_TICKS, maxlen=_MEDIAN_TICKS)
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
        if not math.isfinite(state.down_m):
            self.height_m += state.height_m - last.height_m
        elif self.is_cruising:
            self._cruise(state, state.time_s - last.time_s)
        else:
            self.height_m = state.down_m

    def _cruise(self, state: VehicleState, step_s: float) -> None:
        self.height_m += state.climb_mps * step_s
        below_m = self._floor.surprise_m(self.height_m - state.down_m, state.time_s)
        above_m = self._ceiling.surprise_m(self.height_m + state.up_m, state.time_s)
        if surprises_m := [each for each in (below_m, above_m) if each is not None]:
            both_agree = len(surprises_m) == 2 and max(surprises_m) - min(surprises_m) < _STEP_M / 2
            self.height_m += min((_SURE_GAIN_PER_S if both_agree else _GAIN_PER_S) * step_s, 1) * fmean(surprises_m)
        if below_m is not None:
            level_m = self._floor.level_m
            most_m = math.inf if abs(level_m) < _STEP_M else _FORGETTING_MPS * step_s
            self._lower_everything(min(max(level_m, -most_m), most_m))

    def _lower_everything(self, by_m: float) -> None:
        self.height_m -= by_m
        self._floor.level_m -= by_m
        self._ceiling.level_m -= by_m
