"""A cascade in ArduPilot's manner: a jerk-limited reference, then position, velocity, attitude and rate loops."""

import cmath
import math
from typing import NamedTuple

import numpy as np

from coverdrone.core.numeric import clamped
from coverdrone.core.units import GRAVITY_MPS2
from coverdrone.vehicles.simulated.airframe import Airframe, Build
from coverdrone.vehicles.simulated.scene import Estimate

STEP_S = 0.01

# Each gain is in 1/s, and is at least twice that of the loop outside it.
_POSITION_GAIN = 1.0
_VELOCITY_GAIN = 2.0
_CLIMB_GAIN = 5.0
_ANGLE_GAIN = 7.0
_RATE_GAIN = 20.0
_YAW_RATE_GAIN = 8.0
_MOST_LEAN_RAD = math.radians(30)
_MOST_CLIMB_MPS2 = 1.0
_MOST_YAW_RPS2 = math.radians(270)


class Demand(NamedTuple):
    velocity: complex = 0j
    climb_mps: float = 0.0
    yaw_rate_rps: float = 0.0


def limited(vector: complex, most: float) -> complex:
    return vector * (most / max(abs(vector), most))


class Controller:
    """One for each take-off."""

    def __init__(self, parameters: dict[str, float], estimate: Estimate, build: Build) -> None:
        self._parameters = parameters
        forward_m, left_m, torque_m = build.rotors.T
        self._mixer = np.linalg.inv([np.ones(4), left_m, -forward_m, torque_m])
        self._place = estimate.place
        self._velocity = 0j
        self._acceleration = 0j
        self._height_m = self._climb_mps = self._yaw_rate_rps = 0.0

    def _shape(self, demand: Demand) -> None:
        most_mps2 = self._parameters["WPNAV_ACCEL"] / 100
        most_mps3 = self._parameters["PSC_JERK_XY"]
        wanted = limited((demand.velocity - self._velocity) * most_mps3 / most_mps2, most_mps2)
        self._acceleration += limited(wanted - self._acceleration, most_mps3 * STEP_S)
        self._velocity += self._acceleration * STEP_S
        self._place += self._velocity * STEP_S
        self._climb_mps += clamped(demand.climb_mps - self._climb_mps, _MOST_CLIMB_MPS2 * STEP_S)
        self._height_m += self._climb_mps * STEP_S
        yaw_rate_rps = clamped(demand.yaw_rate_rps, math.radians(self._parameters["ATC_SLEW_YAW"] / 100))
        self._yaw_rate_rps += clamped(yaw_rate_rps - self._yaw_rate_rps, _MOST_YAW_RPS2 * STEP_S)

    def thrusts_n(self, demand: Demand, estimate: Estimate, body: Airframe) -> list[float]:
        self._shape(demand)
        velocity = self._velocity + _POSITION_GAIN * (self._place - estimate.place)
        acceleration = self._acceleration + _VELOCITY_GAIN * (velocity - estimate.velocity)
        climb_mps = self._climb_mps + _POSITION_GAIN * (self._height_m - body.height_m)
        lift_mps2 = GRAVITY_MPS2 + clamped(_CLIMB_GAIN * (climb_mps - body.climb_mps), GRAVITY_MPS2 / 2)
        lean = limited(acceleration / lift_mps2, _MOST_LEAN_RAD) * cmath.exp(-1j * estimate.heading_rad)
        roll_rps, pitch_rps, yaw_rps = body.rates_rps
        inertia_kgm2 = body.build.inertia_kgm2
        wrench = (
            body.build.mass_kg * lift_mps2 / max(body.uprightness, 0.5),
            inertia_kgm2[0] * _RATE_GAIN * (_ANGLE_GAIN * (-lean.imag - body.roll_rad) - roll_rps),
            inertia_kgm2[1] * _RATE_GAIN * (_ANGLE_GAIN * (lean.real - body.pitch_rad) - pitch_rps),
            inertia_kgm2[2] * _YAW_RATE_GAIN * (self._yaw_rate_rps - yaw_rps),
        )
        return list((self._mixer @ wrench).tolist())
