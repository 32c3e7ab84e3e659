"""Where each range sensor points at every heading, in the form that kernels read."""

from functools import cache
from typing import Any

import numpy as np

from coverdrone.core.grid import ONE_CELL
from coverdrone.core.jit import Records, inlined, record
from coverdrone.core.rays import Beam
from coverdrone.core.settings import Drone

SERVO_AHEAD_DEG = 90

BEAM_SLOTS = 63
"""A drone that turns on the spot soon looks where it has looked. That many directions have a slot to be kept in."""

_BEAM = record(**Beam.__annotations__, slot="u8", bit="i8")


@cache  # one table for the world and the drones, which leaves more of the processor's cache for the maps
def beam_table(drone: Drone, turn_deg: int) -> Records:
    """(whole degrees of the mount, sensors). The TF-Luna is last, and its mount turns with the servo."""
    degrees = (np.arange(360 + 180)[:, None] + np.array([*drone.tof_angles_deg, -SERVO_AHEAD_DEG])) % 360
    angles = np.radians(degrees)
    beams = np.zeros(angles.shape, _BEAM)
    for axis, share in ("x", np.cos(angles)), ("y", np.sin(angles)):
        beams[f"unit_{axis}"], beams[f"spacing_{axis}"] = (
            np.round(share * ONE_CELL),
            1 / abs(share).clip(1e-9),
        )
    beams["reach_m"][:, :-1], beams["reach_m"][:, -1] = drone.tof_reach_m, drone.luna_reach_m
    degrees[:, -1] += 360  # it reaches further, so it shares no slot with a ToF
    numbers: dict[float, int] = {}
    slots = np.array([[numbers.setdefault(each, len(numbers)) for each in row] for row in degrees[::turn_deg].tolist()])
    beams["slot"] = BEAM_SLOTS  # a spare one, which has no bit
    beams["slot"][::turn_deg] = slots.clip(max=BEAM_SLOTS)
    beams["bit"][::turn_deg] = (slots < BEAM_SLOTS) << slots.clip(max=BEAM_SLOTS)
    return beams


@inlined
def beam_of(beams: Records, sensor: int, heading_deg: int, servo_deg: int) -> Any:
    return beams[heading_deg + servo_deg * (sensor == beams.shape[1] - 1), sensor]
