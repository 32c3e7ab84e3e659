"""The messages that the vehicle sends again and again. As on ArduPilot, most must be asked for."""

import math
from collections.abc import Callable
from typing import Any

from coverdrone.core.drone_file import DroneFile
from coverdrone.vehicles.mavlink.codec import mavlink
from coverdrone.vehicles.simulated.imitation.autopilot import Autopilot
from coverdrone.vehicles.simulated.range_sender import RangeSender, send_downward

_EKF_SOUND = (
    mavlink.EKF_ATTITUDE
    | mavlink.EKF_VELOCITY_HORIZ
    | mavlink.EKF_VELOCITY_VERT
    | mavlink.EKF_POS_HORIZ_REL
    | mavlink.EKF_POS_VERT_ABS
    | mavlink.EKF_PRED_POS_HORIZ_REL
)
_DOWNWARD_S = 0.1
_EKF_LOST = mavlink.EKF_ATTITUDE | mavlink.EKF_VELOCITY_VERT | mavlink.EKF_POS_VERT_ABS
_GOOD_FLOW = 200  # a quality, of 255
_DEFAULT_S = 0.25  # between messages
_SHORTEST_S = 0.02


class Streams:
    def __init__(self, autopilot: Autopilot, drone: DroneFile, send: Any, companion: Any) -> None:
        """The level ranges are the `companion`'s, and the downward one is the autopilot's own."""
        self._autopilot = autopilot
        self._scene = autopilot.scene
        self._send = send
        self._range_sender = RangeSender(drone, companion)
        self._senders: dict[str, Callable[[int], None]] = {
            "HEARTBEAT": self.heartbeat,
            "LOCAL_POSITION_NED": self._position,
            "ATTITUDE": self._attitude,
            "DISTANCE_SENSOR": self._ranges,
            "downward": self._downward_range,
            "EXTENDED_SYS_STATE": self._landed_state,
            "OPTICAL_FLOW": self._flow,
            "GPS_GLOBAL_ORIGIN": self._origin,
            "SYS_STATUS": self._status,
            "EKF_STATUS_REPORT": self._filter_status,
        }
        self._names = {getattr(mavlink, f"MAVLINK_MSG_ID_{name}"): name for name in self._senders if name.isupper()}
        self.intervals_s = {"HEARTBEAT": 1.0, "downward": _DOWNWARD_S}
        self._sent_s = dict.fromkeys(self._senders, -math.inf)
        self.silenced: set[str] = set()

    def set_interval(self, number: float, interval_us: float) -> bool:
        if number in self._names:
            interval_s = max(interval_us / 1e6, _SHORTEST_S) if interval_us else _DEFAULT_S
            self.intervals_s[self._names[number]] = interval_s if interval_us >= 0 else math.inf
        return number in self._names

    def set_all(self, rate_hz: float) -> None:
        for number in self._names.keys() - {mavlink.MAVLINK_MSG_ID_HEARTBEAT}:
            self.set_interval(number, 1e6 / rate_hz if rate_hz else -1)

    def send_due(self, now_s: float) -> None:
        for name, interval_s in self.intervals_s.items():
            if now_s - self._sent_s[name] >= interval_s - 1e-6 and interval_s < math.inf and name not in self.silenced:
                self._sent_s[name] = now_s
                self._senders[name](round(now_s * 1000))

    def heartbeat(self, boot_ms: int = 0) -> None:
        autopilot = self._autopilot
        flags = mavlink.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED | mavlink.MAV_MODE_FLAG_SAFETY_ARMED * autopilot.armed
        state = mavlink.MAV_STATE_ACTIVE if autopilot.flying else mavlink.MAV_STATE_STANDBY
        kind = mavlink.MAV_TYPE_QUADROTOR, mavlink.MAV_AUTOPILOT_ARDUPILOTMEGA
        self._send.heartbeat_send(*kind, flags, int(autopilot.mode), state)

    def _position(self, boot_ms: int) -> None:
        (place, velocity, _) = self._scene.estimate()
        frame = self._scene.airframe
        self._send.local_position_ned_send(
            boot_ms, place.imag, place.real, -frame.height_m, velocity.imag, velocity.real, -frame.climb_mps
        )

    def _attitude(self, boot_ms: int) -> None:
        frame = self._scene.airframe
        yaw_rad = math.remainder(math.pi / 2 - self._scene.estimate().heading_rad, math.tau)
        forward_rps, left_rps, up_rps = frame.rates_rps
        self._send.attitude_send(boot_ms, frame.roll_rad, -frame.pitch_rad, yaw_rad, forward_rps, -left_rps, -up_rps)

    def _ranges(self, boot_ms: int) -> None:
        self._range_sender.send(self._scene.ranges_m(), boot_ms / 1000)

    def _downward_range(self, boot_ms: int) -> None:
        send_downward(self._send, boot_ms, self._scene.down_m())

    def _status(self, boot_ms: int) -> None:
        autopilot = self._autopilot
        watched = mavlink.MAV_SYS_STATUS_PREARM_CHECK
        healthy = watched * (autopilot.armed or not autopilot.prearm_failure)
        millivolts = round(1000 * autopilot.battery.volts)
        percent = round(100 * autopilot.battery.charge)
        self._send.sys_status_send(watched, watched, healthy, 0, millivolts, -1, percent, 0, 0, 0, 0, 0, 0)

    def _landed_state(self, boot_ms: int) -> None:
        state = mavlink.MAV_LANDED_STATE_IN_AIR if self._autopilot.flying else mavlink.MAV_LANDED_STATE_ON_GROUND
        self._send.extended_sys_state_send(mavlink.MAV_VTOL_STATE_MC, state)

    def _filter_status(self, boot_ms: int) -> None:
        self._send.ekf_status_report_send(_EKF_SOUND if self._autopilot.has_position else _EKF_LOST, 0, 0, 0, 0, 0)

    def _flow(self, boot_ms: int) -> None:
        quality = _GOOD_FLOW * (self._autopilot.now_s < self._autopilot.flow_lost_s)
        self._send.optical_flow_send(boot_ms, 0, 0, 0, 0, 0, quality, self._scene.down_m())

    def _origin(self, boot_ms: int) -> None:
        if (altitude_m := self._autopilot.origin_altitude_m) is not None:
            self._send.gps_global_origin_send(0, 0, round(1000 * altitude_m))
