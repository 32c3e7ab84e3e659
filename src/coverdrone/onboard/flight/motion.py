"""How the body moves, in the *local frame*: the odometry, with the errors that estimation has learned taken out.

That frame never jumps, so the evidence and the shield live in it, and a wrong pose estimate cannot cause a crash.
An observer follows the velocity. It predicts the answer to each setpoint through two lags, the tilt's and the body's,
and corrects that by the odometry, which is too noisy to be believed alone.
"""

import math
from typing import Any

from numpy.typing import NDArray

from coverdrone.core.drone import TICK_S, FlightDrone, lag_gain
from coverdrone.core.jit import Records, inlined, per_drone
from coverdrone.core.plane import clipped, length, rotated, turned, wrapped_deg
from coverdrone.core.reading import HEADING_DEG, TIME_S, X_M, Y_M
from coverdrone.onboard.flight.records import one_row

USUAL_TILT_S = 0.15  # assumed of any drone; a quicker one is found out in flight
_OBSERVER_GAIN = 0.35  # the share of the measured velocity in each tick's estimate
_LEARNING_RATE = 0.1  # of the lag's gain, for each tick of hard manoeuvring
_HARD_SHARE = 0.3  # of full speed: a smaller gap to the setpoint says too little about the lag
_SLOWEST_LAG, _QUICKEST_LAG = 3.0, 0.5  # the learned lag, as a multiple of the described one

MOTION = one_row(
    started=False,
    # The last reading.
    odometry_x_m=0.0,
    odometry_y_m=0.0,
    odometry_heading_deg=0.0,
    take_off_s=0.0,
    airborne_s=0.0,
    # The pose and its rates.
    x_m=0.0,
    y_m=0.0,
    heading_deg=0.0,
    x_mps=0.0,
    y_mps=0.0,
    yaw_rate_dps=0.0,
    # A setpoint is sent, acts a tick later, and then works through the tilt.
    sent_x_mps=0.0,
    sent_y_mps=0.0,
    acting_x_mps=0.0,
    acting_y_mps=0.0,
    tilt_x_mps=0.0,
    tilt_y_mps=0.0,
    lag_gain=0.0,
    # How far the body would still go if every setpoint from now on were zero. There is its *stopping point*.
    coast_x_m=0.0,
    coast_y_m=0.0,
    # Where the body was when the ranges were measured.
    sensed_x_m=0.0,
    sensed_y_m=0.0,
    sensed_cos=1.0,  # of its heading
    sensed_sin=0.0,
)


def motion_params(drone: FlightDrone) -> Records:
    return one_row(
        speed_mps=float(drone.speed_mps),
        tilt_gain=lag_gain(max(drone.tilt_lag_s, USUAL_TILT_S)),
        lag_gain=lag_gain(drone.lag_s),
        least_lag_gain=lag_gain(_SLOWEST_LAG * drone.lag_s),
        most_lag_gain=lag_gain(_QUICKEST_LAG * drone.lag_s),
    )


@inlined
def _observe_velocity(motion: Any, params: Any, measured_x_mps: float, measured_y_mps: float) -> None:
    motion.tilt_x_mps += params.tilt_gain * (motion.acting_x_mps - motion.tilt_x_mps)
    motion.tilt_y_mps += params.tilt_gain * (motion.acting_y_mps - motion.tilt_y_mps)
    motion.acting_x_mps, motion.acting_y_mps = motion.sent_x_mps, motion.sent_y_mps
    gap_x_mps, gap_y_mps = motion.tilt_x_mps - motion.x_mps, motion.tilt_y_mps - motion.y_mps
    motion.x_mps += motion.lag_gain * gap_x_mps
    motion.y_mps += motion.lag_gain * gap_y_mps
    error_x_mps, error_y_mps = measured_x_mps - motion.x_mps, measured_y_mps - motion.y_mps
    motion.x_mps += _OBSERVER_GAIN * error_x_mps
    motion.y_mps += _OBSERVER_GAIN * error_y_mps
    # A body that answers more slowly than its description says needs more room to stop.
    gap_mps = length(gap_x_mps, gap_y_mps)
    if gap_mps > _HARD_SHARE * params.speed_mps:
        gain_error = (error_x_mps * gap_x_mps + error_y_mps * gap_y_mps) / (gap_mps * params.speed_mps)
        gain = motion.lag_gain + _LEARNING_RATE * gain_error
        motion.lag_gain = min(max(gain, params.least_lag_gain), params.most_lag_gain)


