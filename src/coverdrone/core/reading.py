"""All that a pilot is told on one tick."""

from collections.abc import Sequence
from dataclasses import dataclass

# A batch of readings is an array with a row for each drone, and these columns.
X_M, Y_M, HEADING_DEG, SERVO_DEG, TIME_S, RANGES_M = range(6)


@dataclass(frozen=True)
class Reading:
    """The ranges, in the order of the drone's sensors, and the pose.

    A range of `inf` means nothing within reach, and `nan` means no valid reading.
    """

    ranges_m: Sequence[float]
    servo_deg: float
    x_m: float
    y_m: float
    heading_deg: float
    time_s: float

    def as_row(self) -> list[float]:
        return [self.x_m, self.y_m, self.heading_deg, self.servo_deg, self.time_s, *self.ranges_m]

    @classmethod
    def from_row(cls, row: Sequence[float]) -> "Reading":
        return cls(tuple(row[RANGES_M:]), row[SERVO_DEG], row[X_M], row[Y_M], row[HEADING_DEG], row[TIME_S])


# Likewise for a batch of setpoints.
FORWARD_MPS, LEFT_MPS, YAW_RATE_DPS, SERVO_TARGET_DEG, LAND = range(5)


@dataclass(frozen=True)
class Setpoint:
    """What a pilot asks of the drone under the flight rules, in the drone's own frame."""

    forward_mps: float = 0.0
    left_mps: float = 0.0
    yaw_rate_dps: float = 0.0
    servo_deg: float = 90.0
    land: bool = False

    def as_row(self) -> list[float]:
        return [self.forward_mps, self.left_mps, self.yaw_rate_dps, self.servo_deg, self.land]
