"""Whether the telemetry is fit to fly on."""

import math
from collections.abc import Iterator
from itertools import groupby

from coverdrone.core.drone_file import DroneFile
from coverdrone.core.range_sensor import Sensor
from coverdrone.vehicles.mavlink.telemetry import Telemetry
from coverdrone.vehicles.ranging import Ranging, essential_sensors
from coverdrone.vehicles.vehicle import Check, check

_LEAST_HZ = 5  # a message on every other tick
_MOST_LOAD = 0.8  # a flight adds its own traffic, and messages come in bursts
_LEAST_VALID_RAYS = 0.25  # a share of a lidar's
_ROUNDING_M = 0.015  # a reach is stated in whole centimetres
_MOST_LISTED = 8  # of a group's sensors with the same verdict
_TOO_SLOW = f"at least {_LEAST_HZ} Hz is needed; use a faster link, or set the stream's rate"


def check_streams(telemetry: Telemetry, rates_hz: dict[str, float], position_advice: str) -> Iterator[Check]:
    for name in ("LOCAL_POSITION_NED", "ATTITUDE"):
        advice = _TOO_SLOW if rates_hz[name] or name == "ATTITUDE" else position_advice
        yield check(name, rates_hz[name] >= _LEAST_HZ, f"{rates_hz[name]:.0f} Hz", advice)
    if telemetry.filter_flags is not None:
        yield check("EKF", telemetry.knows_position, f"flags {telemetry.filter_flags}", position_advice)
    yield check("heartbeat", bool(telemetry.modes), "heard" if telemetry.modes else "lost", "check the link")


def check_load(bytes_per_s: float, most_bytes_per_s: float) -> Iterator[Check]:
    """On a full serial link an autopilot drops the ranges with the highest ids, and says nothing."""
    if math.isfinite(most_bytes_per_s):
        load = bytes_per_s / most_bytes_per_s
        advice = "raise the baud rate at both ends, to 115200 or more, or stop the streams that others have asked for"
        yield check("link load", load <= _MOST_LOAD, f"{load:.0%} of the baud rate", advice)


def check_ranges(telemetry: Telemetry, drone: DroneFile, rates_hz: dict[str, float]) -> Iterator[Check]:
    """A long run of like sensors that fare alike has one line, which is its first sensor's."""
    essential = essential_sensors(drone)
    ids = drone.sensor_ids
    for _, group in groupby(drone.sensor_list, key=lambda sensor: sensor.group):
        sensors = list(group)
        valid = _valid_sensors(telemetry.ranging, sensors)
        checks = (
            _check_sensor(telemetry, each, ids[each.name], rates_hz[each.name], each.name in essential, each in valid)
            for each in sensors
        )
        for _, alike in groupby(checks, key=lambda each: each.verdict):
            run = list(alike)
            yield from run if len(run) <= _MOST_LISTED else [run[0]._replace(name=f"{run[0].name} to {run[-1].name}")]


def _valid_sensors(ranging: Ranging, group: list[Sensor]) -> list[Sensor]:
    """A lidar's ray is rightly invalid on a dark wall, so its rays are judged together."""
    valid = [sensor for sensor in group if 2 * ranging.valid_counts[sensor.name] >= ranging.counts[sensor.name]]
    return group if group[0].invalid_on_dark and len(valid) >= _LEAST_VALID_RAYS * len(group) else valid


def _check_sensor(
    telemetry: Telemetry, sensor: Sensor, number: int, rate_hz: float, essential: bool, is_valid: bool
) -> Check:
    name = sensor.name
    stated_m = telemetry.stated_reach_m.get(name, math.inf)
    found = f"{rate_hz:.0f} Hz"
    advice = ""
    if not rate_hz:
        found = f"no level DISTANCE_SENSOR with id {number}"
        found += "" if sensor.on_servo else f" and no OBSTACLE_DISTANCE in frame 12 at {sensor.angle_deg:g}°"
        others = ", ".join(sorted(telemetry.strangers)) or "nothing"
        advice = f"set wiring.ids.{name}, or give --ranges; also heard: {others}"
    elif rate_hz < _LEAST_HZ:
        advice = _TOO_SLOW
    elif not is_valid:
        found = "most readings are invalid"
        advice = "check the sensor and its wires"
    elif stated_m < sensor.reach_m - _ROUNDING_M:
        found = f"it states a reach of {stated_m:g} m"
        advice = "raise its maximum, or lower its reach in the drone file to that"
    return check(name, not advice, found, advice, essential=essential)