@per_drone
def take_odometry(motion: Any, params: Any, reading: NDArray[Any], estimate: Any) -> None:
    """Move by the odometry's step since the last reading."""
    if not motion.started:
        motion.started = True
        motion.take_off_s = reading[TIME_S]
        motion.lag_gain = params.lag_gain
        motion.x_m, motion.y_m = reading[X_M], reading[Y_M]
        motion.heading_deg = reading[HEADING_DEG]
    else:
        step_s = max(reading[TIME_S] - motion.take_off_s - motion.airborne_s, TICK_S)
        turn_deg = wrapped_deg(reading[HEADING_DEG] - motion.odometry_heading_deg)
        turn_deg = estimate.turn_scale * turn_deg - estimate.turn_bias_dps * min(step_s, 1.0)
        motion.heading_deg = (motion.heading_deg + turn_deg) % 360
        motion.yaw_rate_dps = turn_deg / step_s
        x_m, y_m = rotated(
            estimate.flow_scale * (reading[X_M] - motion.odometry_x_m),
            estimate.flow_scale * (reading[Y_M] - motion.odometry_y_m),
            motion.heading_deg - reading[HEADING_DEG],
        )
        motion.x_m, motion.y_m = motion.x_m + x_m, motion.y_m + y_m
        x_mps, y_mps = clipped(x_m / step_s, y_m / step_s, 2 * params.speed_mps)
        _observe_velocity(motion, params, x_mps, y_mps)
    motion.odometry_x_m, motion.odometry_y_m = reading[X_M], reading[Y_M]
    motion.odometry_heading_deg = reading[HEADING_DEG]
    motion.airborne_s = reading[TIME_S] - motion.take_off_s

    body_s = TICK_S * (1 / motion.lag_gain - 1)
    tilt_s = TICK_S * (1 / params.tilt_gain - 1)
    motion.coast_x_m = motion.x_mps * body_s + motion.tilt_x_mps * tilt_s + motion.acting_x_mps * TICK_S
    motion.coast_y_m = motion.y_mps * body_s + motion.tilt_y_mps * tilt_s + motion.acting_y_mps * TICK_S
    motion.sensed_x_m = motion.x_m - motion.x_mps * estimate.range_age_s
    motion.sensed_y_m = motion.y_m - motion.y_mps * estimate.range_age_s
    sensed_deg = motion.heading_deg - motion.yaw_rate_dps * estimate.range_age_s
    motion.sensed_cos, motion.sensed_sin = rotated(1.0, 0.0, sensed_deg)


# The same motion in the *map's frame*, which is the pose estimate's and may jump.
PLACE = one_row(
    x_m=0.0,
    y_m=0.0,
    stop_x_m=0.0,
    stop_y_m=0.0,
    x_mps=0.0,
    y_mps=0.0,
    cos=1.0,  # of the turn from the local frame
    sin=0.0,
    axis_x=0.0,  # the building's first axis, or zeros until it is found
    axis_y=0.0,
)


@inlined
def to_map(place: Any, x: float, y: float) -> tuple[float, float]:
    """A vector of the local frame, turned into the map's."""
    return turned(x, y, place.cos, place.sin)


@inlined
def to_local(place: Any, x: float, y: float) -> tuple[float, float]:
    return turned(x, y, place.cos, -place.sin)


@inlined
def locate(place: Any, motion: Any, estimate: Any) -> None:
    turn = math.radians(estimate.heading_deg - motion.heading_deg)
    place.x_m, place.y_m = estimate.x_m, estimate.y_m
    place.cos, place.sin = math.cos(turn), math.sin(turn)
    place.x_mps, place.y_mps = to_map(place, motion.x_mps, motion.y_mps)
    coast_x_m, coast_y_m = to_map(place, motion.coast_x_m, motion.coast_y_m)
    place.stop_x_m, place.stop_y_m = place.x_m + coast_x_m, place.y_m + coast_y_m
