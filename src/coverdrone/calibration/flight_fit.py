"""What a flight's log tells of the vehicle: how it follows its commands, and how its odometry and its ranges err."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares
from scipy.signal import lfilter

from coverdrone.core.drone import LONGEST_LAG_S, TICK_S, lag_gain
from coverdrone.core.errors import InputError
from coverdrone.core.reading import HEADING_DEG, TIME_S, X_M, Y_M
from coverdrone.missions.flight_log import FlightLog, Tick
from coverdrone.missions.replay import mapper_for, readings_of
from coverdrone.onboard.flight.estimation.state import FLOW_SCALE, RANGE_AGE, TURN_BIAS, TURN_SCALE

_SHORTEST_S = 30
_LEAST_TRAVEL_M = 3  # asked for, in each part of a flight, for its lag to show
_PARTS = 4  # whose lags are fitted apart, to see how well they agree
_SURE_WITHIN = {  # a standard error that is small beside the field rules' own figure
    "lag_s": 0.05,
    "gyro_scale_error": 0.001,
    "yaw_drift_dpm": 1.0,
    "flow_scale_error": 0.015,
    "range_age_s": 0.01,
}
_WIDE_PRIORS = {"gyro_scale_error": 0.015, "yaw_drift_dpm": 6, "odometry_scale_error": 0.08}  # of an unknown vehicle


class Measured(NamedTuple):
    value: float
    sigma: float  # its standard error


class FlightFit(NamedTuple):
    measured: dict[str, Measured]
    """By the names of `_SURE_WITHIN`. Each error is how much too high the vehicle reads, and the lag is the whole."""
    tilt_lag_s: float  # the shorter of the lag's two parts

    @property
    def sure(self) -> dict[str, Measured]:
        return {name: each for name, each in self.measured.items() if each.sigma <= _SURE_WITHIN[name]}


def fit_flight(log: FlightLog) -> FlightFit:
    readings = readings_of(log)
    if (seconds := len(readings) * TICK_S) < _SHORTEST_S:
        raise InputError(f"{log.path}: {seconds:.0f} s of flight is too little to measure; fly for two minutes or more")
    lag_s, tilt_lag_s = _lags(log, readings)
    # A filter that has mistaken one wall for another is wrong and sure of itself, but is not so twice alike.
    middle = len(readings) // 2
    whole, early, late = (_sensor_errors(log, ticks) for ticks in (log.ticks, log.ticks[:middle], log.ticks[middle:]))
    measured = {"lag_s": lag_s} if lag_s else {}
    for name, (value, sigma) in whole.items():
        apart = max(abs(half[name].value - value) for half in (early, late))
        measured[name] = Measured(value + log.header.range_delay_s * (name == "range_age_s"), max(sigma, apart / 2))
    return FlightFit(measured, tilt_lag_s)


def _sensor_errors(log: FlightLog, ticks: list[Tick]) -> dict[str, Measured]:
    """The onboard estimator learns them from the walls. Here it is told to expect a worse vehicle than usual."""
    drone = log.header.settings.drone
    mapper = mapper_for(log, {f"drone.{key}": max(wide, getattr(drone, key)) for key, wide in _WIDE_PRIORS.items()})
    for tick in ticks:
        mapper.act(tick.reading)
    ekf = mapper.computer.state.estimator.filters[0]
    mean = ekf["mean"].tolist()
    sigma = np.sqrt(ekf["covariance"].diagonal().clip(0)).tolist()
    return {
        "gyro_scale_error": Measured(1 / mean[TURN_SCALE] - 1, sigma[TURN_SCALE]),
        "yaw_drift_dpm": Measured(math.degrees(mean[TURN_BIAS]) * 60, math.degrees(sigma[TURN_BIAS]) * 60),
        "flow_scale_error": Measured(1 / mean[FLOW_SCALE] - 1, sigma[FLOW_SCALE]),
        "range_age_s": Measured(mean[RANGE_AGE], sigma[RANGE_AGE]),
    }


def _lags(log: FlightLog, readings: NDArray[np.float64]) -> tuple[Measured | None, float]:
    """As in the flight rules, a setpoint is turned by the next tick's heading, and acts on the step after that."""
    beats = np.cumsum(np.round(np.diff(readings[:, TIME_S]) / TICK_S).clip(1, 100)).astype(int)
    setpoints = np.array([complex(tick.setpoint.forward_mps, tick.setpoint.left_mps) for tick in log.ticks[:-1]])
    asked = np.zeros(beats[-1] + 1, complex)  # on a tick that is not in the log, it hovered
    asked[beats] = np.nan_to_num(setpoints) * np.exp(1j * np.radians(readings[1:, HEADING_DEG]))
    flown = np.diff(readings[1:, X_M] + 1j * readings[1:, Y_M]) / TICK_S
    is_whole = np.diff(beats) == 1
    beats = beats[:-1][is_whole]
    flown = flown[is_whole]
    parts = np.array_split(np.arange(len(beats)), _PARTS)
    if not log.header.armed or min(abs(asked[beats[part]]).sum() for part in parts) * TICK_S < _LEAST_TRAVEL_M:
        return None, 0.0
    tilt_s, body_s = _fit_lags_s(asked, beats, flown)
    totals_s = [sum(_fit_lags_s(asked, beats[part], flown[part])) for part in parts]
    return Measured(tilt_s + body_s, float(np.std(totals_s, ddof=1)) / math.sqrt(_PARTS)), tilt_s


def _fit_lags_s(asked: NDArray[np.complex128], beats: NDArray[np.int64], flown: NDArray[np.complex128]) -> list[float]:
    """The shorter first. The gain is left free, since a flight may be slowed and the odometry has a scale."""

    def residuals(lags_s: NDArray[np.float64]) -> NDArray[np.float64]:
        answer = asked
        for gain in map(lag_gain, lags_s):
            answer = lfilter([gain], [1, gain - 1], answer).astype(complex)
        answer = answer[beats]
        errors = flown - answer * (np.vdot(answer, flown).real / np.vdot(answer, answer).real)
        return np.concatenate([errors.real, errors.imag])

    return sorted(least_squares(residuals, [0.1, 0.3], bounds=(0.01, LONGEST_LAG_S)).x.tolist())
