"""The firmware cuts the motors 2 s after the last setpoint. This keeps setpoints coming, and lands if `fly` stops."""

import math
from collections.abc import Callable
from typing import NamedTuple

from coverdrone.vehicles.setpoints import ABANDONED_S, FRESH_S

_REPEAT_S = 0.1
_STOPPING_S = 1.0
_HEAD_START_S = 0.15  # of the order to land: handing over to a planner that has no plan stops the motors
SHORTEST_LANDING_S = 1.5
"""The order is repeated for so long. One that came after the landing would start the motors again."""


class Steering(NamedTuple):
    """A setpoint, and what is to follow if no other does. Each is a packet."""

    setpoint: bytes
    hover: bytes
    land: bytes  # to the firmware's own planner, which needs no link to finish
    hand_over: bytes  # from the setpoints to that planner


class DeadMan:
    def __init__(self, transmit: Callable[[bytes], None]) -> None:
        self._transmit = transmit
        self._steering: Steering | None = None
        self._due_s = self._land_s = math.inf
        self.is_landing = False

    @property
    def is_idle(self) -> bool:
        return self._steering is None

    def steer(self, steering: Steering, now_s: float) -> None:
        """A landing is final, so that a program that wakes up late cannot take off again."""
        if not self.is_landing:
            self._steering = steering
            self._due_s = now_s + FRESH_S
            self._land_s = now_s + ABANDONED_S
            self._transmit(steering.setpoint)

    def land(self, now_s: float) -> None:
        self._due_s = min(self._due_s, now_s)
        self._land_s = min(self._land_s, now_s)

    def stop_and_land(self, now_s: float) -> None:
        self._due_s = min(self._due_s, now_s)
        self._land_s = min(self._land_s, now_s + _STOPPING_S)

    def let_go(self) -> None:
        self._steering = None

    def step(self, now_s: float) -> None:
        if not self._steering or now_s < self._due_s:
            return
        self._due_s = now_s + _REPEAT_S
        if now_s < self._land_s:
            self._transmit(self._steering.hover)
            return
        if not self.is_landing:
            self.is_landing = True
            self._land_s = now_s
        if now_s - self._land_s > SHORTEST_LANDING_S - _REPEAT_S:
            self.let_go()
            return
        self._transmit(self._steering.land)
        if now_s - self._land_s > _HEAD_START_S:
            self._transmit(self._steering.hand_over)
