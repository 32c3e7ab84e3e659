"""The filter's prediction: dead reckoning with the calibration learned so far."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.drone import TICK_S
from coverdrone.core.jit import inlined, per_drone
from coverdrone.core.plane import length, rotated, wrapped_deg
from coverdrone.core.reading import HEADING_DEG, TIME_S, X_M, Y_M
from coverdrone.onboard.flight.estimation.kalman import assign
from coverdrone.onboard.flight.estimation.state import (
    FLOW_DELAY_TICKS,
    FLOW_SCALE,
    HEADING,
    TURN_BIAS,
    TURN_SCALE,
    X,
    Y,
)

# Random walks, as standard deviations after one second. They keep the filter learning all through a long flight.
HEADING_WALK = math.radians(0.03)
TURN_SCALE_WALK = 0.00001
TURN_BIAS_WALK = math.radians(0.001)
FLOW_SCALE_WALK = 0.0005
HOVER_WALK_M = 0.003

# Past these, the odometry or the clock has jumped.
LONGEST_STEP_M = 20.0
LONGEST_STEP_S = 10.0
LARGEST_ODOMETRY = 1e9


@inlined
def _note_odometry(ekf: Any, reading: NDArray[np.float64]) -> None:
    ekf.odometry_x_m, ekf.odometry_y_m = reading[X_M], reading[Y_M]
    ekf.odometry_heading_deg = reading[HEADING_DEG]
    ekf.time_s = reading[TIME_S]


@inlined
def _earlier_flow(ekf: Any, x_m: float, y_m: float) -> tuple[float, float]:
    """Swap a step for an earlier one, as an instrumental variable for the flow's scale.

    A step's own noise is what the walls go on to correct. As the scale's Jacobian it would make every correction look
    like too large a scale (regression dilution), and shrink a corridor by a tenth.
    """
    slot = ekf.steps % FLOW_DELAY_TICKS
    earlier_x_m, earlier_y_m = ekf.flow_steps_m[slot, 0], ekf.flow_steps_m[slot, 1]
    ekf.flow_steps_m[slot, 0], ekf.flow_steps_m[slot, 1] = x_m, y_m
    ekf.steps += 1
    return (earlier_x_m, earlier_y_m) if ekf.steps > FLOW_DELAY_TICKS else (0.0, 0.0)


@per_drone
def predict(ekf: Any, priors: Any, reading: NDArray[np.float64]) -> bool:
    """Move to the reading's moment. False, with nothing changed, if its odometry or its clock is nonsense."""
    size = abs(reading[X_M]) + abs(reading[Y_M]) + abs(reading[HEADING_DEG])
    if not (size < LARGEST_ODOMETRY and math.isfinite(reading[TIME_S])):
        return False
    if not ekf.started:
        ekf.started = True
        ekf.mean[X], ekf.mean[Y] = reading[X_M], reading[Y_M]
        ekf.mean[HEADING] = math.radians(reading[HEADING_DEG])
        _note_odometry(ekf, reading)
        return True

    step_s = min(reading[TIME_S] - ekf.time_s, LONGEST_STEP_S)
    if step_s < TICK_S / 10:  # a clock that stands still or runs back gives no rates
        step_s = TICK_S
    flow_x_m, flow_y_m = reading[X_M] - ekf.odometry_x_m, reading[Y_M] - ekf.odometry_y_m
    if length(flow_x_m, flow_y_m) > LONGEST_STEP_M:
        flow_x_m = flow_y_m = 0.0
    gyro_turn = math.radians(wrapped_deg(reading[HEADING_DEG] - ekf.odometry_heading_deg))
    _note_odometry(ekf, reading)

    turn = ekf.mean[TURN_SCALE] * gyro_turn - ekf.mean[TURN_BIAS] * step_s
    heading = ekf.mean[HEADING] + turn
    turning = (HEADING, TURN_SCALE, TURN_BIAS)
    assign(ekf, HEADING, heading, turning, (1.0, gyro_turn, -step_s), HEADING_WALK**2 * step_s)

    flow_x_m, flow_y_m = rotated(flow_x_m, flow_y_m, math.degrees(heading) - ekf.odometry_heading_deg)
    x_m, y_m = ekf.mean[FLOW_SCALE] * flow_x_m, ekf.mean[FLOW_SCALE] * flow_y_m
    walk_m2 = priors.walk_m**2 * length(x_m, y_m) + HOVER_WALK_M**2 * step_s
    earlier_x_m, earlier_y_m = _earlier_flow(ekf, flow_x_m, flow_y_m)
    assign(ekf, X, ekf.mean[X] + x_m, (X, HEADING, FLOW_SCALE), (1.0, -y_m, earlier_x_m), walk_m2)
    assign(ekf, Y, ekf.mean[Y] + y_m, (Y, HEADING, FLOW_SCALE), (1.0, x_m, earlier_y_m), walk_m2)

    ekf.covariance[TURN_SCALE, TURN_SCALE] += TURN_SCALE_WALK**2 * step_s
    ekf.covariance[TURN_BIAS, TURN_BIAS] += TURN_BIAS_WALK**2 * step_s
    ekf.covariance[FLOW_SCALE, FLOW_SCALE] += FLOW_SCALE_WALK**2 * step_s
    ekf.x_mps, ekf.y_mps = x_m / step_s, y_m / step_s
    ekf.yaw_rate = turn / step_s
    return True
