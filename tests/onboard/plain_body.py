"""A body with a tick of delay and two lags, in plain Python, and the motion stage following it."""

import copy
import math

import numpy as np

from coverdrone import Reading
from coverdrone.onboard.flight.estimation.state import ESTIMATE
from coverdrone.onboard.flight.motion import MOTION, motion_params, take_odometry


class PlainBody:
    """Points and velocities are x + y·i."""

    def __init__(self, lag_s, tilt_lag_s=0.15, place=0j):
        self.lags_s = lag_s, tilt_lag_s
        self.place = place
        self.velocity = self.tilt = self.waiting = 0j
        self.ticks = 0

    def fly(self, setpoint):
        gain, tilt_gain = (1 - math.exp(-0.1 / lag_s) if lag_s else 1 for lag_s in self.lags_s)
        self.tilt += tilt_gain * (self.waiting - self.tilt)
        self.velocity += gain * (self.tilt - self.velocity)
        self.place += 0.1 * self.velocity
        self.waiting = setpoint
        self.ticks += 1

    def stopping_point(self):
        twin = copy.copy(self)
        for _ in range(60):
            twin.fly(0j)
        return twin.place


class Follower:
    """The motion stage, with an estimate that has found no error in the odometry but those given."""

    def __init__(self, drone, **learned):
        self.motion, self.params = MOTION.copy()[0], motion_params(drone)[0]
        self.estimate = np.zeros(1, ESTIMATE)[0]
        for name, value in ({"turn_scale": 1, "flow_scale": 1} | learned).items():
            self.estimate[name] = value

    def read(self, place, tick, heading_deg=0):
        reading = Reading((), 90, place.real, place.imag, heading_deg, tick / 10)
        take_odometry(self.motion, self.params, np.array(reading.as_row(), float), self.estimate)

    def send(self, setpoint):
        self.motion["sent_x_mps"], self.motion["sent_y_mps"] = setpoint.real, setpoint.imag

    def vector(self, name):
        """`name` has a {} for the axis."""
        return complex(self.motion[name.format("x")], self.motion[name.format("y")])
