"""A small building, and a simulator that knows a job's pilots only by `reset` and `act`."""

from dataclasses import astuple

import numpy as np

from coverdrone import Reading
from coverdrone.core.reading import RANGES_M
from coverdrone.world.faults import Fault
from coverdrone.world.flight.motion import apply_setpoint
from coverdrone.world.flight.sensors import sense
from coverdrone.world.flight.state import build_world, take_off
from tests.support import box

HALL = box(50, 80, "hall")
MARKS = [(1.5, 1.5, 90.0), (6.5, 3.5, 180.0)]


class Simulator:
    """Its plan's frame must be its grid's."""

    def __init__(self, pilots, marks=MARKS, plan=HALL):
        self.pilots = pilots
        drone = pilots[0].settings.drone
        self.world = build_world([plan], range(len(pilots)), drone, Fault(), 0, team=len(pilots))
        self.world.bodies[["start_x_m", "start_y_m", "start_heading_deg"]] = marks[: len(pilots)]
        self.world.bodies["has_mark"] = True
        take_off(self.world, 0, 0)
        self.row = np.zeros(RANGES_M + len(drone.sensor_names))  # one array for every reading, as a simulator may
        self.flying = list(range(len(pilots)))
        self.paths = [[] for _ in pilots]
        for seed, pilot in enumerate(pilots, 7):
            pilot.reset(seed)

    def fly(self, ticks=10_000):
        for _ in range(ticks):
            setpoints = {i: self._ask(i) for i in self.flying}
            for i, setpoint in setpoints.items():
                apply_setpoint(self.world, i, np.array(astuple(setpoint), float))
            self.flying = [i for i, setpoint in setpoints.items() if not setpoint.land]
            if not self.flying:
                break
        return self

    def _ask(self, i):
        sense(self.world, i, self.row)
        x_m, y_m, heading_deg, servo_deg, time_s = self.row[:RANGES_M]
        self.paths[i].append(self.world.bodies[i][["x_m", "y_m"]].item())
        return self.pilots[i].act(Reading(self.row[RANGES_M:], servo_deg, x_m, y_m, heading_deg, time_s))

    @property
    def covered_m2(self):
        return self.world.sites[0]["visited"] / 100


def same_surveys(one, other):
    arrays = [{**vars(survey), **survey.memory, "memory": None} for survey in (one, other)]
    return arrays[0].keys() == arrays[1].keys() and all(np.array_equal(arrays[0][k], arrays[1][k]) for k in arrays[0])
