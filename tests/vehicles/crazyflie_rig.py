"""The Crazyflie, for the failure tests: the imitation, and the firmware that COVERDRONE_CRAZYFLIE names."""

import os
import struct
from pathlib import Path

import pytest

from coverdrone.core.drone_file import read_drone_file
from coverdrone.vehicles.simulated.crazyflie import NO_ANSWER, CrazyflieFirmware
from coverdrone.vehicles.simulated.served import SENSOR_EFFECTS, Setup
from tests.vehicles.contract import Truth
from tests.vehicles.crazyflie_imitation import Imitation

CHIPS = "front", "back", "left", "right", "up", "down"
READ_ONLY = 0x20, 0x21, 0x50, 0x51, 0xD1, 0xF0, 0xF1  # tables, parameter reads, logging, the version and echoes


class Failures:
    origin_deg = None
    falls_when_abandoned = True

    def __init__(self, *arguments, **options):
        self.drone = read_drone_file("crazyflie")
        self.heard, self.broken, self.human = [], {}, None
        super().__init__(*arguments, **options)
        self.url = f"lockstep://127.0.0.1:{self.port}"

    def hear(self, packet):
        self.heard.append((self.now_s(), packet))
        super().hear(packet)

    def step(self):
        if self.human and round(1000 * self.now_s()) % 10 == 0:
            super().hear(self.human)
        super().step()

    def ranges_mm(self):
        return [self.broken.get(chip, each) for chip, each in zip(CHIPS, super().ranges_mm(), strict=True)]

    def orders_since(self, moment_s):
        return [packet for when_s, packet in self.heard if when_s > moment_s and packet[0] & 0xF3 not in READ_ONLY]

    def cut_uplink(self):
        self.radio.loss_in = 1

    def stop_ranges(self):
        self.broken["left"] = NO_ANSWER

    def drain_battery(self):
        self.battery.charge = 0.05

    def lose_position(self):
        self.sees_the_floor = False

    def take_over(self):
        """As the client does in its hover mode, with the sticks at rest."""
        self.human = struct.pack("<2B4f", 0x7C, 5, 0, 0, 0, 1.0)


class ImitationRig(Failures, Imitation):
    def truth(self):
        return Truth(self.place, self.velocity, self.height_m, self.armed, self.crash)


class FirmwareRig(Failures, CrazyflieFirmware):
    def truth(self):
        body = self.scene.airframe
        return Truth(body.place, body.velocity, body.height_m, self.armed, self.scene.crash)


def on_firmware(plan, seed):
    if not (program := os.environ.get("COVERDRONE_CRAZYFLIE")):
        pytest.skip("COVERDRONE_CRAZYFLIE names no firmware")
    return FirmwareRig(Path(program), Setup(plan, read_drone_file("crazyflie"), seed, effects=SENSOR_EFFECTS))


RIGS = {"crazyflie imitation": ImitationRig, "crazyflie firmware": on_firmware}
