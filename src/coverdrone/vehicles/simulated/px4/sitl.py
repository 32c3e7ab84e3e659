"""PX4 steps once for each reading of the IMU, and answers it with its motors' outputs. So the two keep in lockstep."""

import math
import re
import select
import socket
import time
from contextlib import closing
from pathlib import Path

from coverdrone.core.drone import TICK_S
from coverdrone.core.errors import InputError
from coverdrone.vehicles.mavlink.codec import Codec, Message, mavlink
from coverdrone.vehicles.mavlink.ranges import require_wiring
from coverdrone.vehicles.px4.checks import shipped_parameters
from coverdrone.vehicles.simulated.airframe import Build
from coverdrone.vehicles.simulated.battery import Battery
from coverdrone.vehicles.simulated.firmware import FirmwareProcess
from coverdrone.vehicles.simulated.px4.sensors import Sensors
from coverdrone.vehicles.simulated.px4.startup import SCRIPT, airframe_parameters, write_script
from coverdrone.vehicles.simulated.px4.wires import StepWire, Terminal
from coverdrone.vehicles.simulated.range_sender import RangeSender
from coverdrone.vehicles.simulated.relay import Relay
from coverdrone.vehicles.simulated.served import ServedVehicle, Setup, checked_parameters
from coverdrone.vehicles.wire import LOOPBACK

_STEP_S = 0.01  # the slowest IMU that PX4 supports
_SETTLING_S = 3.0  # from its first output until its estimator has a position
_POWER_ON_S = 1.0  # PX4 takes a time of 0 for "never"
_MOTORS = 4
_PILOT_SILENCE_S = 0.5

# Of real time.
_PATIENCE_S = 60.0
_LOOK_S = 0.02  # between the steps while it starts, and between the looks at whether it still runs
_HEARING_S = 0.1  # it may be unable to answer before the next step, as while it starts a stream


def _is_a_hearing(message: Message) -> bool:
    return bool(message.get_type() == "TIMESYNC" and message.ts1 < 0)


