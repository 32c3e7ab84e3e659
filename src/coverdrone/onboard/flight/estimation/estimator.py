"""One tick of localisation: predict from the odometry, then correct by the ranges or map them."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.drone import TICK_S
from coverdrone.core.jit import inlined, per_drone
from coverdrone.core.reading import RANGES_M, SERVO_DEG
from coverdrone.onboard.flight.estimation.directions import align
from coverdrone.onboard.flight.estimation.hits import hit_of, is_informative
from coverdrone.onboard.flight.estimation.lines import find_line
from coverdrone.onboard.flight.estimation.matching import associate, correct
from coverdrone.onboard.flight.estimation.motion import predict
from coverdrone.onboard.flight.estimation.state import (
    DIRECTIONS,
    FLOW_SCALE,
    HEADING,
    LOOSE_HITS,
    RANGE_AGE,
    STATES,
    TRACKED_WALLS,
    TURN_BIAS,
    TURN_SCALE,
    Estimator,
    X,
    Y,
)
from coverdrone.onboard.flight.estimation.walls import add_wall

RANGE_AGE_S = TICK_S / 2
RANGE_AGE_SIGMA_S = 0.035
"""A range may be anything from fresh to a tick old."""
CALIBRATION_SIGMAS = 6.0
"""No calibration value is let further than this from its prior."""
MOST_HITS = 8
"""A tick takes in no more, which bounds its cost. The sensors of a scanner take turns."""
SENSOR_STRIDE = 367
"""A prime above any number of sensors, so that stepping by it visits them all."""


@per_drone
def reset(estimator: Estimator, i: int) -> None:
    ekf, priors = estimator.filters[i], estimator.priors[0]
    for row in range(STATES):
        ekf.mean[row] = 0.0
        for column in range(STATES):
            ekf.covariance[row, column] = 0.0
    ekf.mean[TURN_SCALE] = ekf.mean[FLOW_SCALE] = 1.0
    ekf.mean[RANGE_AGE] = RANGE_AGE_S
    ekf.covariance[TURN_SCALE, TURN_SCALE] = priors.turn_scale**2
    ekf.covariance[TURN_BIAS, TURN_BIAS] = priors.turn_bias**2
    ekf.covariance[FLOW_SCALE, FLOW_SCALE] = priors.flow_scale**2
    ekf.covariance[RANGE_AGE, RANGE_AGE] = RANGE_AGE_SIGMA_S**2
    ekf.started = False
    ekf.x_mps = ekf.y_mps = ekf.yaw_rate = 0.0
    ekf.steps = ekf.next_sensor = ekf.next_hit = ekf.stored_count = 0
    for number in range(DIRECTIONS):
        ekf.direction_support_m[number] = 0.0
    for slot in range(TRACKED_WALLS):
        estimator.walls[i, slot].hits = 0
    for number in range(LOOSE_HITS):
        estimator.loose_hits[i, number].time_s = -math.inf
    for number in range(len(estimator.sensors)):
        estimator.last_ranges_m[i, number] = 0.0
    _publish(ekf, priors, estimator.estimates[i])


@per_drone
def update(estimator: Estimator, i: int, reading: NDArray[np.float64], usable: NDArray[np.bool_]) -> None:
    """Take in a row of `core.reading`. `usable` says which of its ranges to believe."""
    ekf, walls, priors = estimator.filters[i], estimator.walls[i], estimator.priors[0]
    if not predict(ekf, priors, reading):
        return
    hits = 0
    for _ in range(len(estimator.sensors)):
        number = ekf.next_sensor = (ekf.next_sensor + SENSOR_STRIDE) % len(estimator.sensors)
        sensor, range_m = estimator.sensors[number], reading[RANGES_M + number]
        is_fresh = range_m != estimator.last_ranges_m[i, number]  # a frozen sensor would draw a wall along the course
        if not (usable[number] and is_fresh and is_informative(sensor, range_m, reading[SERVO_DEG])):
            continue
        estimator.last_ranges_m[i, number] = range_m
        hit = hit_of(ekf, sensor, range_m, reading[SERVO_DEG])
        slot, probability, has_no_rival = associate(ekf, walls, hit)
        if slot >= 0:
            correct(ekf, walls[slot], slot, hit, probability, has_no_rival)
            align(ekf, walls[slot], slot)
        else:
            line = find_line(ekf, estimator.loose_hits[i], hit)
            if line.end_m > line.start_m:
                add_wall(ekf, walls, estimator.stored_walls[i], line, hit.variance)
        hits += 1
        if hits == MOST_HITS:
            break
    _publish(ekf, priors, estimator.estimates[i])


@inlined
def _bounded(ekf: Any, state: int, prior: float, sigma: float) -> float:
    ekf.mean[state] = min(max(ekf.mean[state], prior - CALIBRATION_SIGMAS * sigma), prior + CALIBRATION_SIGMAS * sigma)
    return float(ekf.mean[state])


@per_drone
def _publish(ekf: Any, priors: Any, estimate: Any) -> None:
    estimate.x_m, estimate.y_m = ekf.mean[X], ekf.mean[Y]
    estimate.heading_deg = math.degrees(ekf.mean[HEADING]) % 360 % 360  # twice, as a tiny negative angle rounds to 360
    estimate.turn_scale = _bounded(ekf, TURN_SCALE, 1.0, priors.turn_scale)
    estimate.turn_bias_dps = math.degrees(_bounded(ekf, TURN_BIAS, 0.0, priors.turn_bias))
    estimate.flow_scale = _bounded(ekf, FLOW_SCALE, 1.0, priors.flow_scale)
    estimate.range_age_s = max(_bounded(ekf, RANGE_AGE, RANGE_AGE_S, RANGE_AGE_SIGMA_S), 0.0)
    estimate.position_sigma_m = math.sqrt(max(ekf.covariance[X, X] + ekf.covariance[Y, Y], 0.0))
