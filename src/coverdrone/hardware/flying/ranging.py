"""One range a tick from each sensor. None is used twice, and all of a tick's were measured at about one moment."""

import math
from collections import Counter, deque
from statistics import median_low

from coverdrone.core.drone_file import Calibration, DroneFile

_OLDEST_S, _TOGETHER_S = 0.2, 0.06


class Ranging:
    def __init__(self, drone: DroneFile) -> None:
        self._calibration = {name: drone.calibration.get(name, Calibration()) for name in drone.sensor_names}
        self._waiting: dict[str, deque[tuple[float, float]]] = {name: deque(maxlen=50) for name in drone.sensor_names}
        self._newest_s = dict.fromkeys(drone.sensor_names, -math.inf)
        self._stamps: dict[str, int] = {}
        self.latest_m = dict.fromkeys(drone.sensor_names, math.nan)
        self.counts, self.valid_counts = Counter[str](), Counter[str]()
        self.ring_heard_s, self.turning, self._stuck = -math.inf, False, False
        self._ring_m: dict[str, float] = {}

    def add(self, name: str, moment_s: float, measured_m: float, now_s: float, stamp: int) -> None:
        """`moment_s` is on the autopilot's clock. A message with the `stamp` of the last one is only an echo of it."""
        if moment_s <= self._newest_s[name] or (stamp and stamp == self._stamps.get(name)):
            return
        calibration = self._calibration[name]
        self._newest_s[name], self._stamps[name] = moment_s, stamp
        self.latest_m[name] = range_m = round(max((measured_m - calibration.offset_m) / calibration.scale, 0.0), 4)
        self._waiting[name].append((moment_s, range_m))
        self.counts[name] += 1
        if not math.isnan(range_m):
            self.valid_counts[name] += 1
            if name != "luna":
                self._hear_ring(name, range_m, now_s)

    def _hear_ring(self, name: str, range_m: float, now_s: float) -> None:
        """An autopilot may go on sending its last ranges. A ring that turns near a wall and never changes is stale."""
        changed, self._ring_m[name] = range_m != self._ring_m.get(name), range_m
        self._stuck = (self._stuck or self.turning) and not changed and min(self._ring_m.values()) < math.inf
        if not self._stuck:
            self.ring_heard_s = now_s

    def _nearest(self, moment_s: float, within_s: float) -> dict[str, tuple[float, float]]:
        nearest = {
            name: min(waiting, key=lambda sample: abs(sample[0] - moment_s))
            for name, waiting in self._waiting.items()
            if waiting
        }
        return {name: sample for name, sample in nearest.items() if abs(sample[0] - moment_s) <= within_s}

    def take(self, moment_s: float) -> tuple[float, list[float]]:
        """When the ranges nearest to that moment were measured, and the ranges. Any that are missing are `nan`."""
        moment_s = median_low([when_s for when_s, _ in self._nearest(moment_s, _OLDEST_S).values()] or [moment_s])
        taken = self._nearest(moment_s, _TOGETHER_S)
        for name, (when_s, _) in taken.items():
            while self._waiting[name] and self._waiting[name][0][0] <= when_s:
                self._waiting[name].popleft()
        return moment_s, [taken[name][1] if name in taken else math.nan for name in self._waiting]
