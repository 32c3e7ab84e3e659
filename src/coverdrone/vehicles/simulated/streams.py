"""The messages that the vehicle sends again and again. As on ArduPilot, all but the heartbeat must be asked for."""

import math
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from coverdrone.core.drone_file import Calibration, DroneFile
from coverdrone.vehicles.mavlink.codec import mavlink
from coverdrone.vehicles.simulated.autopilot import Autopilot

_EKF_SOUND = (
    mavlink.EKF_ATTITUDE
    | mavlink.EKF_VELOCITY_HORIZ
    | mavlink.EKF_VELOCITY_VERT
    | mavlink.EKF_POS_HORIZ_REL
    | mavlink.EKF_POS_VERT_ABS
    | mavlink.EKF_PRED_POS_HORIZ_REL
)
_NO_TARGET_CM = 819  # as from a VL53L0X
_LEAST_CM, _MOST_CM = 3, 400  # the limits that are stated, unless a sensor's own are greater
_DOWNWARD_LIMITS_CM = 20, 800
_DEFAULT_S = 0.25  # between messages
_SHORTEST_S = 0.02


class Streams:
    def __init__(self, autopilot: Autopilot, drone: DroneFile, send: Any) -> None:
        self._autopilot = autopilot
        self._scene = autopilot.scene
        self._send = send
        ids = drone.sensor_ids
        errors = defaultdict(Calibration, drone.calibration)
        self._sensors = [(sensor, ids[sensor.name], errors[sensor.name]) for sensor in drone.sensor_list]
        self._downward_id = min(set(range(256)) - set(ids.values()))
        self._senders: dict[str, Callable[[int], None]] = {
            "HEARTBEAT": self.heartbeat,
            "LOCAL_POSITION_NED": self._position,
            "ATTITUDE": self._attitude,
            "DISTANCE_SENSOR": self._ranges,
            "SYS_STATUS": self._status,
            "EKF_STATUS_REPORT": self._filter_status,
        }
        self._names = {getattr(mavlink, f"MAVLINK_MSG_ID_{name}"): name for name in self._senders}
        self.intervals_s = {"HEARTBEAT": 1.0}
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
        """With each device's own special values and the errors in its calibration, and then the downward one."""
        laser = mavlink.MAV_DISTANCE_SENSOR_LASER
        for (sensor, number, error), range_m in zip(self._sensors, self._scene.ranges_m(), strict=True):
            least_cm = max(round(100 * sensor.blind_m), _LEAST_CM)
            most_cm = max(round(100 * sensor.reach_m), _MOST_CM)
            if math.isfinite(range_m):
                distance_cm = max(round(100 * (error.scale * range_m + error.offset_m)), 0)
            else:
                distance_cm = 0 if math.isnan(range_m) else max(_NO_TARGET_CM, most_cm + 100)
            self._send.distance_sensor_send(boot_ms, least_cm, most_cm, distance_cm, laser, number, 0, 0)
        height_cm = max(round(100 * self._scene.airframe.height_m), 0)
        down = mavlink.MAV_SENSOR_ROTATION_PITCH_270
        self._send.distance_sensor_send(boot_ms, *_DOWNWARD_LIMITS_CM, height_cm, laser, self._downward_id, down, 0)

    def _status(self, boot_ms: int) -> None:
        millivolts = round(1000 * self._autopilot.volts)
        percent = round(100 * self._autopilot.charge)
        self._send.sys_status_send(0, 0, 0, 0, millivolts, -1, percent, 0, 0, 0, 0, 0, 0)

    def _filter_status(self, boot_ms: int) -> None:
        self._send.ekf_status_report_send(_EKF_SOUND, 0, 0, 0, 0, 0)
