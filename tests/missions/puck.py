"""A small vehicle that knows no MAVLink."""

import cmath
import math

import numpy as np

import coverdrone
from coverdrone import Reading, Setpoint
from coverdrone.vehicles.vehicle import Check, Step, VehicleState


class Puck:
    """A point that follows its setpoints through a lag, with ranges marched across a plan. It is its own clock."""

    def __init__(self, plan, start=1.5 + 1.5j, battery_s=math.inf, percent=100):
        self.free, self.start, self.battery_s, self.percent = plan.free, start, battery_s, percent
        self.clock, self.state = self, VehicleState(0.0)
        self.wanted, self.actual, self.pose = np.zeros(4), np.zeros(4), np.zeros(4)  # x, y, height, heading
        self.target_m, self.armed, self.asked, self.servo_deg = None, False, [], 90
        self.amend = lambda state: state  # for a test to add to what it says, or to make it lie
        self.random = np.random.default_rng(0)

    def now_s(self):
        return self.state.time_s

    def tick(self):
        if self.target_m is not None:
            self.wanted[:] = 0, 0, np.clip(2 * (self.target_m - self.pose[2]), -0.5, 0.5), 0
        self.actual += 0.3 * (self.wanted - self.actual)
        self.pose += 0.1 * self.actual
        self.armed &= self.pose[2] >= 0
        self.percent -= self.armed * 10 / self.battery_s
        x_m, y_m, height_m, heading_deg = self.pose.tolist()
        self.state = VehicleState(
            *(self.state.time_s + 0.1, x_m, y_m, height_m, heading_deg % 360),
            speed_mps=math.hypot(*self.actual[:2]),
            climb_mps=self.actual[2],
            armed=bool(self.armed),
            battery_percent=math.floor(self.percent),
        )
        self.state = self.amend(self.state)

    def run_checks(self, origin_deg):
        self.tick()
        return [Check("radio", "ok", "heard")]

    def agile_speed_mps(self):
        return math.inf

    def expected_lag_s(self):
        return 0.3

    def set_home(self):
        pass

    def range_m(self, sensor):
        axis_deg = self.state.heading_deg + sensor.angle_deg + sensor.on_servo * (self.servo_deg - 90)
        origin = self.start + complex(*self.pose[:2]) + cmath.rect(sensor.mount_m, math.radians(axis_deg))
        steps_m = np.arange(0.005, sensor.reach_m, 0.01)
        rays = np.exp(1j * np.radians(axis_deg + sensor.cone_deg * np.linspace(-0.5, 0.5, 5)))
        points = 10 * (origin + rays[:, None] * steps_m)
        rows, columns = (
            np.clip(each, 0, side - 1).astype(int)
            for each, side in zip((points.imag, points.real), self.free.shape, strict=True)
        )
        hits = ~self.free[rows, columns]
        hits_m = steps_m[hits.argmax(axis=1)][hits.any(axis=1)]
        return float(hits_m.mean() + self.random.normal(0, 0.005)) if len(hits_m) else math.inf

    def reading(self, time_s):
        state, ranges_m = self.state, [round(self.range_m(sensor), 4) for sensor in self.sensors]
        return Reading(ranges_m, self.servo_deg, state.x_m, state.y_m, state.heading_deg, round(time_s, 3))

    def take_control(self):
        yield Step("asking", lambda: self.asked.append("control"), lambda: self.asked.count("control") == 2)

    def arm(self):
        self.armed = True

    def take_off(self, altitude_m):
        yield Step("taking off", lambda: setattr(self, "target_m", altitude_m), lambda: self.target_m)

    def move(self, x_mps=0, y_mps=0, climb_mps=0, yaw_rate_dps=0):
        if self.target_m != -1:
            self.target_m, self.wanted[:] = None, (x_mps, y_mps, climb_mps, yaw_rate_dps)

    def point_servo(self, angle_deg):
        self.servo_deg = angle_deg

    def land(self):
        self.target_m = -1

    def invite_failsafe(self, wanted):
        pass

    def hand_back(self):
        yield Step("handing back", lambda: self.asked.append("back"), lambda: "back" in self.asked)

    def gap_m(self):
        """From its centre to the nearest side of a plan that is one box."""
        rows, columns = self.free.shape
        place = self.start + complex(*self.pose[:2])
        return min(place.real, place.imag, columns / 10 - place.real, rows / 10 - place.imag) - 0.1

    @property
    def from_home_m(self):
        return math.hypot(*self.pose[:2])


def fly(pilot="frontier", **options):
    return coverdrone.fly(pilot, connect="puck://0", **{"arm": True, "log": "log"} | options)


class Quitter:
    def reset(self, seed):
        pass

    def act(self, reading):
        return Setpoint(yaw_rate_dps=90, land=reading.time_s > 5)
