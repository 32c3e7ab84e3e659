"""PX4, for the failure tests that every vehicle passes. COVERDRONE_PX4 names its SITL program."""

import os
from pathlib import Path

import pytest

from coverdrone.core.drone_file import DroneFile
from coverdrone.vehicles.px4.modes import Mode
from coverdrone.vehicles.simulated.px4.sitl import Px4Sitl
from coverdrone.vehicles.simulated.served import SENSOR_EFFECTS, Setup
from tests.vehicles.ardupilot_rig import Served
from tests.vehicles.px4_imitation import Px4Imitation


def program():
    return Path(os.environ.get("COVERDRONE_PX4") or pytest.skip("COVERDRONE_PX4 is not set"))


class Px4Rig(Served):
    def __init__(self, *program, setup):
        self.drone = setup.drone
        self.heard = []
        super().__init__(*program, setup)

    def hear(self, message):
        self.heard.append((self.now_s(), message))
        super().hear(message)

    def stop_ranges(self):
        self.sends_ranges = False

    def drain_battery(self):
        self.battery.charge = 0.19

    def lose_position(self):
        self.sensors.flow_quality = 0


class Imitation(Px4Rig, Px4Imitation):
    def __init__(self, plan, seed, **parameters):
        super().__init__(setup=Setup(plan, DroneFile(), seed, parameters=parameters))

    def take_over(self):
        self.mode = Mode.POSITION


class Firmware(Px4Rig, Px4Sitl):
    def __init__(self, plan, seed, **parameters):
        super().__init__(program(), setup=Setup(plan, DroneFile(), seed, parameters=parameters, effects=SENSOR_EFFECTS))

    def take_over(self):
        """On the radio, the switch to Position."""
        self.sensors.sticks_us["FLTMODE"] = 2000


RIGS = {"px4 imitation": Imitation, "px4 firmware": Firmware}
