"""How long a battery has before its reserve, by the clock and by the vehicle's own reading."""

import math
from collections import deque
from statistics import linear_regression

_WINDOW_S = 60  # holds several whole-percent steps, and still follows a drain that quickens
_SHORTEST_WINDOW_S = 10  # in any less, a single step would look like a steep drain
_STEP_PERCENT = 1  # a whole-percent reading shows the reserve up to this much early


class BatteryGauge:
    def __init__(self, endurance_s: float, reserve_percent: float, take_off_s: float) -> None:
        """An `endurance_s` of 0 is unknown."""
        self._reserve_percent = reserve_percent
        self._rated_percent_per_s = 100 / endurance_s if endurance_s else 0.0
        self._due_s = take_off_s + endurance_s * (1 - reserve_percent / 100) if endurance_s else math.inf
        self._times_s = deque[float]()
        self._percents = deque[float]()

    def time_left_s(self, now_s: float, percent: float) -> float:
        """Call it on each tick in the air. A `percent` of `nan` is no reading."""
        if not math.isnan(percent):
            self._times_s.append(now_s)
            self._percents.append(percent)
            while self._times_s[0] < now_s - _WINDOW_S:
                self._times_s.popleft()
                self._percents.popleft()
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
