"""How near a flight came to anything, by its own ranges."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from coverdrone.core.drone import FlightDrone
from coverdrone.core.reading import RANGES_M


class Approach(NamedTuple):
    gap_m: float  # from the body's edge
    tick: int
    sensor: str


def closest_approach(readings: NDArray[np.float64], trusted: NDArray[np.bool_], drone: FlightDrone) -> Approach | None:
    ranges_m = readings[:, RANGES_M:]
    ranges_m = ndimage.median_filter(np.where(trusted & (ranges_m > 0), ranges_m, np.inf), size=(3, 1), mode="mirror")
    gaps_m = ranges_m + [sensor.mount_m - drone.radius_m for sensor in drone.sensor_list]
    tick, number = np.unravel_index(gaps_m.argmin(), gaps_m.shape)
    return Approach(float(gaps_m.min()), int(tick), drone.sensor_names[number]) if np.isfinite(gaps_m.min()) else None
