"""A small imitation of a Crazyflie on a UDP port: its protocol, its supervisor and its decks, on a lagging point."""

import cmath
import math
import random
import struct
from types import SimpleNamespace

import numpy as np

from coverdrone.vehicles.simulated.crazyflie import NO_ANSWER, NO_ECHO
from coverdrone.vehicles.wire import udp_wire

STEP_MS = 10
CEILING_M = 2.5
SIDES_DEG = {"front": 0, "back": 180, "left": 90, "right": 270}
PARAMETERS = {
    "system.selftestPassed": 1,
    "deck.bcMultiranger": 1,
    "deck.bcFlow2": 1,
    "stabilizer.estimator": 2,
    "stabilizer.controller": 1,
    "multiranger.filterMask": 1,
    "motion.disable": 0,
    "colAv.enable": 0,
    "motorPowerSet.enable": 0,
    "kalman.resetEstimation": 0,
    "velCtlPid.vxKp": 25.0,
    "velCtlPid.vyKp": 25.0,
    "pm.lowVoltage": 3.2,
}
NO_PLAN = 0, 0  # the height at which a landing ends, and when
LOG_TYPES = {"B": 1, "H": 2, "b": 4, "h": 5, "f": 7}
ARMED, ARMS_ITSELF, CAN_FLY, FLYING, LOCKED = 0x02, 0x04, 0x08, 0x10, 0x40


