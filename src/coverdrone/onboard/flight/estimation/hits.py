"""A range as a point on a surface, and how that point moves with the states."""

import math
from typing import Any, NamedTuple

from coverdrone.core.jit import inlined
from coverdrone.core.sensors import SERVO_AHEAD_DEG
from coverdrone.onboard.flight.estimation.state import HEADING, RANGE_AGE, X, Y

NEAREST_M = 0.05
"""A sensor that has failed often reads 0."""
CONE_REACH_SHARE = 0.8
"""Nearer its reach than this, a cone has lost its outer rays and reads short."""

SIGHTING = (X, Y, HEADING, RANGE_AGE)
"""The states that place a hit."""


class Hit(NamedTuple):
    x_m: float
    y_m: float
    ray_x: float  # a unit vector
    ray_y: float
    variance: float  # along the ray, in m²
    half_width_m: float  # of a cone where it hit, and 0 for a ray


@inlined
def is_informative(sensor: Any, range_m: float, servo_deg: float) -> bool:
    if sensor.on_servo and not abs(servo_deg) <= 360:
        return False
    return bool(NEAREST_M < range_m < sensor.reach_m * (CONE_REACH_SHARE if sensor.cone_deg else 1.0))


@inlined
def hit_of(ekf: Any, sensor: Any, range_m: float, servo_deg: float) -> Hit:
    """On a flat wall a cone reads within about 1% of the ray along its axis, up to 45° from head-on."""
    age_s = ekf.mean[RANGE_AGE]
    bearing_deg = sensor.angle_deg + (servo_deg - SERVO_AHEAD_DEG if sensor.on_servo else 0.0)
    angle = ekf.mean[HEADING] - age_s * ekf.yaw_rate + math.radians(bearing_deg)
    ray_x, ray_y = math.cos(angle), math.sin(angle)
    x_m = ekf.mean[X] - age_s * ekf.x_mps + (sensor.mount_m + range_m) * ray_x
    y_m = ekf.mean[Y] - age_s * ekf.y_mps + (sensor.mount_m + range_m) * ray_y
    variance = (sensor.noise_m + sensor.noise_share * range_m) ** 2
    variance += sensor.offset_error_m**2 + (sensor.scale_error * range_m) ** 2
    return Hit(x_m, y_m, ray_x, ray_y, variance, math.radians(sensor.cone_deg / 2) * range_m)


@inlined
def sighting_jacobian(
    ekf: Any, x_m: float, y_m: float, axis_x: float, axis_y: float
) -> tuple[float, float, float, float]:
    """How far a point that the drone sees moves along an axis, for each state of `SIGHTING`."""
    age_s = ekf.mean[RANGE_AGE]
    lever_m = axis_y * (x_m - ekf.mean[X] + age_s * ekf.x_mps) - axis_x * (y_m - ekf.mean[Y] + age_s * ekf.y_mps)
    return axis_x, axis_y, lever_m, -lever_m * ekf.yaw_rate - axis_x * ekf.x_mps - axis_y * ekf.y_mps
