"""One range a tick from each sensor. None is used twice, and all of a tick's were measured at about one moment."""

import math
from collections import Counter, deque
from statistics import median_low

from coverdrone.core.drone_file import DroneFile

_OLDEST_S = 0.2  # of a range that is still used
_TOGETHER_S = 0.06  # in which a spinning body turns by about 5°
_OUTSIDE_AGE_S = 0.02  # half of a VL53L0X's measurement, and the sending of a line
_ONE_BURST_S = 0.01  # between stamps that were made together
_HOLDING_TICKS = 50  # after which a burst may have drifted clear of the tick
_MOST_WAITING = 50  # from each sensor, while nothing takes them


def essential_sensors(drone: DroneFile) -> set[str]:
    """Their names. A flight can do without those on a servo, if it has others."""
    return {sensor.name for sensor in drone.sensor_list if not sensor.on_servo} or set(drone.sensor_names)


class Ranging:
    def __init__(self, drone: DroneFile) -> None:
        names = drone.sensor_names
        self._essential = essential_sensors(drone)
        self._calibration = {name: drone.calibration_of(name) for name in names}
        self._delay_s = drone.wiring.range_delay_s
        self._waiting = {name: deque[tuple[float, float]](maxlen=_MOST_WAITING) for name in names}
        self._newest_s = dict.fromkeys(names, -math.inf)
        self._stamps: dict[str, int] = {}
        self._last_valid_m: dict[str, float] = {}
        self._from_outside: set[str] = set()
        self._missed_s: dict[str, float] = {}
        self._known_to_s = -math.inf
        self._holding_ticks = 0
        self._stuck = False
        self.latest_m = dict.fromkeys(names, math.nan)
        self.counts = Counter[str]()
        self.valid_counts = Counter[str]()
        self.turning = False
        self.heard_s = -math.inf
        """When an essential sensor last had news."""

    def add(self, name: str, moment_s: float, measured_m: float, now_s: float, stamp: int) -> None:
        """`moment_s` is on the autopilot's clock. A message with the `stamp` of the last one is only an echo of it."""
        is_echo = stamp and stamp == self._stamps.get(name)
        if moment_s > self._newest_s[name] and not is_echo and name not in self._from_outside:
            self._stamps[name] = stamp
            self._add(name, moment_s, measured_m, now_s)

    def add_from_outside(self, name: str, moment_s: float, measured_m: float, now_s: float) -> None:
        """For `Vehicle.hear_range`. From then on, whatever the vehicle sends under that name is ignored."""
        self._from_outside.add(name)
        if math.isfinite(moment_s):
            self._add(name, moment_s - _OUTSIDE_AGE_S, measured_m, now_s)

    def _add(self, name: str, moment_s: float, measured_m: float, now_s: float) -> None:
        calibration = self._calibration[name]
        self._newest_s[name] = moment_s
        self.latest_m[name] = range_m = round(max((measured_m - calibration.offset_m) / calibration.scale, 0.0), 4)
        self._waiting[name].append((moment_s - self._delay_s, range_m))
        self.counts[name] += 1
        if abs(moment_s - self._delay_s - self._missed_s.get(name, math.inf)) < _ONE_BURST_S:
            self._holding_ticks = _HOLDING_TICKS
        if not math.isnan(range_m):
            self.valid_counts[name] += 1
            if name in self._essential:
                self._hear_essential(name, range_m, now_s)

    def _hear_essential(self, name: str, range_m: float, now_s: float) -> None:
        """An autopilot may repeat its last ranges. Any that never change as it turns near a wall are stale."""
        changed = range_m != self._last_valid_m.get(name)
        self._last_valid_m[name] = range_m
        self._stuck = (self._stuck or self.turning) and not changed and min(self._last_valid_m.values()) < math.inf
        if not self._stuck:
            self.heard_s = now_s

    def _nearest(self, moment_s: float, within_s: float) -> dict[str, tuple[float, float]]:
        nearest = {
            name: min(waiting, key=lambda sample: abs(sample[0] - moment_s))
            for name, waiting in self._waiting.items()
            if waiting
        }
        return {name: sample for name, sample in nearest.items() if abs(sample[0] - moment_s) <= within_s}

    def take(self, moment_s: float) -> tuple[float, list[float]]:
        """When the ranges nearest to that moment were measured, and the ranges. Any that are missing are `nan`.

        A slow link spreads a burst out. If the tick cuts it in two, the same sensors would be missed on every tick, so
        for a while each burst is taken a tick later, when it is whole.
        """
        if self._holding_ticks and abs(moment_s - self._known_to_s) <= _OLDEST_S:
            moment_s = self._known_to_s
        else:
            moment_s = median_low([when_s for when_s, _ in self._nearest(moment_s, _OLDEST_S).values()] or [moment_s])
        taken = self._nearest(moment_s, _TOGETHER_S)
        self._holding_ticks = max(self._holding_ticks - 1, 0)
        self._known_to_s = max(self._newest_s.values()) - self._delay_s
        self._missed_s = dict.fromkeys(self._waiting.keys() - taken.keys(), moment_s)
        for name, (when_s, _) in taken.items():
            while self._waiting[name] and self._waiting[name][0][0] <= when_s:
                self._waiting[name].popleft()
        return moment_s, [taken[name][1] if name in taken else math.nan for name in self._waiting]
