"""Localisation from readings alone: EKF-SLAM over the pose, the odometry's calibration and straight walls."""

from coverdrone.onboard.flight.estimation.estimator import reset, update
from coverdrone.onboard.flight.estimation.spin import spin_sign
from coverdrone.onboard.flight.estimation.state import Estimator, build_estimator

__all__ = ["Estimator", "build_estimator", "reset", "spin_sign", "update"]
