"""The Crazyflie's own firmware flies the body. docs/crazyflie.md says what its build must add to the SITL port."""

import math
import struct
from contextlib import closing
from pathlib import Path

import numpy as np

from coverdrone.core.errors import InputError
from coverdrone.core.units import GRAVITY_MPS2
from coverdrone.vehicles.crazyflie.connect import LOCKSTEP
from coverdrone.vehicles.crazyflie.telemetry import FLOW_FOCUS_M, sensor_names
from coverdrone.vehicles.simulated.airframe import Build
from coverdrone.vehicles.simulated.battery import Battery
from coverdrone.vehicles.simulated.firmware import FirmwareProcess
from coverdrone.vehicles.simulated.served import ServedVehicle, Setup
from coverdrone.vehicles.wire import LOOPBACK, Peer

_BUILD = Build(
    mass_kg=0.033,  # with both decks
    inertia_kgm2=(1.66e-5, 1.66e-5, 2.93e-5),
    arm_m=0.0325,
    most_thrust_n=0.015 * GRAVITY_MPS2,  # the firmware's scale: it makes up for the battery's voltage itself
    torque_m=0.006,
    half_height_m=0.02,
)
_MOTOR_ORDER = 0, 2, 3, 1  # it numbers them clockwise from the front right
_FULL_POWER = 65535
_STEP_MS = 2  # of its attitude controller
_STEPS_A_FLOW = 5
_STEPS_A_RANGE = 10
_ANSWER_S = 20  # on a busy computer
_LONGEST_PACKET = 64

_HELLO = b"\xf3\x01"  # the port as it comes sends only the first byte
_SETPOINT_PORT, _PLANNER_PORT = 7, 8
_PHYSICS = 0x93  # a header that the firmware has no other use for
_INERTIAL = struct.Struct("<BB6hB")
_DECKS = struct.Struct("<BB2hB7H")
_MOTORS = struct.Struct("<x4H")
NO_ECHO, NO_ANSWER = 0xFFFF, 0xFFFE

_COUNTS_PER_MPS2 = 2048 / GRAVITY_MPS2
_COUNTS_PER_RPS = math.degrees(65536 / 4000)
_MOST_COUNTS = 32767
_INERTIAL_NOISE = (40, 40, 40, 3, 3, 3)  # counts: 0.02 g and 0.2°/s
_NOISE_ROWS = 500
_FLOW_COUNTS_PER_RAD = 10 * 35 / 0.71674  # as the firmware's estimator has it
_FLOW_NOISE = 1.0  # counts
_FLOW_QUALITY = 100
_DOWN_NOISE_M = 0.0025
_UP_NOISE_M = 0.02
_SAG_V = 0.3  # under the motors' load
_PILOTS_DPS = 1.0  # a yaw rate that is not just a hover's


