"""The body's sensors and the human's radio, in PX4's simulator messages. Its axes are forward, right and down."""

import math
from typing import Any

import numpy as np

from coverdrone.vehicles.simulated.px4.startup import STICK_CHANNELS
from coverdrone.vehicles.simulated.range_sender import send_downward
from coverdrone.vehicles.simulated.scene import Scene

_TO_RIGHT_AND_DOWN = np.array([1.0, -1, -1] * 2)
_IMU_FIELDS = 0b111111
_BAROMETER_FIELDS = 0b1101 << 9
_SLOW_S = 0.02  # between readings of the flow, the barometer, the rangefinder and the radio
_SEA_LEVEL_HPA = 1013.25
_HPA_PER_M = 0.12
_CELSIUS = 20

# Standard deviations. PX4 takes a sensor that never changes for a broken one.
_ACCELEROMETER_NOISE_MPS2 = 0.1
_GYRO_NOISE_RPS = 0.003
_BAROMETER_NOISE_HPA = 0.02
_BAROMETER_WANDER_HPA = 0.03  # a quarter of a metre
_RANGE_NOISE_M = 0.01
_ACCELEROMETER_BIAS_MPS2 = 0.05
_GYRO_BIAS_RPS = 0.002

_GOOD_FLOW = 200  # of 255
_FLOW_FOCUS_M = 0.08  # nearer to the floor, a PMW3901 sees nothing
_BAROMETER_WANDER_S = 30  # how long a change in the room's pressure lasts
_RADIO_CHANNELS = 18
_CENTRE_US = 1500


class Sensors:
    def __init__(self, scene: Scene, send: Any, seed: int) -> None:
        self._scene = scene
        self._send = send
        self._random = np.random.default_rng(seed)
        self._slow_steps = round(_SLOW_S / scene.step_s)
        self._imu_bias = self._random.normal(0, np.repeat([_ACCELEROMETER_BIAS_MPS2, _GYRO_BIAS_RPS], 3))
        self._imu_noise = np.repeat([_ACCELEROMETER_NOISE_MPS2, _GYRO_NOISE_RPS], 3)
        self._flow_rad = 0j
        self._wander_hpa = 0.0
        self.flow_quality = _GOOD_FLOW
        self.has_rangefinder = True
        self.sticks_us = dict.fromkeys(STICK_CHANNELS, _CENTRE_US) | {"FLTMODE": 1000}
        """In the order of their channels. With none, the radio is off."""

    def send(self, time_us: int) -> None:
        """After each step of the scene. The IMU goes first: it sets the clock by which the others are stamped."""
        scene = self._scene
        self._flow_rad += complex(*scene.flow_rps()).conjugate() * scene.step_s
        imu = _TO_RIGHT_AND_DOWN * [*scene.airframe.specific_force_mps2, *scene.gyro_rps()]
        imu += self._imu_bias + self._imu_noise * self._random.standard_normal(6)
        is_slow_due = scene.steps % self._slow_steps == 0
        pressure_hpa = self._pressure_hpa() if is_slow_due else 0
        fields = _IMU_FIELDS | _BAROMETER_FIELDS * is_slow_due
        self._send.hil_sensor_send(time_us, *imu.tolist(), 0, 0, 0, pressure_hpa, 0, 0, _CELSIUS, fields)
        if is_slow_due:
            self._send_flow(time_us)
            self._send_radio()
            if self.has_rangefinder:
                send_downward(self._send, 0, self._random.normal(scene.down_m(), _RANGE_NOISE_M))

    def _pressure_hpa(self) -> float:
        kept = math.exp(-_SLOW_S / _BAROMETER_WANDER_S)
        self._wander_hpa = self._random.normal(kept * self._wander_hpa, _BAROMETER_WANDER_HPA * math.sqrt(1 - kept**2))
        true_hpa = _SEA_LEVEL_HPA - _HPA_PER_M * self._scene.airframe.height_m + self._wander_hpa
        return self._random.normal(true_hpa, _BAROMETER_NOISE_HPA)

    def _send_flow(self, time_us: int) -> None:
        """With no gyro and no range of its own, as from a PMW3901."""
        flow_rad = self._flow_rad.real, self._flow_rad.imag
        no_gyro = math.nan, math.nan, math.nan
        quality = self.flow_quality * (self._scene.down_m() >= _FLOW_FOCUS_M)
        self._send.hil_optical_flow_send(time_us, 0, round(_SLOW_S * 1e6), *flow_rad, *no_gyro, 0, quality, 0, -1)
        self._flow_rad = 0j

    def _send_radio(self) -> None:
        if pulses_us := list(self.sticks_us.values()):
            self._send.rc_channels_send(0, len(pulses_us), *pulses_us, *[0] * (_RADIO_CHANNELS - len(pulses_us)), 100)
