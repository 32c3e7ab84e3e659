"""Faults. Each begins at a uniform moment within the first ideal time, and lasts."""

from dataclasses import dataclass

from coverdrone.core.drone import FlightDrone
from coverdrone.core.errors import InputError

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
    """`where` is a sensor's name, a group's such as `tof`, `all`, or `one` for one drawn anew for each flight."""

    kind: str = "none"
    where: str = "all"

    @classmethod
    def parse(cls, text: str, drone: FlightDrone) -> "Fault":
        kind, _, where = text.partition(":")
        if kind not in KINDS:
            raise InputError(f"fault {text!r}: the kinds are {', '.join(KINDS)}")
        if kind not in KINDS[DARK:DRIFT]:
            if where:
                raise InputError(f"fault {text!r}: write {kind}")
        elif where != "one" and not any(cls(kind, where).strikes(drone)):
            places = [group.places for group in drone.sensor_groups]
            raise InputError(f"fault {text!r}: write {kind}:WHERE, with one of {', '.join(places)}, one, all")
        return cls(kind, where or "all")

    def strikes(self, drone: FlightDrone) -> list[bool]:
        """For each sensor. Striking none leaves the choice to each flight."""
        return [self.where in (sensor.name, sensor.group, "all") for sensor in drone.sensor_list]

    def __str__(self) -> str:
        return f"{self.kind}:{self.where}" if self.kind in KINDS[DARK:DRIFT] else self.kind