class Imitation:
    """It is its own clock. With protocol 7 a yaw rate is clockwise and arming is on port 13; with 12, neither."""

    def __init__(self, plan, seed=0, start=1.5 + 1.5j, protocol=12, arms_itself=True):
        self.free, self.protocol, self.arms_itself, self.is_armed = plan.free, protocol, arms_itself, arms_itself
        self.random = random.Random(seed)
        self.wire = udp_wire("127.0.0.1", 0, listens=True)
        self.port = self.wire.socket.getsockname()[1]
        self.radio = SimpleNamespace(loss_in=0, loss_out=0)
        self.battery = SimpleNamespace(charge=1.0)
        self.parameters = dict(PARAMETERS)
        self.overridden, self.unlogged = {}, set()
        self.blocks, self.periods_ms, self.peer, self.ms = {}, {}, None, 0
        self.place, self.velocity, self.heading_rad = start, 0j, self.random.uniform(-3, 3)
        self.height_m = self.climb_mps = self.climb_mps2 = self.yaw_rate_dps = 0.0
        self.origin, self.axis_rad = start - 3 - 2j, self.heading_rad - 1  # it has drifted since it was switched on
        self.setpoint, self.setpoint_ms, self.landing, self.planner_has_it = None, 0, NO_PLAN, True
        self.thrust_ms, self.is_locked, self.crash = -math.inf, False, ""
        self.sees_the_floor, self.flow, self.has_hung = True, 0.0, False
        self.logged_mm, self.down_ms = dict.fromkeys([*SIDES_DEG, "up", "zrange"], 0), 0

    def now_s(self):
        return self.ms / 1000

    def sleep_until(self, moment_s):
        while self.ms < 1000 * moment_s - STEP_MS / 2:
            self.step()

    def close(self):
        self.wire.close()

    @property
    def armed(self):
        return self.thrust_ms == self.ms

    def step(self):
        for packet, peer in self.wire.read():
            self.peer = peer
            if self.random.random() >= self.radio.loss_in:
                self.hear(packet)
        self.ms += STEP_MS
        self.fly()
        self.measure()
        for block, period_ms in self.periods_ms.items():
            if self.ms % period_ms == 0:
                table = list(self.log_table().values())
                data = b"".join(struct.pack(f"<{table[n][0]}", table[n][1]) for n in self.blocks[block])
                self.say(0x52, bytes([block]), (self.ms % 2**24).to_bytes(3, "little"), data)

    def say(self, header, *parts):
        if self.random.random() >= self.radio.loss_out:
            self.wire.write(b"".join([bytes([header]), *parts]), self.peer)

    def wanted(self):
        """The velocity, the climb and the yaw rate, or `None` with the motors off."""
        silent_ms = self.ms - self.setpoint_ms
        if self.planner_has_it:
            floor_m, end_ms = self.landing
            return (
                (0j, max((floor_m - self.height_m) * 1000 / (end_ms - self.ms), -0.8), 0) if self.ms < end_ms else None
            )
        self.is_locked |= bool(self.setpoint) and silent_ms > 2000
        if self.is_locked or not (self.is_armed and self.setpoint):
            return None
        return self.setpoint if silent_ms <= 500 else (self.velocity, self.setpoint[1], 0)

    def fly(self):
        step_s = STEP_MS / 1000
        if wanted := self.wanted():
            self.thrust_ms = self.ms
            self.velocity += (wanted[0] - self.velocity) * step_s / 0.25
            self.climb_mps2 = (wanted[1] - self.climb_mps) / 0.1
            self.yaw_rate_dps += (wanted[2] - self.yaw_rate_dps) * step_s / 0.1
        else:
            self.climb_mps2 = -9.81
        self.climb_mps += self.climb_mps2 * step_s
        self.place += self.velocity * step_s
        self.heading_rad += math.radians(self.yaw_rate_dps) * step_s
        self.height_m += self.climb_mps * step_s
        if self.height_m <= 0:
            self.crash = self.crash or "hit the floor" * (self.climb_mps < -1)
            self.height_m = self.climb_mps = self.climb_mps2 = self.yaw_rate_dps = self.velocity = 0
        if self.ms % 100 == 0 and self.is_blocked(self.place + 0.07 * np.exp(1j * np.arange(8) * math.pi / 4)).any():
            self.crash = self.crash or "hit a wall"

    def is_blocked(self, points):
        rows, columns = self.free.shape
        return ~self.free[
            (10 * points.imag).astype(int).clip(0, rows - 1), (10 * points.real).astype(int).clip(0, columns - 1)
        ]

    def ranges_mm(self):
        """What the chips measure: front, back, left, right, up and down."""
        steps_m = np.arange(0.03, 3, 0.02)
        angles_rad = self.heading_rad + np.radians(np.add.outer(list(SIDES_DEG.values()), [-12, 0, 12]))
        hits = self.is_blocked(self.place + np.exp(1j * angles_rad)[..., None] * steps_m)
        level_m = [
            steps_m[rays.argmax(axis=1)][rays.any(axis=1)].mean() - 0.03 if rays.any() else math.inf for rays in hits
        ]
        ranges_m = [*level_m, CEILING_M - self.height_m, self.height_m + 0.02]
        return [
            max(round(1000 * each + self.random.gauss(0, 4)), 0) if each < math.inf else NO_ECHO for each in ranges_m
        ]

    def measure(self):
        if self.sees_the_floor and self.height_m > 0.08:
            self.flow = self.random.random()
        if self.ms % 100 == 30:
            *deck, down_mm = self.ranges_mm()
            self.has_hung |= NO_ANSWER in deck
            if not self.has_hung:
                self.logged_mm |= zip(self.logged_mm, [min(each, 32766) for each in deck], strict=False)
            if down_mm != NO_ANSWER:
                self.logged_mm["zrange"], self.down_ms = down_mm, self.ms

    def log_table(self):
        turn = cmath.rect(1, -self.axis_rad)
        place, velocity = (self.place - self.origin) * turn, self.velocity * turn
        is_flying = self.ms - self.thrust_ms < 2000
        info = ARMS_ITSELF * self.arms_itself | (ARMED | CAN_FLY | FLYING * is_flying if self.is_armed else 1)
        table = {
            "stateEstimate.x": ("f", place.real),
            "stateEstimate.y": ("f", place.imag),
            "stateEstimate.z": ("f", self.logged_mm["zrange"] / 1000),
            "stateEstimate.yaw": ("f", math.degrees(math.remainder(self.heading_rad - self.axis_rad, math.tau))),
            "stateEstimateZ.vx": ("h", round(1000 * velocity.real)),
            "stateEstimateZ.vy": ("h", round(1000 * velocity.imag)),
            "stateEstimateZ.vz": ("h", round(1000 * self.climb_mps)),
            "stateEstimateZ.az": ("h", round(1000 * (9.81 + self.climb_mps2))),
            "stateEstimateZ.rateYaw": ("h", round(1000 * math.radians(self.yaw_rate_dps))),
            "ctrltarget.yaw": ("f", (self.wanted() or [0, 0, 0])[2]),
            "supervisor.info": ("H", LOCKED if self.is_locked else info),
            "kalman.varX": ("f", 100),
            "kalman.varZ": ("f", 2e-6 + 1e-3 * ((self.ms - self.down_ms) / 1000) ** 3),
            "kalman_pred.predNX": ("f", self.flow),
            "motion.squal": ("B", 100),
            "motion.shutter": ("H", 2000),
            "pm.vbat": ("f", 3.4 + 0.8 * self.battery.charge - 0.3 * self.armed),
            "pm.state": ("b", 0),
            "pm.batteryLevel": ("B", int(9 * self.battery.charge) * 10),
            **{f"range.{name}": ("H", each) for name, each in self.logged_mm.items()},
        }
        kept = {name: entry for name, entry in table.items() if name not in self.unlogged}
        return {name: (code, self.overridden.get(name, value)) for name, (code, value) in kept.items()}

    def hear(self, packet):
        header, data = packet[0] & 0xF3, packet[1:]
        match header, *data[:1]:
            case 0xF0, _:
                self.say(header, data)
            case 0xF1, _:
                self.say(header, b"Bitcraze Crazyflie")
            case 0xD1, 0:
                self.say(header, bytes([0, self.protocol]))
            case 0x50, _:
                self.list_table(header, data, {name: LOG_TYPES[code] for name, (code, _) in self.log_table().items()})
            case 0x20, _:
                self.list_table(
                    header, data, {name: 6 if type(it) is float else 8 for name, it in self.parameters.items()}
                )
            case 0x51, command:
                self.set_up_log(command, data[1:])
            case 0x21, number:
                value = list(self.parameters.values())[number]
                self.say(header, data, b"\0", struct.pack("<f" if type(value) is float else "B", value))
            case 0x22, number if list(self.parameters)[number] == "kalman.resetEstimation":
                self.origin, self.axis_rad = self.place, self.heading_rad
                self.say(header, data)
            case (0xD0, 1) | (0x91, 1) if (header == 0x91) == (self.protocol >= 12):
                self.is_armed = bool(data[1])
            case 0x70, kind if kind == (8 if self.protocol > 8 else 1):
                x_mps, y_mps, climb_mps, yaw_rate_dps = struct.unpack("<4f", data[1:])
                self.obey(
                    complex(x_mps, y_mps) * cmath.rect(1, self.axis_rad), climb_mps, yaw_rate_dps * (-1) ** (kind == 1)
                )
            case 0x70, 5:  # a hover
                self.obey(0j, 0, 0)
            case 0x71, 0:
                self.planner_has_it = True
            case 0x80, 8 if not self.is_locked and self.ms >= self.landing[1]:
                _, _, floor_m, _, _, duration_s = struct.unpack("<BBff?f", data)
                self.landing = floor_m, self.ms + 1000 * duration_s

    def obey(self, *setpoint):
        self.setpoint, self.setpoint_ms, self.landing, self.planner_has_it = setpoint, self.ms, NO_PLAN, False

    def list_table(self, header, request, types):
        if request[0] == 3:
            self.say(header, struct.pack("<BHI", 3, len(types), 0))
        else:
            name, kind = list(types.items())[request[1]]
            self.say(header, request, bytes([kind]), name.replace(".", "\0").encode(), b"\0")

    def set_up_log(self, command, rest):
        if command == 5:
            self.blocks, self.periods_ms = {}, {}
        elif command == 6:
            self.blocks[rest[0]] = list(rest[2::3])
        elif command == 3:
            self.periods_ms[rest[0]] = 10 * rest[1]
        self.say(0x51, bytes([command]), rest[:1] or b"\0", b"\0")
