"""Continuous actions: a velocity to hold, ahead and to the left of the present course, in shares of full speed.

It is packed into an option, as two fixed-point numbers, so it is flown, stored and repeated as any other option is.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.jit import inlined, over_drones
from coverdrone.core.plane import clipped, rotated
from coverdrone.core.random import Streams, normal
from coverdrone.onboard.flight.control import RAW_SETPOINT, take_course
from coverdrone.onboard.flight.settings import COURSES

AXES = 2
_STEPS = 2**14  # from rest to full speed: as many as leave an option within 32 bits
_LEVELS = 2 * _STEPS + 1
FIRST_VELOCITY = RAW_SETPOINT + 1
LAST_VELOCITY = FIRST_VELOCITY + _LEVELS**AXES - 1

GAUSSIAN_OUTPUTS = 2 * AXES
"""Of a network: the mean on each axis, and then the logarithm of each standard deviation, less `LOG_FIRST_STD`."""
LOG_FIRST_STD = -0.9  # 0.4 of full speed: wide enough to explore, and seldom clipped
LOG_SQRT_TAU = math.log(math.tau) / 2


def velocity_options(velocities: Any, arrays: Any) -> Any:
    """From (drones, 2), each clipped to ±1. `arrays` is the library that they belong to: NumPy or torch."""
    levels = arrays.asarray((velocities.clip(-1, 1) * _STEPS).round(), dtype=arrays.int64) + _STEPS
    return FIRST_VELOCITY + levels[:, 0] * _LEVELS + levels[:, 1]


@over_drones
def sample_velocities(
    outputs: NDArray[np.float32],
    streams: Streams,
    velocities: NDArray[np.float32],
    log_probs: NDArray[np.float32],
    first: int,
    end: int,
) -> None:
    for i in range(first, end):
        log_probs[i] = 0
        for axis in range(AXES):
            log_std, z = outputs[i, AXES + axis] + LOG_FIRST_STD, normal(streams, i)
            velocities[i, axis] = outputs[i, axis] + math.exp(log_std) * z
            log_probs[i] -= z**2 / 2 + log_std + LOG_SQRT_TAU


@inlined
def take_velocity(control: Any, params: Any, option: int) -> None:
    """The course becomes the one nearest to it, so that the next features are counted from there."""
    ahead = (option - FIRST_VELOCITY) // _LEVELS / _STEPS - 1
    left = (option - FIRST_VELOCITY) % _LEVELS / _STEPS - 1
    east, north = rotated(ahead, left, control.course * (360 / COURSES))
    control.east_mps, control.north_mps = clipped(east * params.speed_mps, north * params.speed_mps, params.speed_mps)
    if ahead or left:
        take_course(control, east, north)
