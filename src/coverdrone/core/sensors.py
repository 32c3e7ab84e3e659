"""Where each range sensor points at every heading, in the form that kernels read."""

from functools import cache
from typing import Any

import numpy as np

from coverdrone.core.grid import ONE_CELL
from coverdrone.core.jit import Records, inlined, record
from coverdrone.core.rays import Ray
from coverdrone.core.settings import LabDrone

SERVO_AHEAD_DEG = 90

RAY_SLOTS = 63
"""A drone that turns on the spot soon looks where it has looked. That many directions have a slot to be kept in."""

_RAY = record(**Ray.__annotations__, slot="u8", bit="i8")


@cache  # one table for the world and the drones, which leaves more of the processor's cache for the maps
def ray_table(drone: LabDrone, turn_deg: int) -> Records:
    """(whole degrees of the mount, sensors). The TF-Luna is last, and its mount turns with the servo."""
    degrees = (np.arange(360 + 180)[:, None] + np.array([*drone.tof_angles_deg, -SERVO_AHEAD_DEG])) % 360
    angles = np.radians(degrees)
    rays = np.zeros(angles.shape, _RAY)
    for axis, share in ("x", np.cos(angles)), ("y", np.sin(angles)):
        rays[f"unit_{axis}"], rays[f"spacing_{axis}"] = (
            np.round(share * ONE_CELL),
            1 / abs(share).clip(1e-9),
        )
    rays["reach_m"][:, :-1], rays["reach_m"][:, -1] = drone.tof_reach_m, drone.luna_reach_m
    degrees[:, -1] += 360  # it reaches further, so it shares no slot with a ToF
    numbers: dict[float, int] = {}
    slots = np.array([[numbers.setdefault(each, len(numbers)) for each in row] for row in degrees[::turn_deg].tolist()])
    rays["slot"] = RAY_SLOTS  # a spare one, which has no bit
    rays["slot"][::turn_deg] = slots.clip(max=RAY_SLOTS)
    rays["bit"][::turn_deg] = (slots < RAY_SLOTS) << slots.clip(max=RAY_SLOTS)
    return rays


@inlined
def ray_of(rays: Records, sensor: int, heading_deg: int, servo_deg: int) -> Any:
    return rays[np.uint64(heading_deg + servo_deg * (sensor == rays.shape[1] - 1)), sensor]
