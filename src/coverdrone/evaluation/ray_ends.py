"""Where each range ends."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.drone import FlightDrone
from coverdrone.core.reading import HEADING_DEG, RANGES_M, SERVO_DEG, X_M, Y_M
from coverdrone.core.sensors import SERVO_AHEAD_DEG
from coverdrone.core.settings import LabDrone


def ray_ends_m(drone: LabDrone | FlightDrone, readings: NDArray[np.floating[Any]]) -> NDArray[np.float64]:
    """(ticks, sensors, 2), in the frame of the readings' poses. A clear range ends at its sensor's reach."""
    if isinstance(drone, FlightDrone):
        sensors = [(each.angle_deg, each.on_servo, each.mount_m, each.reach_m) for each in drone.sensor_list]
    else:
        sensors = [(angle_deg, False, 0, drone.tof_reach_m) for angle_deg in drone.tof_angles_deg]
        sensors.append((0, True, 0, drone.luna_reach_m))
    angles_deg, on_servo, mounts_m, reaches_m = np.transpose(sensors)
    bearings_deg = readings[:, [HEADING_DEG]] + angles_deg + on_servo * (readings[:, [SERVO_DEG]] - SERVO_AHEAD_DEG)
    rays = (mounts_m + np.minimum(readings[:, RANGES_M:], reaches_m)) * np.exp(1j * np.radians(bearings_deg))
    return np.asarray(readings[:, None, [X_M, Y_M]] + np.stack([rays.real, rays.imag], axis=-1))
