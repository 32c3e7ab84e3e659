"""Smooth the position that the pilot is told, with a complementary filter.

The pilot expects a body that answers at once, through a plain lag. A real one must first tilt, and is heard of late.
Fed that position as it is, the shield overcorrects and the drone circles ever wider in a doorway. So the pilot is told
where the body that it expects would be, drawn toward the measured position and never far from it.
"""

from dataclasses import replace

from coverdrone.core.drone import TICK_S, FlightDrone, lag_gain
from coverdrone.core.reading import Reading

_PULL = 0.2  # of the gap, each tick: half a second, which is longer than the tilt and the link's delay
_FURTHEST_M = 0.08  # within the shield's margin


class PoseSmoother:
    def __init__(self, drone: FlightDrone) -> None:
        self._gain = lag_gain(drone.lag_s)
        self._place = self._velocity = self._acting = 0j

    def smooth(self, reading: Reading) -> Reading:
        measured = complex(reading.x_m, reading.y_m)
        gap = (self._place - measured) * (1 - _PULL)
        self._place = measured + gap * (_FURTHEST_M / max(abs(gap), _FURTHEST_M))
        return replace(reading, x_m=round(self._place.real, 4), y_m=round(self._place.imag, 4))

    def follow(self, velocity: complex) -> None:
        """Once a tick, with what was sent, as x + y·i."""
        self._velocity += self._gain * (self._acting - self._velocity)
        self._place += self._velocity * TICK_S
        self._acting = velocity
