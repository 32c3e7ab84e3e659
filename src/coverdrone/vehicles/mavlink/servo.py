"""A servo reports nothing, so its angle is known only once it has had time to obey."""

import math

from coverdrone.core.drone_file import DroneFile, Wiring
from coverdrone.core.sensors import SERVO_AHEAD_DEG
from coverdrone.vehicles.mavlink.codec import mavlink
from coverdrone.vehicles.mavlink.link import Link

_COMMAND = mavlink.MAV_CMD_DO_SET_SERVO
_RETRY_S = 0.5  # about the longest round trip that is flown with
_SETTLING_S = 0.15  # for it to stop shaking, and for a range from there to come


def pulse_us(angle_deg: float, wiring: Wiring) -> int:
    share = min(max(angle_deg / 180, 0), 1)
    return round(wiring.servo_0_deg_us + share * (wiring.servo_180_deg_us - wiring.servo_0_deg_us))


class Servo:
    def __init__(self, link: Link, drone: DroneFile, acks: dict[int, int]) -> None:
        self._link = link
        self._drone = drone
        self._acks = acks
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
        if self._acks.pop(_COMMAND, None) == mavlink.MAV_RESULT_ACCEPTED and self._arrival_s == math.inf:
            self._arrival_s = now_s + self._travel_deg / self._drone.servo_rate_dps + _SETTLING_S
        if self.has_arrived and angle_deg != self.angle_deg:
            self._travel_deg = abs(angle_deg - self.angle_deg)
            self.angle_deg = angle_deg
            self._sent_s = -math.inf
            self._arrival_s = math.inf
        if self._arrival_s == math.inf and now_s - self._sent_s >= _RETRY_S:
            self._sent_s = now_s
            self._link.command(_COMMAND, self._drone.wiring.servo_channel, pulse_us(self.angle_deg, self._drone.wiring))