class Px4Sitl(ServedVehicle):
    """The flight is on one serial port, and a companion computer with the ranges and the battery on another."""

    def __init__(self, program: Path, setup: Setup) -> None:
        require_wiring(setup.drone)
        build = Build()
        if setup.drone.wiring.servo_channel <= _MOTORS:
            raise InputError(f"wiring.servo_channel: outputs 1 to {_MOTORS} drive the motors")
        parameters = {**airframe_parameters(build, setup.drone, _STEP_S), **shipped_parameters()}
        parameters |= checked_parameters(setup.parameters)
        super().__init__(setup, build, _STEP_S)
        self._drone = setup.drone
        self._system = int(parameters["MAV_SYS_ID"])
        self._outputs: Message | None = None
        self._setpoint_s = -math.inf
        self._hearings = 0
        self.sends_ranges = True
        self.battery = Battery(setup.drone.endurance_s)
        with self.closed_on_error():
            self._telemetry_port = self.resources.enter_context(closing(Terminal()))
            self._companion_port = self.resources.enter_context(closing(Terminal()))
            self._relay = Relay(self.radio, self._telemetry_port, self._system)
            self._companion = Codec(self._companion_port, self._system, mavlink.MAV_COMP_ID_ONBOARD_COMPUTER)
            # PX4 forwards one message a loop, so a ring that is sent singly arrives spread out.
            self._ranges = RangeSender(setup.drone, self._companion.send, most_singly=1)
            self._wire = self.resources.enter_context(closing(StepWire(self._start(program, parameters))))
            self._simulator = Codec(self._wire, self._system, mavlink.MAV_COMP_ID_USER1)
            self.sensors = Sensors(self.scene, self._simulator.send, setup.seed)
            self._boot()

    def _start(self, program: Path, parameters: dict[str, float]) -> socket.socket:
        with socket.create_server((LOOPBACK, 0)) as server:
            port = server.getsockname()[1]  # which also serves as a number for this instance that no other has
            for name in "px4_lock", "px4-sock":  # left by a PX4 that is killed
                self.resources.callback(Path(f"/tmp/{name}-{port}").unlink, missing_ok=True)
            self._process = process = self.resources.enter_context(closing(FirmwareProcess(program)))
            devices = self._telemetry_port.device, self._companion_port.device
            write_script(program, process.folder, parameters, port, devices)
            process.start(["-d", "-i", port, "-s", SCRIPT, "-t", process.folder])
            deadline_s = time.monotonic() + _PATIENCE_S
            while not select.select([server], [], [], _LOOK_S)[0]:
                self._require_life(deadline_s)
            return server.accept()[0]

    def _require_life(self, deadline_s: float) -> None:
        if unknown := re.search(r"Parameter (\w+) not found", self._process.output.read_text(errors="replace")):
            raise InputError(f"--firmware: this PX4 has no parameter {unknown[1]}")
        self._process.require_running()
        if time.monotonic() > deadline_s:
            raise self._process.failure("stopped answering")

    def _boot(self) -> None:
        """Its modules need time to pass as they start, and it answers no step until all have."""
        deadline_s = time.monotonic() + _PATIENCE_S
        self._sense()
        while not self._take_outputs(_LOOK_S):
            self._require_life(deadline_s)
            self._sense()
        self.sleep_until(self.now_s() + _SETTLING_S)

    @property
    def armed(self) -> bool:
        return bool(self._outputs and self._outputs.mode & mavlink.MAV_MODE_FLAG_SAFETY_ARMED)

    def step(self) -> None:
        self._pass_up()
        self._sense()
        deadline_s = time.monotonic() + _PATIENCE_S
        while not self._take_outputs(_HEARING_S):
            self._require_life(deadline_s)
        self._pass_down()

    def _sense(self) -> None:
        scene = self.scene
        controls = self._outputs.controls if self._outputs and self.armed and not scene.crash else None
        scene.step([scene.airframe.build.most_thrust_n * controls[n] if controls else 0 for n in range(_MOTORS)])
        if controls:
            wiring = self._drone.wiring
            sign = math.copysign(1, wiring.servo_180_deg_us - wiring.servo_0_deg_us)
            scene.servo_target_deg = 90 * (1 + sign * controls[wiring.servo_channel - 1])
            self.battery.drain(_STEP_S)
        scene.exploring &= self.now_s() - self._setpoint_s < _PILOT_SILENCE_S
        self.sensors.send(round(1e6 * (_POWER_ON_S + self.now_s())))
        self._wire.flush()

    def _take_outputs(self, within_s: float) -> bool:
        messages = self._simulator.receive() if self._wire.wait(within_s) else []
        outputs = [message for message, _ in messages if message.get_type() == "HIL_ACTUATOR_CONTROLS"]
        self._outputs = outputs[-1] if outputs else self._outputs
        return bool(outputs)

    def _pass_up(self) -> None:
        received = self._relay.from_flight(self.now_s())
        for message in received:
            self.hear(message)
        if received:
            self._await_hearing()
        if self.scene.steps % round(TICK_S / _STEP_S) == 0:
            self._companion_port.read()
            if self.sends_ranges:
                self._ranges.send(self.scene.ranges_m(), self.now_s())
            self._send_battery()

    def hear(self, message: Message) -> None:
        """From the flight. The pilot is in command from the first setpoint that moves or turns the drone."""
        self._relay.pass_up(message)
        if message.get_type() == "SET_POSITION_TARGET_LOCAL_NED" and self.armed:
            self._setpoint_s = self.now_s()
            self.scene.exploring |= any((message.vx, message.vy, message.yaw_rate))

    def _await_hearing(self) -> None:
        """PX4 reads its ports in real time. Its answer to a TIMESYNC shows that it has read all that came before."""
        self._hearings -= 1  # negative, unlike anybody's time
        self._relay.autopilot.send.timesync_send(0, self._hearings)
        while self._telemetry_port.wait(_HEARING_S) and self._hearings not in self._pass_down():
            pass

    def _pass_down(self) -> list[int]:
        """Returns the hearings that PX4 has answered."""
        return [message.ts1 for message in self._relay.pass_down(_is_a_hearing) if _is_a_hearing(message)]

    def _send_battery(self) -> None:
        cells_mv = [round(1000 * self.battery.volts), *[0xFFFF] * 9]
        self._companion.send.battery_status_send(0, 0, 0, 0, cells_mv, -1, -1, -1, round(100 * self.battery.charge))
