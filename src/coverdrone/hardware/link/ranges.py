"""Range messages as metres by sensor name: `inf` for clear and `nan` for invalid. They are not calibrated here."""

import math
from collections.abc import Iterator

from coverdrone.core.drone_file import DroneFile
from coverdrone.hardware.link.codec import Message, mavlink
from coverdrone.hardware.link.link import POLL_S, Link

RANGE_MESSAGES = ("DISTANCE_SENSOR", "OBSTACLE_DISTANCE")
RANGE_RATE_HZ = 10
UNKNOWN_CM = 65535
_TIMED_OUT_CM = (6553, 6554)  # a driver's 65535 mm
_NO_TARGET_CM = 800  # a VL53L0X says 8190 mm, and a Crazyflie 32767
_LEAST_TOF_CM = 4
_INVALID_SIGNAL = 1
_LEVEL_ORIENTATIONS, _CUSTOM_ORIENTATIONS = range(16), range(100, 103)
_MOST_SLOPE, _MOST_ASKEW_DEG = 0.5, 5


def to_metres(distance_cm: int, least_cm: int, most_cm: int, is_tof: bool) -> float:
    """A ToF is believed under its stated minimum: ArduPilot's default of 20 cm would hide the nearest walls."""
    if distance_cm in (0, UNKNOWN_CM, *_TIMED_OUT_CM):
        return math.nan
    if 0 < most_cm <= distance_cm or (is_tof and distance_cm >= _NO_TARGET_CM):
        return math.inf
    return math.nan if distance_cm < (min(least_cm, _LEAST_TOF_CM) if is_tof else least_cm) else distance_cm / 100


def is_level(message: Message) -> bool:
    """Whether a DISTANCE_SENSOR looks out sideways, rather than at the floor or the ceiling."""
    if message.orientation in _CUSTOM_ORIENTATIONS:
        w, x, y, z = message.quaternion
        return bool(abs(2 * (x * z - w * y)) < _MOST_SLOPE)
    return message.orientation in _LEVEL_ORIENTATIONS


def ranges_in(message: Message, drone: DroneFile) -> dict[str, float]:
    """Empty unless the message is from this drone's own sensors."""
    kind = message.get_type()
    if kind not in RANGE_MESSAGES:
        return {}
    has_ring = drone.wiring.ranges in ("either", kind.lower())
    limits_cm = message.min_distance, message.max_distance
    if kind == "OBSTACLE_DISTANCE":
        places = _ring_places(message, drone) if has_ring else {}
        return {name: to_metres(message.distances[place], *limits_cm, True) for name, place in places.items()}
    distance_cm = UNKNOWN_CM if message.signal_quality == _INVALID_SIGNAL else message.current_distance
    names = [name for name, number in drone.sensor_ids.items() if number == message.id and is_level(message)]
    return {name: to_metres(distance_cm, *limits_cm, name != "luna") for name in names if has_ring or name == "luna"}


def _ring_places(message: Message, drone: DroneFile) -> dict[str, int]:
    """Our angles run anticlockwise, and the message's run clockwise unless its increment is negative."""
    step_deg, places = message.increment_f or message.increment, {}
    if (
        message.frame != mavlink.MAV_FRAME_BODY_FRD
        or not step_deg
        or not math.isfinite(step_deg + message.angle_offset)
    ):
        return {}
    for name, angle_deg in zip(drone.sensor_names, drone.tof_angles_deg, strict=False):
        along_deg = (math.copysign(1, step_deg) * (-angle_deg - message.angle_offset) + _MOST_ASKEW_DEG) % 360
        place = round(max(along_deg - _MOST_ASKEW_DEG, 0) / abs(step_deg))
        if (
            place < len(message.distances)
            and abs(place * abs(step_deg) + _MOST_ASKEW_DEG - along_deg) <= _MOST_ASKEW_DEG
        ):
            places[name] = place
    return places


def listen_to_ranges(link: Link, drone: DroneFile, seconds: float) -> Iterator[tuple[str, float]]:
    """Each raw range of the next few seconds, with its sensor's name. It needs neither arming nor a pose."""
    while link.poll():  # what came before is of some other distance
        pass
    link.ask_for("DISTANCE_SENSOR", RANGE_RATE_HZ)
    end_s = link.clock.now_s() + seconds
    while link.clock.now_s() < end_s:
        link.clock.sleep_until(link.clock.now_s() + POLL_S)
        for message in link.poll():
            yield from ranges_in(message, drone).items()
