"""Between an estimator's frame and the take-off frame. In both, y is to the left of x and angles run anticlockwise."""

import cmath
import math
from typing import NamedTuple

from coverdrone.core.reading import Reading
from coverdrone.vehicles.timing import Track, Vector
from coverdrone.vehicles.vehicle import VehicleState


class TakeOffFrame(NamedTuple):
    """Where the drone stood, and where its nose pointed, by its estimator."""

    origin_m: complex = 0j
    yaw_rad: float = 0.0

    @classmethod
    def here(cls, position: Track, yaw: Track) -> "TakeOffFrame":
        return cls(complex(*position.latest[:2]), float(yaw.latest[0]))

    def place_m(self, estimated_m: complex) -> complex:
        return (estimated_m - self.origin_m) * cmath.rect(1, -self.yaw_rad)

    def heading_deg(self, yaw_rad: float) -> float:
        return round(math.degrees(yaw_rad - self.yaw_rad), 3) % 360

    def estimators_velocity(self, x_mps: float, y_mps: float) -> complex:
        return complex(x_mps, y_mps) * cmath.rect(1, self.yaw_rad)

    def with_pose(self, state: VehicleState, position: Track, yaw: Track) -> VehicleState:
        """The latest place, heading and speed."""
        place_m = self.place_m(complex(*position.latest[:2]))
        heading_deg = self.heading_deg(float(yaw.latest[0]))
        speed_mps = math.hypot(*position.rate[:2])
        return state._replace(x_m=place_m.real, y_m=place_m.imag, heading_deg=heading_deg, speed_mps=speed_mps)

    def reading(self, ranges_m: list[float], servo_deg: float, position: Vector, yaw: Vector, time_s: float) -> Reading:
        """Rounded, which keeps a log short."""
        place_m = self.place_m(complex(*position[:2]))
        pose = round(place_m.real, 4), round(place_m.imag, 4), self.heading_deg(float(yaw[0]))
        return Reading(tuple(ranges_m), servo_deg, *pose, round(time_s, 3))