class CrazyflieFirmware(ServedVehicle):
    def __init__(self, program: Path, setup: Setup) -> None:
        if setup.parameters:
            raise InputError("--param: a Crazyflie's parameters are set over its link, with the client or cflib")
        names = sensor_names(setup.drone)
        self._sides = [setup.drone.sensor_names.index(names[side]) for side in ("front", "back", "left", "right")]
        # The ranges get their age from the deck's own driver.
        effects = tuple(name for name in setup.effects if name != "age")
        drone = setup.drone.model_copy(update={"range_age_s": 0})
        super().__init__(setup._replace(drone=drone, effects=effects), _BUILD, _STEP_MS / 1000)
        self.url = f"udp://{LOOPBACK}:{self.port}"
        self.battery = Battery(setup.drone.endurance_s, cells=1)
        self.sees_the_floor = True
        self._random = np.random.default_rng(setup.seed)
        self._noise: list[list[float]] = []
        self._flow_counts = 0j
        self._ranges_mm: list[int] = []
        self._thrusts_n = [0.0] * len(_MOTOR_ORDER)
        self._peer: Peer = None
        with self.closed_on_error():
            self._process = self.resources.enter_context(closing(FirmwareProcess(program)))
            self._socket = self.listen().socket
            self._socket.settimeout(_ANSWER_S)
            self._process.start([self._socket.getsockname()[1], LOOPBACK])
            self._greet()

    def _greet(self) -> None:
        try:
            hello, address = self._socket.recvfrom(_LONGEST_PACKET)
        except TimeoutError:
            self._process.require_running()
            raise self._process.failure("did not call") from None
        if hello != _HELLO:
            raise InputError("--firmware: this Crazyflie build has no decks and no lockstep; see docs/crazyflie.md")
        self._socket.connect(address)

    @property
    def lockstep_url(self) -> str:
        return f"{LOCKSTEP}://{LOOPBACK}:{self.port}"

    @property
    def armed(self) -> bool:
        return any(self._thrusts_n)

    def step(self) -> None:
        try:
            is_due = self.scene.steps % _STEPS_A_FLOW == 0
            if is_due:
                self._send_decks()
            if is_due or not self.scene.has_flown:  # its tables come one entry to a round trip
                self._pass_on_packets()
            self._send_inertial()
            while (packet := self._socket.recv(_LONGEST_PACKET))[0] != _PHYSICS:
                self.radio.write(packet, self._peer)
        except OSError:
            self._process.require_running()
            raise self._process.failure("stopped answering") from None
        powers = _MOTORS.unpack(packet)
        self._thrusts_n = [powers[number] / _FULL_POWER * _BUILD.most_thrust_n for number in _MOTOR_ORDER]
        self.scene.step(self._thrusts_n)

    def _pass_on_packets(self) -> None:
        self.radio.now_s = self.now_s()
        self.radio.flush()
        for packet, peer in self.radio.read():
            self._peer = peer
            self.hear(packet)

    def hear(self, packet: bytes) -> None:
        """A pilot is in command from its first turn or move until the order to land."""
        if packet[0] == _PHYSICS:
            return
        port = packet[0] >> 4
        if port == _SETPOINT_PORT and len(packet) == struct.calcsize("<2B4f"):
            x_mps, y_mps, _, yaw_rate_dps = struct.unpack_from("<4f", packet, 2)
            self.scene.exploring |= bool(x_mps or y_mps or abs(yaw_rate_dps) > _PILOTS_DPS)
        self.scene.exploring &= port != _PLANNER_PORT
        self._socket.send(packet)

    def _send_inertial(self) -> None:
        if not self._noise:
            self._noise = self._random.normal(0, _INERTIAL_NOISE, (_NOISE_ROWS, len(_INERTIAL_NOISE))).tolist()
        forces = [each * _COUNTS_PER_MPS2 for each in self.scene.airframe.specific_force_mps2]
        rates = [each * _COUNTS_PER_RPS for each in self.scene.gyro_rps()]
        counts = [round(true + noise) for true, noise in zip(forces + rates, self._noise.pop(), strict=True)]
        if max(map(abs, counts)) > _MOST_COUNTS:
            counts = np.clip(counts, -_MOST_COUNTS, _MOST_COUNTS).tolist()
        self._socket.send(_INERTIAL.pack(_PHYSICS, 0, *counts, _STEP_MS))

    def ranges_mm(self) -> list[int]:
        """What the chips measure: front, back, left, right, up and down. A failed measurement has no echo."""
        level_m = self.scene.ranges_m()
        up_m = self.scene.up_m() + self._random.normal(0, _UP_NOISE_M)
        down_m = self.scene.down_m() + self._random.normal(0, _DOWN_NOISE_M)
        ranges_m = [*(level_m[number] for number in self._sides), up_m, down_m]
        return [max(round(1000 * each), 0) if math.isfinite(each) else NO_ECHO for each in ranges_m]

    def _send_decks(self) -> None:
        scene = self.scene
        span_s = _STEPS_A_FLOW * scene.step_s
        if scene.steps % _STEPS_A_RANGE == 0:
            self._ranges_mm = self.ranges_mm()
        forward = left = 0
        quality = _FLOW_QUALITY * (self.sees_the_floor and scene.down_m() > FLOW_FOCUS_M)
        if quality:
            roll_rps, pitch_rps = scene.flow_rps()
            self._flow_counts += complex(-pitch_rps, roll_rps) * span_s * _FLOW_COUNTS_PER_RAD
            counted = self._flow_counts + complex(*self._random.normal(0, _FLOW_NOISE, 2))
            forward, left = round(counted.real), round(counted.imag)
            self._flow_counts -= complex(forward, left)
        self.battery.drain(span_s * self.armed)
        millivolts = round(1000 * (self.battery.volts - _SAG_V * self.armed))
        self._socket.send(_DECKS.pack(_PHYSICS, 1, forward, left, quality, *self._ranges_mm, millivolts))
