"""The drone's ranges as MAVLink messages, with each device's special values and its calibration's errors."""

import math
from collections.abc import Sequence
from typing import Any

from coverdrone.core.drone_file import DroneFile
from coverdrone.core.range_sensor import Sensor
from coverdrone.vehicles.mavlink.codec import mavlink
from coverdrone.vehicles.mavlink.ranges import DOWN, ELEMENTS, UNKNOWN_CM

_NO_TARGET_CM = 819  # as from a VL53L0X
_LEAST_CM, _MOST_CM = 3, 400  # the limits that are stated, unless a sensor's own are greater
_DOWNWARD_LIMITS_CM = 2, 800
_MOST_SINGLY = 8  # fixed sensors; more take fewer bytes as one scan
_ELEMENT_DEG = 360 // ELEMENTS


def send_downward(send: Any, boot_ms: int, range_m: float) -> None:
    laser = mavlink.MAV_DISTANCE_SENSOR_LASER
    send.distance_sensor_send(boot_ms, *_DOWNWARD_LIMITS_CM, max(round(100 * range_m), 0), laser, 0, DOWN, 0)


def _limits_cm(sensor: Sensor) -> tuple[int, int]:
    return max(round(100 * sensor.blind_m), _LEAST_CM), max(round(100 * sensor.reach_m), _MOST_CM)


class RangeSender:
    """As a microcontroller or a companion computer sends them: a scan if the wiring allows one, and the rest singly."""

    def __init__(self, drone: DroneFile, send: Any, most_singly: int = _MOST_SINGLY) -> None:
        self._send = send
        self._sensors = drone.sensor_list
        self._ids = drone.sensor_ids
        self._errors = {name: drone.calibration_of(name) for name in drone.sensor_names}
        fixed = [sensor for sensor in self._sensors if not sensor.on_servo]
        elements = {sensor.name: round(-sensor.angle_deg / _ELEMENT_DEG) % ELEMENTS for sensor in fixed}
        suits_a_scan = len(set(elements.values())) == len(fixed) > most_singly
        scans = drone.wiring.ranges == "obstacle_distance" or (drone.wiring.ranges == "either" and suits_a_scan)
        self._elements = elements if scans else {}
        self._scan_limits_cm = _LEAST_CM, max((_limits_cm(sensor)[1] for sensor in fixed), default=_MOST_CM)

    def send(self, ranges_m: Sequence[float], time_s: float) -> None:
        laser = mavlink.MAV_DISTANCE_SENSOR_LASER
        scan_cm = [UNKNOWN_CM] * ELEMENTS
        for sensor, range_m in zip(self._sensors, ranges_m, strict=True):
            if sensor.name in self._elements:
                clear_cm = self._scan_limits_cm[1] + 1
                scan_cm[self._elements[sensor.name]] = self._centimetres(sensor, range_m, clear_cm, UNKNOWN_CM)
            else:
                limits_cm = _limits_cm(sensor)
                distance_cm = self._centimetres(sensor, range_m, max(_NO_TARGET_CM, limits_cm[1] + 100), 0)
                self._send.distance_sensor_send(
                    round(time_s * 1000), *limits_cm, distance_cm, laser, self._ids[sensor.name], 0, 0
                )
        if self._elements:
            frame = mavlink.MAV_FRAME_BODY_FRD
            self._send.obstacle_distance_send(
                round(time_s * 1e6), laser, scan_cm, _ELEMENT_DEG, *self._scan_limits_cm, 0, 0, frame
            )

    def _centimetres(self, sensor: Sensor, range_m: float, clear_cm: int, invalid_cm: int) -> int:
        if not math.isfinite(range_m):
            return invalid_cm if math.isnan(range_m) else clear_cm
        error = self._errors[sensor.name]
        return max(round(100 * (error.scale * range_m + error.offset_m)), 0)
