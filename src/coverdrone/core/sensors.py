"""Where each range sensor points at every heading, in the form that kernels read."""

from typing import Any

import numpy as np

from coverdrone.core.grid import ONE_CELL
from coverdrone.core.jit import Records, inlined, record
from coverdrone.core.rays import Beam
from coverdrone.core.settings import Drone

SERVO_AHEAD_DEG = 90

_BEAM = record(**Beam.__annotations__)


def beam_table(drone: Drone) -> Records:
    """(whole degrees of the mount, sensors). The TF-Luna is last, and its mount turns with the servo."""
    angles = np.radians(np.arange(360 + 180)[:, None] + np.array([*drone.tof_angles_deg, -SERVO_AHEAD_DEG]))
    beams = np.zeros(angles.shape, _BEAM)
    for axis, share in ("x", np.cos(angles)), ("y", np.sin(angles)):
        beams[f"unit_{axis}"], beams[f"spacing_{axis}"] = (
            np.round(share * ONE_CELL),
            1 / abs(share).clip(1e-9),
        )
    beams["reach_m"][:, :-1], beams["reach_m"][:, -1] = drone.tof_reach_m, drone.luna_reach_m
    return beams


@inlined
def beam_of(beams: Records, sensor: int, heading_deg: int, servo_deg: int) -> Any:
    return beams[heading_deg + servo_deg * (sensor == beams.shape[1] - 1), sensor]
