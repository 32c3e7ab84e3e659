"""The conditions that end a flight, whatever the pilot wants."""

from coverdrone.hardware.flying.copter import Copter
from coverdrone.hardware.flying.frames import TakeOffFrame
from coverdrone.hardware.flying.orders import Ending, Orders
from coverdrone.hardware.flying.preflight import SLOWEST_ROUND_TRIP_S, low_battery

_OLD_POSE_S, _OLD_RANGES_S, _STALE_S, _NO_HEARTBEAT_S = 0.25, 0.33, 1.0, 5.5
_RETIMING_S = 1.5  # to measure a link that has just slowed
_OFF_HEIGHT_M = 0.5


class Guard:
    def __init__(self, copter: Copter, orders: Orders, frame: TakeOffFrame) -> None:
        self._copter, self._telemetry, self._orders, self._frame = copter, copter.telemetry, orders, frame

    @property
    def height_m(self) -> float:
        return self._frame.down_m - float(self._telemetry.position.latest[2])

    @property
    def pose_age_s(self) -> float:
        return self._copter.since(min(self._telemetry.position.heard_s, self._telemetry.yaw.heard_s))

    @property
    def must_pause(self) -> bool:
        """Whether the news is too old to move on, though not yet so old as to land."""
        telemetry, since = self._telemetry, self._copter.since
        is_old = self.pose_age_s > _OLD_POSE_S or since(telemetry.ranging.ring_heard_s) > _OLD_RANGES_S
        return is_old or since(telemetry.slipped_s) < _RETIMING_S

    def check_vehicle(self) -> None:
        """From arming on."""
        telemetry, since = self._telemetry, self._copter.since
        if self.pose_age_s > _STALE_S or since(telemetry.heartbeat_s) > _NO_HEARTBEAT_S:
            if self.pose_age_s > _STALE_S and since(telemetry.heard_s) < _STALE_S / 2:
                raise Ending("stale pose", f"no new pose for {_STALE_S:g} s")
            raise Ending("lost link", "the autopilot has gone quiet")
        if low_battery(self._copter, self._orders.least_battery_percent):
            raise Ending("low battery", "the battery is low")
        if not self._orders.fence.allows(*self._frame.place_m(*telemetry.position.latest[:2].tolist())):
            raise Ending("fence", "the drone is outside the fence")
        if self.height_m > self._orders.altitude_m + _OFF_HEIGHT_M:
            raise Ending("altitude", f"the drone has climbed to {self.height_m:.1f} m")

    def check_flight(self, time_s: float) -> None:
        """While the pilot flies, as well as those."""
        telemetry, orders = self._telemetry, self._orders
        if not telemetry.armed:
            raise Ending("disarmed", "the autopilot disarmed in flight")
        if self._copter.since(telemetry.ranging.ring_heard_s) > _STALE_S + self.pose_age_s:
            raise Ending("stale ranges", f"no new range for {_STALE_S:g} s")
        if telemetry.position.leapt or telemetry.yaw.leapt:
            raise Ending("bad pose", "the pose jumped, so the map and the fence no longer fit")
        if not telemetry.knows_position:
            raise Ending("bad pose", "the EKF has lost its position")
        if self.height_m < max(orders.altitude_m - _OFF_HEIGHT_M, orders.altitude_m / 3):
            raise Ending("altitude", f"the drone has sunk to {self.height_m:.1f} m")
        if (round_trip_s := self._copter.parameters.round_trip_s) > SLOWEST_ROUND_TRIP_S:
            raise Ending("slow link", f"the link's round trip has grown to {round_trip_s:.2f} s")
        if time_s >= orders.time_limit_s:
            raise Ending("time limit", "the time limit is up")
