"""The Kalman filter's algebra, for one scalar at a time.

A quantity that depends on a few states is given by their indices, `states`, and its derivatives by them, `jacobian`.
"""

import math
from typing import Any

from coverdrone.core.jit import per_drone
from coverdrone.onboard.flight.estimation.state import STATES

Indices = tuple[int, ...]
Jacobian = tuple[float, ...]


@per_drone
def variance_of(ekf: Any, states: Indices, jacobian: Jacobian) -> float:
    variance = 0.0
    for row in range(len(states)):
        for column in range(len(states)):
            variance += jacobian[row] * jacobian[column] * ekf.covariance[states[row], states[column]]
    return variance


@per_drone
def _project(ekf: Any, states: Indices, jacobian: Jacobian) -> float:
    """Fill in the quantity's covariance with every state, and return its own variance."""
    for other in range(STATES):
        ekf.cross_covariance[other] = 0.0
    for term in range(len(states)):
        state, weight = states[term], jacobian[term]
        for other in range(STATES):
            ekf.cross_covariance[other] += weight * ekf.covariance[state, other]
    variance = 0.0
    for term in range(len(states)):
        variance += jacobian[term] * ekf.cross_covariance[states[term]]
    return variance


@per_drone
def fuse(ekf: Any, states: Indices, jacobian: Jacobian, innovation: float, noise_variance: float) -> None:
    """Take in a measurement that came out `innovation` above what the mean predicts."""
    # Both factors of the outer product are scaled alike, which keeps the covariance exactly symmetric.
    scale = 1 / math.sqrt(_project(ekf, states, jacobian) + noise_variance)
    for state in range(STATES):
        ekf.cross_covariance[state] *= scale
        ekf.mean[state] += ekf.cross_covariance[state] * scale * innovation
    for row in range(STATES):
        factor = ekf.cross_covariance[row]
        if not factor:  # as for a slot that has never held a wall
            continue
        for column in range(STATES):
            ekf.covariance[row, column] -= factor * ekf.cross_covariance[column]


@per_drone
def assign(ekf: Any, state: int, value: float, states: Indices, jacobian: Jacobian, noise_variance: float) -> None:
    """Make `state` a function of `states`, plus noise. That both predicts a state and begins a new one."""
    variance = _project(ekf, states, jacobian)
    for other in range(STATES):
        ekf.covariance[state, other] = ekf.covariance[other, state] = ekf.cross_covariance[other]
    ekf.covariance[state, state] = variance + noise_variance
    ekf.mean[state] = value
