"""A servo reports nothing, so its angle is known only once it has had time to obey."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from coverdrone.core.drone_file import DroneFile
from coverdrone.core.sensors import SERVO_AHEAD_DEG
from coverdrone.vehicles.mavlink.codec import mavlink
from coverdrone.vehicles.mavlink.link import Link

_RETRY_S = 0.5  # about the longest round trip that is flown with
_SETTLING_S = 0.15  # for it to stop shaking, and for a range from there to come


class ServoCommand(NamedTuple):
    """A MAV_CMD, and its parameters for a share of the way from 0° to 180°."""

    number: int
    parameters: Callable[[float], Sequence[float]]


class Servo:
    def __init__(self, link: Link, drone: DroneFile, acks: dict[int, int], command: ServoCommand) -> None:
        self._link = link
        self._drone = drone
        self._acks = acks
        self._command = command
        self.angle_deg = float(SERVO_AHEAD_DEG)
        self._travel_deg = 180.0  # it may begin anywhere
        self._sent_s = -math.inf
        self._arrival_s = math.inf

    @property
    def has_arrived(self) -> bool:
        return self._link.clock.now_s() >= self._arrival_s

    def point(self, angle_deg: float) -> None:
        """Call it every tick. A new angle waits for the last, since an answer does not say which it is for."""
        now_s = self._link.clock.now_s()
        if self._acks.pop(self._command.number, None) == mavlink.MAV_RESULT_ACCEPTED and self._arrival_s == math.inf:
            self._arrival_s = now_s + self._travel_deg / self._drone.servo_rate_dps + _SETTLING_S
        if self.has_arrived and angle_deg != self.angle_deg:
            self._travel_deg = abs(angle_deg - self.angle_deg)
            self.angle_deg = angle_deg
            self._sent_s = -math.inf
            self._arrival_s = math.inf
        if self._arrival_s == math.inf and now_s - self._sent_s >= _RETRY_S:
            self._sent_s = now_s
            share = min(max(self.angle_deg / 180, 0), 1)
            self._link.command(self._command.number, *self._command.parameters(share))
