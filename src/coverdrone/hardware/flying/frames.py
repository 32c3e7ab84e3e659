"""Between MAVLink's north, east, down with yaw clockwise, and the pilot's frame, which starts at the take-off pose."""

import cmath
import math
from typing import NamedTuple

from coverdrone.core.drone import TICK_S, FlightDrone, lag_gain
from coverdrone.core.reading import Setpoint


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

    def to_ned(self, setpoint: Setpoint, heading_deg: float) -> tuple[float, float, float]:
        """The speeds north and east, and the yaw rate in rad/s, of a body with this heading."""
        turn = cmath.exp(1j * (math.radians(heading_deg) - self.yaw_rad))
        velocity = complex(setpoint.forward_mps, setpoint.left_mps) * turn
        return velocity.real, -velocity.imag, -math.radians(setpoint.yaw_rate_dps)


def acting_heading_deg(last_deg: float, now_deg: float, setpoint: Setpoint, drone: FlightDrone) -> float:
    """A pilot means its setpoint for the heading of the next tick, which the flight rules put here."""
    rate_dps = math.remainder(now_deg - last_deg, 360) / TICK_S
    return now_deg + (rate_dps + lag_gain(drone.lag_s) * (setpoint.yaw_rate_dps - rate_dps)) * TICK_S
