"""How near a flight may have come to anything, by its own ranges.

The shortest range flatters: a cone averages a corner with what lies behind it, and the nearest moment often falls
between two sensors' looks. So each range is taken as a point, and measured against the path before and after it.
A cone's distant echo is too wide for that, and counts only as a range.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.drone import FlightDrone
from coverdrone.core.reading import RANGES_M, X_M, Y_M
from coverdrone.evaluation.ray_ends import ray_ends_m

_NEAR_TICKS = 15  # either side of a range: time to fly to its point, and too little for the odometry to drift
_SHARP_M = 0.1  # an echo that may lie further than this to either side of its axis is no point


class Approach(NamedTuple):
    """Distances are from the body's edge."""

    gap_m: float
    tick: int
    sensor: str
    shortest_range_m: float  # of the whole flight


def closest_approach(readings: NDArray[np.float64], trusted: NDArray[np.bool_], drone: FlightDrone) -> Approach | None:
    """The readings hold the estimated pose in place of the odometry's. `trusted` is (ticks, sensors)."""
    sensors = drone.sensor_list
    ranges_m = readings[:, RANGES_M:]
    ticks, numbers = np.nonzero(trusted & np.isfinite(ranges_m) & (ranges_m > 0))
    if not len(ticks):
        return None
    cones_deg = np.array([sensor.cone_deg for sensor in sensors])[numbers]
    is_sharp = ranges_m[ticks, numbers] * np.sin(np.radians(cones_deg / 2)) < _SHARP_M
    path = readings[:, X_M] + 1j * readings[:, Y_M]
    hits = ray_ends_m(drone, readings)[ticks, numbers] @ np.array([1, 1j])
    approaches = []
    for shift in range(-_NEAR_TICKS, _NEAR_TICKS + 1):
        passing = np.clip(ticks + shift * is_sharp, 0, len(path) - 1)
        distances_m = abs(hits - path[passing])
        hit = distances_m.argmin()
        approaches.append((float(distances_m[hit]), int(passing[hit]), sensors[numbers[hit]].name))
    distance_m, tick, sensor = min(approaches)
    shortest_m = float(abs(hits - path[ticks]).min())
    return Approach(max(distance_m - drone.radius_m, 0.0), tick, sensor, max(shortest_m - drone.radius_m, 0.0))
