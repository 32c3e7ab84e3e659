"""The Kalman filter's algebra, for one scalar at a time.

A quantity that depends on a few states is given by their indices, `states`, and its derivatives by them, `jacobian`.
"""

from typing import Any

from coverdrone.core.jit import inlined, per_drone
from coverdrone.onboard.flight.estimation.state import STATES

Indices = tuple[int, ...]
Jacobian = tuple[float, ...]


@inlined
def variance_of(ekf: Any, states: Indices, jacobian: Jacobian) -> float:
    variance = 0.0
    for row in range(len(states)):
        for column in range(len(states)):
            variance += jacobian[row] * jacobian[column] * ekf.covariance[states[row], states[column]]
    return variance


@per_drone
def _add_row(ekf: Any, state: int, weight: float) -> None:
    for other in range(STATES):
        ekf.cross_covariance[other] += weight * ekf.covariance[state, other]


@inlined
def _project(ekf: Any, states: Indices, jacobian: Jacobian) -> float:
    """Fill in the quantity's covariance with every state, and return its own variance."""
    for other in range(STATES):
        ekf.cross_covariance[other] = 0.0
    for term in range(len(states)):
        _add_row(ekf, states[term], jacobian[term])
    variance = 0.0
    for term in range(len(states)):
        variance += jacobian[term] * ekf.cross_covariance[states[term]]
    return variance


@per_drone
def _correct(ekf: Any, innovation: float, variance: float) -> None:
    # Both factors of the outer product are scaled alike, which keeps the covariance exactly symmetric.
    scale = variance**-0.5
    for state in range(STATES):
        ekf.cross_covariance[state] *= scale
        ekf.mean[state] += ekf.cross_covariance[state] * scale * innovation
    for row in range(STATES):
        factor = ekf.cross_covariance[row]
        for column in range(STATES):
            ekf.covariance[row, column] -= factor * ekf.cross_covariance[column]


@per_drone
def fuse(ekf: Any, states: Indices, jacobian: Jacobian, innovation: float, noise_variance: float) -> None:
    """Take in a measurement that came out `innovation` above what the mean predicts."""
    _correct(ekf, innovation, max(_project(ekf, states, jacobian), 0.0) + noise_variance)


@per_drone
def assign(ekf: Any, state: int, value: float, states: Indices, jacobian: Jacobian, noise_variance: float) -> None:
    """Make `state` a function of `states`, plus noise. That both predicts a state and begins a new one."""
    variance = _project(ekf, states, jacobian)
    for other in range(STATES):
        ekf.covariance[state, other] = ekf.covariance[other, state] = ekf.cross_covariance[other]
    ekf.covariance[state, state] = variance + noise_variance
    ekf.mean[state] = value
