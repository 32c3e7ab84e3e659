"""Between an estimator's frame and the take-off frame. In both, y is to the left of x and angles run anticlockwise."""

import cmath
import math
from typing import NamedTuple


class TakeOffFrame(NamedTuple):
    """Where the drone stood, and where its nose pointed, by its estimator."""

    origin_m: complex = 0j
    yaw_rad: float = 0.0

    def place_m(self, estimated_m: complex) -> complex:
        return (estimated_m - self.origin_m) * cmath.rect(1, -self.yaw_rad)

    def heading_deg(self, yaw_rad: float) -> float:
        return round(math.degrees(yaw_rad - self.yaw_rad), 3) % 360

    def estimators_velocity(self, x_mps: float, y_mps: float) -> complex:
        return complex(x_mps, y_mps) * cmath.rect(1, self.yaw_rad)
