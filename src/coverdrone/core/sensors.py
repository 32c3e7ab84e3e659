"""Where each range sensor points, in the form that kernels read."""

import math
from typing import Any

import numpy as np

from coverdrone.core.grid import ONE_CELL, UNIT_X, UNIT_Y
from coverdrone.core.jit import Records, inlined, record
from coverdrone.core.settings import Drone

SERVO_AHEAD_DEG = 90


def sensor_table(drone: Drone) -> Records:
    mounts = [(angle_deg, drone.tof_reach_m, False) for angle_deg in drone.tof_angles_deg]
    mounts.append((-SERVO_AHEAD_DEG, drone.luna_reach_m, True))
    rows = [(math.cos(math.radians(deg)), math.sin(math.radians(deg)), *rest) for deg, *rest in mounts]
    return np.array(rows, record(cos="f8", sin="f8", reach_m="f8", on_servo="?"))


@inlined
def sensor_direction(sensor: Any, heading_deg: int, servo_deg: int) -> tuple[float, float]:
    mount_deg = heading_deg + servo_deg if sensor.on_servo else heading_deg
    cos, sin = UNIT_X[mount_deg] / ONE_CELL, UNIT_Y[mount_deg] / ONE_CELL
    return cos * sensor.cos - sin * sensor.sin, sin * sensor.cos + cos * sensor.sin
