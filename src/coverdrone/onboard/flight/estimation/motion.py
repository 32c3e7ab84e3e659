"""The filter's prediction: dead reckoning with the calibration learned so far."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.drone import TICK_S
from coverdrone.core.jit import inlined, per_drone
from coverdrone.core.plane import length, rotated
from coverdrone.core.reading import HEADING_DEG, TIME_S, X_M, Y_M
from coverdrone.onboard.flight.estimation.kalman import assign
from coverdrone.onboard.flight.estimation.state import FLOW_SCALE, HEADING, TURN_BIAS, TURN_SCALE, X, Y

# Random walks, as standard deviations after one second. They keep the filter listening all through a long flight.
HEADING_WALK = math.radians(0.03)
TURN_BIAS_WALK = math.radians(0.001)
FLOW_SCALE_WALK = 0.0005
HOVER_WALK_M = 0.003

LONGEST_STEP_M = 20.0
"""No drone gets so far between two readings: its odometry has jumped."""
LONGEST_STEP_S = 10.0


@inlined
def note_odometry(ekf: Any, reading: NDArray[np.float64]) -> None:
    ekf.odometry_x_m, ekf.odometry_y_m = reading[X_M], reading[Y_M]
    ekf.odometry_heading_deg = reading[HEADING_DEG] % 360
    ekf.time_s = reading[TIME_S]


@per_drone
def predict(ekf: Any, priors: Any, reading: NDArray[np.float64]) -> None:
    step_s = min(max(reading[TIME_S] - ekf.time_s, TICK_S / 10), LONGEST_STEP_S)
    flow_x_m, flow_y_m = reading[X_M] - ekf.odometry_x_m, reading[Y_M] - ekf.odometry_y_m
    if not length(flow_x_m, flow_y_m) < LONGEST_STEP_M:
        flow_x_m = flow_y_m = 0.0
    gyro_turn = math.radians((reading[HEADING_DEG] % 360 - ekf.odometry_heading_deg + 180) % 360 - 180)
    note_odometry(ekf, reading)

    turn = ekf.mean[TURN_SCALE] * gyro_turn - ekf.mean[TURN_BIAS] * step_s
    heading = ekf.mean[HEADING] + turn
    turning = (HEADING, TURN_SCALE, TURN_BIAS)
    assign(ekf, HEADING, heading, turning, (1.0, gyro_turn, -step_s), HEADING_WALK**2 * step_s)

    flow_x_m, flow_y_m = rotated(flow_x_m, flow_y_m, math.degrees(heading) - ekf.odometry_heading_deg)
    x_m, y_m = ekf.mean[FLOW_SCALE] * flow_x_m, ekf.mean[FLOW_SCALE] * flow_y_m
    walk_m2 = priors.walk_m**2 * length(x_m, y_m) + HOVER_WALK_M**2 * step_s
    assign(ekf, X, ekf.mean[X] + x_m, (X, HEADING, FLOW_SCALE), (1.0, -y_m, flow_x_m), walk_m2)
    assign(ekf, Y, ekf.mean[Y] + y_m, (Y, HEADING, FLOW_SCALE), (1.0, x_m, flow_y_m), walk_m2)

    ekf.covariance[TURN_BIAS, TURN_BIAS] += TURN_BIAS_WALK**2 * step_s
    ekf.covariance[FLOW_SCALE, FLOW_SCALE] += FLOW_SCALE_WALK**2 * step_s
    ekf.x_mps, ekf.y_mps = x_m / step_s, y_m / step_s
    ekf.yaw_rate = turn / step_s
