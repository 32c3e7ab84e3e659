"""Whether a battery is low, and how long it has before its reserve. Its voltage sags at each burst of throttle."""

import math
from collections import deque
from statistics import linear_regression, median

from coverdrone.core.drone import TICK_S
from coverdrone.vehicles.vehicle import VehicleState

_STEADYING_S = 5  # a reading must hold for half of this, which is two samples at the slowest usual rate
_WINDOW_S = 60  # holds several whole-percent steps, and still follows a drain that quickens
_SHORTEST_WINDOW_S = 10  # in any less, a single step would look like a steep drain
_STEP_PERCENT = 1  # a whole-percent reading shows the reserve up to this much early


class BatteryGauge:
    def __init__(self, endurance_s: float, reserve_percent: float, take_off_s: float) -> None:
        """An `endurance_s` of 0 is unknown."""
        self._reserve_percent = reserve_percent
        self._rated_percent_per_s = 100 / endurance_s if endurance_s else 0.0
        self._due_s = take_off_s + endurance_s * (1 - reserve_percent / 100) if endurance_s else math.inf
        self._recent = deque[VehicleState]()
        self._times_s = deque[float]()
        self._percents = deque[float]()

    def update(self, state: VehicleState) -> None:
        """Once a tick, from arming on."""
        self._recent.append(state)
        while self._recent[0].time_s < state.time_s - _STEADYING_S:
            self._recent.popleft()
        known = [each for each in self._recent if not math.isnan(each.battery_percent)]
        if known and known[-1].time_s - known[0].time_s >= _STEADYING_S / 2:
            self._times_s.append(median(each.time_s for each in known))
            self._percents.append(median(each.battery_percent for each in known))
            while self._times_s[0] < self._times_s[-1] - _WINDOW_S:
                self._times_s.popleft()
                self._percents.popleft()

    @property
    def is_low(self) -> bool:
        return sum(reads_low(each, self._reserve_percent) for each in self._recent) * TICK_S > _STEADYING_S / 2

    def time_left_s(self, now_s: float) -> float:
        return min(self._due_s, self._due_by_reading_s()) - now_s

    def _due_by_reading_s(self) -> float:
        if not self._times_s:
            return math.inf
        percent_per_s = self._rated_percent_per_s
        if self._times_s[-1] - self._times_s[0] >= _SHORTEST_WINDOW_S:
            percent_per_s = max(percent_per_s, -linear_regression(self._times_s, self._percents).slope)
        if percent_per_s <= 0:
            return math.inf
        return self._times_s[-1] + (self._percents[-1] - self._reserve_percent - _STEP_PERCENT) / percent_per_s


def reads_low(state: VehicleState, least_percent: float) -> bool:
    return state.battery_alarm or state.battery_percent <= least_percent
