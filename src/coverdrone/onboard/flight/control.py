"""From an option to the velocity that it wishes for, and from a velocity to a setpoint.

Options 0 to 23 hold a course, counted in steps of 15° to the left of the present one. The others are named below,
and after them come the velocities of `velocity.py`.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.drone import TICK_S, FlightDrone, lag_gain
from coverdrone.core.jit import Records, inlined
from coverdrone.core.plane import clipped, length, rotated
from coverdrone.core.reading import FORWARD_MPS, LEFT_MPS
from coverdrone.onboard.flight.records import one_row
from coverdrone.onboard.flight.settings import COURSES, FlightSettings

TRAVEL = COURSES
"""Follow a route to open floor, or home."""
GO_TO = COURSES + 1
"""For one tick, head for the `target`."""
SHIELDED_SETPOINT, RAW_SETPOINT = GO_TO + 1, GO_TO + 2
"""For one tick, fly the setpoint that a user's pilot has written: behind the shield, or just as it is."""

_USUAL_MPS = 0.5  # the benchmark drone's. A faster one decides sooner, or it would fly past what it has to cover.
_ARRIVAL_S = 2 * TICK_S  # in which the stopping point is to reach a point
_EASING = 0.3
_REVERSING_SHARE = -0.4  # of full speed along a new course: with less, the quickest turn is through a halt

CONTROL = one_row(
    option=0,
    option_ticks=0,
    holds_velocity=False,
    # In the map's frame.
    course=0,
    target_x_m=0.0,
    target_y_m=0.0,
    east_mps=0.0,
    north_mps=0.0,
)


def slowness(drone: FlightDrone) -> float:
    """How many times as long as the benchmark drone this one needs to get going."""
    return max(1.0, _USUAL_MPS / drone.speed_mps, drone.lag_s / 0.5, 2.0 * drone.faces_course)


def control_params(settings: FlightSettings) -> Records:
    return one_row(
        speed_mps=float(settings.drone.speed_mps),
        yaw_rate_dps=float(settings.drone.yaw_rate_dps),
        lag_gain=lag_gain(settings.drone.lag_s),
        decision_ticks=math.ceil(settings.decision_ticks * min(_USUAL_MPS / settings.drone.speed_mps, 1) ** 0.5),
        patience_ticks=settings.patience_ticks,
        is_bare=settings.control == "bare-velocity",
    )


@inlined
def take_course(control: Any, east: float, north: float) -> None:
    control.course = int(math.atan2(north, east) * (COURSES / (2 * math.pi)) + COURSES + 0.5) % COURSES


@inlined
def head_for(control: Any, params: Any, place: Any, x_m: float, y_m: float) -> tuple[float, float]:
    east_m, north_m = x_m - place.stop_x_m, y_m - place.stop_y_m
    take_course(control, east_m, north_m)
    return clipped(east_m / _ARRIVAL_S, north_m / _ARRIVAL_S, params.speed_mps)


@inlined
def eased(params: Any, place: Any, east: float, north: float) -> tuple[float, float]:
    """Full speed on a course, leaning toward the way that the body is going. A sudden turn would cost it speed."""
    east_mps, north_mps = east * params.speed_mps, north * params.speed_mps
    if east * place.x_mps + north * place.y_mps > _REVERSING_SHARE * params.speed_mps:
        east_mps, north_mps = east_mps + _EASING * place.x_mps, north_mps + _EASING * place.y_mps
    scale = params.speed_mps / length(east_mps, north_mps)
    return east_mps * scale, north_mps * scale


@inlined
def is_finite(setpoint: NDArray[np.float64]) -> bool:
    total = 0.0
    for part in setpoint:
        total += part
    return math.isfinite(total)


@inlined
def acting_heading_deg(params: Any, motion: Any, yaw_rate_dps: float) -> float:
    """A setpoint acts a tick late, by when the body has turned."""
    turn_deg = (motion.yaw_rate_dps + params.lag_gain * (yaw_rate_dps - motion.yaw_rate_dps)) * TICK_S
    return float(motion.heading_deg + turn_deg)


@inlined
def own_wish(params: Any, setpoint: NDArray[np.float64], heading_deg: float) -> tuple[float, float]:
    """What a user's pilot has written, in the local frame."""
    if not is_finite(setpoint):
        return 0.0, 0.0
    forward_mps, left_mps = clipped(setpoint[FORWARD_MPS], setpoint[LEFT_MPS], params.speed_mps)
    return rotated(forward_mps, left_mps, heading_deg)
