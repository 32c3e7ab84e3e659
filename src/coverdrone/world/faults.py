"""Faults. In flight each begins at a uniform moment within the first ideal time, and lasts."""

import math
from dataclasses import dataclass

from coverdrone.core.drone import FlightDrone
from coverdrone.core.errors import InputError
from coverdrone.core.jit import inlined
from coverdrone.core.range_sensor import names_by_group
from coverdrone.core.settings import LabDrone

KINDS = ("none", "dark", "zero", "clear", "frozen", "garbage", "biased", "noisy", "drift", "harsh")
NONE, DARK, ZERO, CLEAR, FROZEN, GARBAGE, BIASED, NOISY, DRIFT, HARSH = range(len(KINDS))
SENSOR_KINDS = KINDS[DARK:NOISY]

GARBAGE_M = 1.2  # the most that `garbage` reads
BIAS_M = 0.3  # what `biased` adds
WORSE = 5  # how many times its usual errors `noisy` gives a sensor, and `drift` the odometry
# `harsh` is the worst that users report: of a cone's reach, of the body's lag, and of the yaw drift.
HARSH_REACH_M = 0.7
HARSH_LAG_S = 0.7
HARSH_DRIFT_DPM = 4.0


@dataclass(frozen=True)
class Fault:
    """`where` is a sensor's name, a group's such as `tof`, `all`, or `one` for one drawn anew for each episode."""

    kind: str = "none"
    where: str = "all"

    @classmethod
    def parse(cls, text: str, drone: LabDrone | FlightDrone) -> "Fault":
        kind, _, where = text.partition(":")
        if kind not in KINDS:
            raise InputError(f"fault {text!r}: the kinds are {', '.join(KINDS)}")
        if kind in KINDS[DRIFT:] and not isinstance(drone, FlightDrone):
            raise InputError(f"fault {text!r} is for flights: the lab's point has no odometry and no lag")
        if kind not in KINDS[DARK:DRIFT]:
            if where:
                raise InputError(f"fault {text!r}: write {kind}")
        elif where != "one" and not any(cls(kind, where).strikes(drone)):
            groups = names_by_group(drone.sensor_names).items()
            places = [f"{group}, {names[0]} to {names[-1]}" if names[1:] else group for group, names in groups]
            raise InputError(f"fault {text!r}: write {kind}:WHERE, with one of {', '.join(places)}, one, all")
        return cls(kind, where or "all")

    def strikes(self, drone: LabDrone | FlightDrone) -> list[bool]:
        """For each sensor. Striking none leaves the choice to each episode."""
        groups = names_by_group(drone.sensor_names).items()
        return [self.where in (name, group, "all") for group, names in groups for name in names]

    def __str__(self) -> str:
        return f"{self.kind}:{self.where}" if self.kind in KINDS[DARK:DRIFT] else self.kind


@inlined
def faulty_range_m(fault: int, range_m: float, frozen_m: float, draw: float) -> float:
    if fault == DARK:
        return math.nan
    if fault == ZERO:
        return 0.0
    if fault == CLEAR:
        return math.inf
    if fault == FROZEN:
        return frozen_m
    return draw * GARBAGE_M if fault == GARBAGE else range_m + BIAS_M * (fault == BIASED)
