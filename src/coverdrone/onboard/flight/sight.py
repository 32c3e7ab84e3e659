"""What each sensor can vouch for, worked out from the drone's description.

A *cone* says that something is on an arc, and that the space before it is clear. The rays of a *fan* are close enough
together to vouch for the wedges between them. Any other ray is a *probe*: it places what it hits, and clears nothing.
"""

import math
from typing import Any

import numpy as np

from coverdrone.core.drone import FlightDrone
from coverdrone.core.errors import InputError
from coverdrone.core.jit import Records
from coverdrone.core.range_sensor import CONE_RAYS, Sensor, sensor_table
from coverdrone.onboard.flight.records import one_row

THINNEST_M = 0.1
"""The thinnest obstacle that the pilot must not hit, such as a table's leg."""

_USUAL_SIGHT_M = 1.25  # any further, and a cone's arc is wider than a door
_MOST_SIGHT_M = 2.8
_LOOK_AHEAD_S = 1.3  # of flight at full speed
_PAST_FOOTPRINT_M = 0.5  # of floor seen but not covered, which is the edge that a pilot follows
_WIDEST_FAN_STEP_DEG = 10.0
# A cone that does not spin, or whose neighbours are far off, often contradicts only itself. That counts for less.
_WIDEST_CHECKED_STEP_DEG, _UNCHECKED_DOUBT = 75.0, 0.3
_MOST_CLOSE_CONE_M = 0.8  # a close look is slow to be erased, and a longer arc would draw walls thick
_LEAST_CLOSE_M = 0.15  # past the body


def sight_table(drone: FlightDrone) -> Records:
    """A row for each sensor: its description, and what follows from it. Distances are from its mount."""
    wanted_m = max(drone.radius_m + _LOOK_AHEAD_S * drone.speed_mps, drone.footprint_m + _PAST_FOOTPRINT_M)
    sensors = drone.sensor_list
    rows = zip(sensors, sensor_table(sensors), strict=True)
    table = np.concatenate([_row(sensor, numbers, sensors, wanted_m, drone) for sensor, numbers in rows])
    if close_sight_m(table) < drone.radius_m + _LEAST_CLOSE_M:
        raise InputError(
            f"this drone has too little sight to fly safely: it needs cones, or rays at most {_WIDEST_FAN_STEP_DEG:g}° "
            f"apart, that are fixed to the body and see a dark wall {_LEAST_CLOSE_M:g} m past it"
        )
    return table


def _row(sensor: Sensor, numbers: Any, sensors: tuple[Sensor, ...], wanted_m: float, drone: FlightDrone) -> Records:
    left, left_deg = _neighbour(sensor, sensors, 1)
    right, right_deg = _neighbour(sensor, sensors, -1)
    step_deg = min(left_deg, right_deg)
    spread_deg = sensor.cone_deg or step_deg * (step_deg <= _WIDEST_FAN_STEP_DEG)
    ray_step = math.radians(sensor.cone_deg / (CONE_RAYS - 1) or spread_deg)
    sight_m = min(sensor.reach_m, max(_USUAL_SIGHT_M, wanted_m - sensor.mount_m), _MOST_SIGHT_M)
    close_m = min(sight_m, sensor.dark_reach_m, THINNEST_M / max(ray_step, 1e-9))
    return one_row(
        **{name: numbers[name] for name in numbers.dtype.names},
        spread_deg=float(spread_deg),  # the wedge that it vouches for
        half_cos=math.cos(math.radians(spread_deg / 2)),
        half_sin=math.sin(math.radians(spread_deg / 2)),
        ray_step=ray_step,  # radians
        sight_m=float(sight_m),  # as far as its readings are used
        # Within this, a *close look*, nothing can hide from it by being dark or thin.
        close_m=float(min(close_m, _MOST_CLOSE_CONE_M) if sensor.cone_deg else close_m),
        least_m=max((drone.radius_m - sensor.mount_m) / 3, 1e-3),  # anything nearer would be well inside the body
        doubt_weight=_UNCHECKED_DOUBT if drone.faces_course or step_deg > _WIDEST_CHECKED_STEP_DEG else 1.0,
        left=left,
        right=right,
    )


def _neighbour(sensor: Sensor, sensors: tuple[Sensor, ...], way: int) -> tuple[int, float]:
    """The next sensor of its group, anticlockwise or clockwise, and the angle to it."""
    angles_deg = [
        (way * (other.angle_deg - sensor.angle_deg) % 360 or 360) if other.group == sensor.group else math.inf
        for other in sensors
    ]
    return int(np.argmin(angles_deg)), min(angles_deg)


def _ring(table: Records) -> Records:
    """The sensors that watch the space round the body."""
    return table.compress((table["spread_deg"] > 0) & ~table["on_servo"])


def has_probe(table: Records) -> bool:
    return bool((table["spread_deg"] == 0).any())


def close_sight_m(table: Records) -> float:
    """From the body's centre."""
    return float(max((_ring(table)["mount_m"] + _ring(table)["close_m"]), default=0))


def far_sight_m(table: Records) -> float:
    """From the body's centre."""
    clearing = table[table["spread_deg"] > 0]
    return float((clearing["mount_m"] + clearing["sight_m"]).max())


def widest_gap_deg(table: Records) -> float:
    """The widest angle that no sensor of the ring watches, which turning must sweep."""
    ring = _ring(table)
    bearings_deg = np.arange(0.25, 720, 0.5)[:, None]
    spreads_deg = np.maximum(ring["spread_deg"], 0.5)  # or one could fall between two bearings
    watched = (abs((bearings_deg - ring["angle_deg"] + 180) % 360 - 180) <= spreads_deg / 2).any(axis=1)
    return float(np.diff(np.flatnonzero(watched)).max() - 1) / 2
