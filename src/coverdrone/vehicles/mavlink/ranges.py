"""Range messages as metres by sensor name: `inf` for clear and `nan` for invalid. They are not calibrated here."""

import math

from coverdrone.core.drone_file import DroneFile
from coverdrone.core.errors import InputError
from coverdrone.core.range_sensor import Sensor
from coverdrone.vehicles.mavlink.codec import Message, mavlink

RANGE_MESSAGES = ("DISTANCE_SENSOR", "OBSTACLE_DISTANCE")
UP, DOWN = mavlink.MAV_SENSOR_ROTATION_PITCH_90, mavlink.MAV_SENSOR_ROTATION_PITCH_270
UNKNOWN_CM = 65535
_TIMED_OUT_CM = (6553, 6554)  # a driver's 65535 mm
_NO_TARGET_CM = 800  # a VL53L0X says 8190 mm, and a Crazyflie 32767
_NEAREST_CM = 4  # a failing ToF reads a few millimetres in open space
_INVALID_SIGNAL = 1
_LEVEL_ORIENTATIONS = range(16)
_CUSTOM_ORIENTATIONS = range(100, 103)
_MOST_SLOPE = 0.5  # the sine of 30°
_MOST_ASKEW_DEG = 5  # between a sensor and the element that stands for it
_MOST_IDS = 255  # an id is a byte, and one is left for the downward rangefinder
ELEMENTS = 72  # of an OBSTACLE_DISTANCE


def require_wiring(drone: DroneFile) -> None:
    """Refuse a drone whose ranges MAVLink cannot carry."""
    sensors = drone.sensor_list
    if len(sensors) > _MOST_IDS:
        raise InputError(f"sensors: MAVLink carries at most {_MOST_IDS} ranges, and this drone has {len(sensors)}")
    fixed = sum(not sensor.on_servo for sensor in sensors)
    if drone.wiring.ranges == "obstacle_distance" and fixed > ELEMENTS:
        raise InputError(f"wiring.ranges: OBSTACLE_DISTANCE holds {ELEMENTS} ranges, and this drone needs {fixed}")


def to_metres(distance_cm: int, least_cm: int, most_cm: int, sensor: Sensor) -> float:
    """A sensor is believed down to its own blind distance: ArduPilot's stated minimum of 20 cm would hide a wall."""
    if distance_cm in (0, UNKNOWN_CM, *_TIMED_OUT_CM):
        return math.nan
    if 0 < most_cm <= distance_cm or distance_cm >= max(_NO_TARGET_CM, 100 * sensor.reach_m):
        return math.inf
    blind_cm = max(round(100 * sensor.blind_m), _NEAREST_CM)
    return math.nan if distance_cm < min(least_cm, blind_cm) else distance_cm / 100


def vertical_metres(message: Message) -> float:
    """Of a DISTANCE_SENSOR that looks up or down: `inf` for nothing within its reach, and `nan` for invalid."""
    distance_cm = message.current_distance
    if (
        message.signal_quality == _INVALID_SIGNAL
        or distance_cm == UNKNOWN_CM
        or distance_cm < max(message.min_distance, 1)
    ):
        return math.nan
    return math.inf if 0 < message.max_distance <= distance_cm else distance_cm / 100


def is_level(message: Message) -> bool:
    """Whether a DISTANCE_SENSOR looks out sideways, rather than at the floor or the ceiling."""
    if message.orientation in _CUSTOM_ORIENTATIONS:
        w, x, y, z = message.quaternion
        return bool(abs(2 * (x * z - w * y)) < _MOST_SLOPE)
    return message.orientation in _LEVEL_ORIENTATIONS


class RangeDecoder:
    """A DISTANCE_SENSOR goes by its id, and an OBSTACLE_DISTANCE by angle, which only a fixed sensor has."""

    def __init__(self, drone: DroneFile) -> None:
        wired = drone.wiring.ranges
        ids = drone.sensor_ids
        sensors = drone.sensor_list
        self._by_id = {ids[each.name]: each for each in sensors if each.on_servo or wired != "obstacle_distance"}
        self._by_angle = [each for each in sensors if not each.on_servo and wired != "distance_sensor"]

    def ranges_in(self, message: Message) -> dict[str, float]:
        """Empty unless the message is from this drone's own sensors."""
        match message.get_type():
            case "OBSTACLE_DISTANCE":
                found = [(sensor, message.distances[place]) for place, sensor in self._elements(message).items()]
            case "DISTANCE_SENSOR" if message.id in self._by_id and is_level(message):
                is_valid = message.signal_quality != _INVALID_SIGNAL
                found = [(self._by_id[message.id], message.current_distance if is_valid else UNKNOWN_CM)]
            case _:
                return {}
        limits_cm = message.min_distance, message.max_distance
        return {sensor.name: to_metres(distance_cm, *limits_cm, sensor) for sensor, distance_cm in found}

    def _elements(self, message: Message) -> dict[int, Sensor]:
        """The sensor that each stands for. Our angles run anticlockwise, and a positive increment runs clockwise."""
        step_deg = message.increment_f or message.increment
        is_usable = step_deg and math.isfinite(step_deg + message.angle_offset)
        if message.frame != mavlink.MAV_FRAME_BODY_FRD or not is_usable:
            return {}
        fits = []
        for sensor in self._by_angle:
            along_deg = math.copysign(1, step_deg) * (-sensor.angle_deg - message.angle_offset)
            along_deg = (along_deg + _MOST_ASKEW_DEG) % 360 - _MOST_ASKEW_DEG
            for turned_deg in along_deg, along_deg + 360:  # the last elements may lie just before the first
                place = round(max(turned_deg, 0) / abs(step_deg))
                askew_deg = abs(place * abs(step_deg) - turned_deg)
                if place < ELEMENTS and askew_deg <= _MOST_ASKEW_DEG:
                    fits.append((askew_deg, place, sensor))
        elements: dict[int, Sensor] = {}
        placed = set()
        for _, place, sensor in sorted(fits):
            if place not in elements and sensor.name not in placed:
                elements[place] = sensor
                placed.add(sensor.name)
        return elements
