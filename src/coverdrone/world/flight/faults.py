"""Faults. Each begins at a uniform moment within the first ideal time, and lasts."""

from dataclasses import dataclass

from coverdrone.core.drone import FlightDrone
from coverdrone.core.errors import InputError

KINDS = ("none", "dark", "zero", "clear", "frozen", "garbage", "biased", "noisy", "drift", "harsh")
NONE, DARK, ZERO, CLEAR, FROZEN, GARBAGE, BIASED, NOISY, DRIFT, HARSH = range(len(KINDS))
SENSOR_KINDS = KINDS[DARK:NOISY]

GARBAGE_M, BIAS_M, WORSE = 1.2, 0.3, 5
HARSH_REACH_M, HARSH_LAG_S, HARSH_DRIFT_DPM = 0.7, 0.7, 4.0


@dataclass(frozen=True)
class Fault:
    """`where` is a sensor's name, `tof` for the whole ring, `all`, or `one` for one drawn anew for each flight."""

    kind: str = "none"
    where: str = "all"

    @classmethod
    def parse(cls, text: str, drone: FlightDrone) -> "Fault":
        kind, _, where = text.partition(":")
        places = [*drone.sensor_names, "one", "tof", "all"] if kind in KINDS[DARK:DRIFT] else []
        if kind not in KINDS:
            raise InputError(f"fault {text!r}: the kinds are {', '.join(KINDS)}")
        if where not in (places or [""]):
            raise InputError(
                f"fault {text!r}: write {kind}" + f":WHERE, with one of {', '.join(places)}" * bool(places)
            )
        return cls(kind, where or "all")

    def sensor_bits(self, drone: FlightDrone) -> int:
        """0 leaves the choice to each flight."""
        struck = [self.where in (name, "all", name.rstrip("0123456789")) for name in drone.sensor_names]
        return sum(hit << number for number, hit in enumerate(struck))

    def __str__(self) -> str:
        return f"{self.kind}:{self.where}" if self.kind in KINDS[DARK:DRIFT] else self.kind
