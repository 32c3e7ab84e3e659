"""ArduPilot, for the failure tests that every vehicle passes. COVERDRONE_ARDUPILOT names its SITL program."""

import os
from pathlib import Path

import pytest

from coverdrone.core.drone_file import DroneFile
from coverdrone.vehicles.ardupilot.modes import LOITER
from coverdrone.vehicles.mavlink.codec import mavlink
from coverdrone.vehicles.simulated.ardupilot import MODE_CHANNEL, THROTTLE_CHANNEL, ArduPilotSitl
from coverdrone.vehicles.simulated.served import SENSOR_EFFECTS, Setup
from tests.vehicles.contract import Truth
from tests.vehicles.rig import Rig, orders_among


def program():
    return Path(os.environ.get("COVERDRONE_ARDUPILOT") or pytest.skip("COVERDRONE_ARDUPILOT is not set"))


class Served:
    falls_when_abandoned = False

    def truth(self):
        body = self.scene.airframe
        return Truth(body.place, body.velocity, body.height_m, self.armed, self.scene.crash)

    def orders_since(self, moment_s):
        return orders_among(self.heard, moment_s)

    def cut_uplink(self):
        self.radio.loss_in = 1


class Imitation(Served, Rig):
    def stop_ranges(self):
        self.streams.silenced.add("DISTANCE_SENSOR")

    def drain_battery(self):
        self.autopilot.battery.charge = 0.19

    def lose_position(self):
        self.autopilot.flow_lost_s = self.now_s()

    def take_over(self):
        self.autopilot.set_mode(LOITER)


class Firmware(Served, ArduPilotSitl):
    def __init__(self, plan, seed, drone=None, **parameters):
        self.drone = drone or DroneFile()
        self.heard = []
        super().__init__(program(), Setup(plan, self.drone, seed, parameters=parameters, effects=SENSOR_EFFECTS))

    def hear(self, message):
        if message.get_type() != "SET_GPS_GLOBAL_ORIGIN":  # which --origin asks for, with or without --arm
            self.heard.append((self.now_s(), message))
        super().hear(message)

    def set_parameter(self, name, value):
        self.companion.send.param_set_send(self.system, 1, name.encode(), value, mavlink.MAV_PARAM_TYPE_REAL32)

    def stop_ranges(self):
        self.sends_ranges = False

    def drain_battery(self):
        self.companion.send.command_long_send(self.system, 1, mavlink.MAV_CMD_BATTERY_RESET, 0, 1, 19, 0, 0, 0, 0, 0)

    def lose_position(self):
        self.set_parameter("SIM_FLOW_ENABLE", 0)

    def take_over(self):
        """On the radio: the throttle to the middle, and the switch to LOITER."""
        self.sticks_us[THROTTLE_CHANNEL] = 1500
        self.sticks_us[MODE_CHANNEL] = 2000


RIGS = {"ardupilot imitation": Imitation, "ardupilot firmware": Firmware}
