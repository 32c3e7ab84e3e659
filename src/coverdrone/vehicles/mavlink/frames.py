"""Between MAVLink's north, east, down with yaw clockwise, and the take-off frame."""

import cmath
import math
from typing import NamedTuple


class TakeOffFrame(NamedTuple):
    """x is where the nose pointed, y is to its left, and headings run anticlockwise from x."""

    north_m: float
    east_m: float
    down_m: float
    yaw_rad: float

    def place_m(self, north_m: float, east_m: float) -> tuple[float, float]:
        place = complex(north_m - self.north_m, self.east_m - east_m) * cmath.exp(1j * self.yaw_rad)
        return place.real, place.imag

    def heading_deg(self, yaw_rad: float) -> float:
        return math.degrees(self.yaw_rad - yaw_rad) % 360 % 360  # twice, since a tiny negative angle rounds to 360

    def north_east(self, x_mps: float, y_mps: float) -> tuple[float, float]:
        velocity = complex(x_mps, y_mps) * cmath.exp(-1j * self.yaw_rad)
        return velocity.real, -velocity.imag
