"""ArduPilot's own SITL program flies the body, in lockstep, through its JSON physics backend.

Its serial ports lead to whoever flies it, to a companion that sends the ranges, and to a radio receiver.
"""

import math
import socket
import struct
from contextlib import closing, suppress
from pathlib import Path

from coverdrone.core.drone import TICK_S
from coverdrone.core.errors import InputError
from coverdrone.vehicles.ardupilot.checks import PARAMETER_FILE
from coverdrone.vehicles.ardupilot.modes import ALT_HOLD, GUIDED, LOITER, STABILIZE
from coverdrone.vehicles.mavlink.codec import Codec, Message, mavlink
from coverdrone.vehicles.mavlink.ranges import require_wiring
from coverdrone.vehicles.simulated.airframe import Build
from coverdrone.vehicles.simulated.battery import Battery
from coverdrone.vehicles.simulated.firmware import FirmwareProcess
from coverdrone.vehicles.simulated.range_sender import RangeSender
from coverdrone.vehicles.simulated.relay import Relay
from coverdrone.vehicles.simulated.served import ServedVehicle, Setup, checked_parameters
from coverdrone.vehicles.wire import LOOPBACK, Peer, SocketWire

_LOOP_HZ = 200  # of its main loop, which sets the motors; half the usual rate, so that it runs twice as fast
_LOOP_S = 1 / _LOOP_HZ
_FRAMES_A_LOOP = 2  # it will not arm with a gyro slower than 1.8 times its loop
_LOOPS_A_STEP = 2
_STEPS_A_TICK = round(TICK_S / _LOOP_S / _LOOPS_A_STEP)
_STEPS_A_RADIO_FRAME = 5
_SERIAL_PORTS = 9
_PATIENCE_S = 30  # of the wall's time, for one frame
_BOOT_S = 10  # of its own time, by which it answers
_MOST_BYTES = 128
_IDLE_US = 1000
_THRUST_EXPO = 0.65  # the share of the thrust that grows with the square of the throttle
_HOVER_AMPS = 24.5  # its simulated monitor shows 50 A times the throttle
_SERVO_HEADER = struct.Struct("<HHI")  # a magic number, the frame rate and the frame's number
_STAMP = b'\n{"timestamp":%.6f,'
_STATE = (
    b'"imu":{"gyro":[%f,%f,%f],"accel_body":[%f,%f,%f]},"position":[%f,%f,%f],'
    b'"quaternion":[%f,%f,%f,%f],"velocity":[%f,%f,%f],"rng_1":%f,"no_time_sync":1}\n'
)
_HALF_ROOT = math.sqrt(0.5)
THROTTLE_CHANNEL, MODE_CHANNEL = 2, 4

HARDWARE: dict[str, float] = {
    # What a builder sets for the frame and its tuning.
    "FRAME_CLASS": 1,
    "FRAME_TYPE": 1,
    "MOT_THST_EXPO": _THRUST_EXPO,
    "MOT_THST_HOVER": 0.28,
    **{
        f"ATC_RAT_{axis}_{term}": gain
        for axis in ("RLL", "PIT")
        for term, gain in (("P", 0.08), ("I", 0.08), ("D", 0.002))
    },
    "ATC_RAT_YAW_FLTE": 10,
    "ATC_RAT_YAW_P": 0.7,
    "ATC_RAT_YAW_I": 0.07,
    "ATC_ANG_RLL_P": 8,
    "ATC_ANG_PIT_P": 8,
    "INS_GYRO_FILTER": 60,
    "PSC_ACCZ_P": 0.28,
    "PSC_ACCZ_I": 0.56,
    # For the sensors, the companion's port, and the radio with its three modes.
    "FLOW_TYPE": 10,
    "RNGFND1_TYPE": 100,
    "RNGFND1_MIN_CM": 2,
    "RNGFND1_MAX_CM": 800,
    "RNGFND1_GNDCLEAR": 5,
    "BATT_MONITOR": 4,
    "SERIAL1_PROTOCOL": 2,
    "SERIAL2_PROTOCOL": 23,
    "RC_PROTOCOLS": 4,  # iBUS alone
    "RC3_MIN": 1000,
    "RC3_MAX": 2000,
    "FLTMODE1": STABILIZE,
    "FLTMODE4": ALT_HOLD,
    "FLTMODE6": LOITER,
    # And for the simulator.
    "SIM_FLOW_ENABLE": 1,
    "SIM_FLOW_RATE": 50,
    "SIM_FLOW_DELAY": 2,  # samples: the age that the EKF takes a flow to have
    "SIM_IMU_COUNT": 1,
    "SCHED_LOOP_RATE": _LOOP_HZ,
    **{f"INS_ACC2{term}_{axis}": value for term, value in (("OFFS", 0), ("SCAL", 1)) for axis in "XYZ"},
    **{f"{prefix}_{axis}": 1 for prefix in ("COMPASS_OFS", "SIM_MAG1_OFS") for axis in "XYZ"},  # calibrated
    "COMPASS_USE2": 0,
    "COMPASS_USE3": 0,
    "LOG_BACKEND_TYPE": 0,
    "TERRAIN_ENABLE": 0,
}
"""All that the simulated drone needs besides the parameter file, of which it changes nothing."""


class _SerialPort:
    """A wire to one of the firmware's serial ports, which calls when it starts that port."""

    def __init__(self) -> None:
        self._listener = socket.create_server((LOOPBACK, 0))
        self._listener.setblocking(False)
        self._wire: SocketWire | None = None
        self.device = f"tcpclient:{LOOPBACK}:{self._listener.getsockname()[1]}"

    def read(self) -> list[tuple[bytes, Peer]]:
        if not self._wire:
            with suppress(BlockingIOError):
                connection, _ = self._listener.accept()
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
                self._wire = SocketWire(connection)
        return self._wire.read() if self._wire else []

    def write(self, packet: bytes, peer: Peer = None) -> None:
        if self._wire:
            self._wire.write(packet, peer)

    def close(self) -> None:
        self._listener.close()
        if self._wire:
            self._wire.close()


def _ibus_frame(channels_us: list[int]) -> bytes:
    frame = struct.pack("<BB14H", 0x20, 0x40, *channels_us)
    return frame + struct.pack("<H", 0xFFFF - sum(frame))


class ArduPilotSitl(ServedVehicle):
    origin_deg: tuple[float, float] = 47.4, 8.5

    def __init__(self, program: Path, setup: Setup) -> None:
        require_wiring(setup.drone)
        super().__init__(setup, Build(), _LOOP_S)
        self._wiring = setup.drone.wiring
        self.system = self._wiring.system_id or 1
        self.mode = STABILIZE
        self.sticks_us = [1500] * 14
        self.sticks_us[THROTTLE_CHANNEL] = self.sticks_us[MODE_CHANNEL] = 1000
        self.sends_ranges = True
        self._frame = -1
        self._pulses_us: tuple[int, ...] = ()
        with self.closed_on_error():
            self._physics = self.listen().socket
            self._physics.settimeout(1)
            ports = [self.resources.enter_context(closing(_SerialPort())) for _ in range(3)]
            self._relay = Relay(self.radio, ports[0], self.system)
            self.companion = Codec(ports[1], self.system, mavlink.MAV_COMP_ID_OBSTACLE_AVOIDANCE)
            self._receiver = ports[2]
            self._ranges = RangeSender(setup.drone, self.companion.send)
            self._process = self.resources.enter_context(closing(FirmwareProcess(program)))
            self._power_on(setup, [port.device for port in ports])
            self._require_known(set(setup.parameters))

    def _power_on(self, setup: Setup, devices: list[str]) -> None:
        capacity_mah = round(_HOVER_AMPS * Battery(setup.drone.endurance_s).endurance_s / 3.6)
        values = {**HARDWARE, "BATT_CAPACITY": capacity_mah, **checked_parameters(setup.parameters)}
        lines = PARAMETER_FILE.read_text() + "".join(f"{name},{value}\n" for name, value in values.items())
        (self._process.folder / "defaults.param").write_text(lines)
        devices = devices + ["none"] * (_SERIAL_PORTS - len(devices))
        options = {
            "model": "JSON",
            "sim-port-out": self._physics.getsockname()[1],
            "rc-in-port": self._physics.getsockname()[1],  # a port that is taken, or it would listen to the network
            "home": "{},{},100,0".format(*self.origin_deg),
            "defaults": "defaults.param",
            "sysid": self.system,
            **{f"serial{number}": device for number, device in enumerate(devices)},
        }
        self._process.start([word for name, value in options.items() for word in (f"--{name}", value)])
        self._await_pulses(0)

    def _require_known(self, names: set[str]) -> None:
        """The firmware would pass over a parameter that it does not have."""
        while names and self.now_s() < _BOOT_S:
            self.companion.send.param_request_read_send(self.system, 1, min(names).encode(), -1)
            for _ in range(_STEPS_A_TICK):
                self._fly_loops()
                self._relay.autopilot.wire.read()
                names -= {getattr(message, "param_id", "") for message, _ in self.companion.receive()}
        if names:
            raise InputError(f"--param {min(names)}: this firmware has no such parameter")

    @property
    def armed(self) -> bool:
        return max(self._pulses_us[:4]) > _IDLE_US

    def step(self) -> None:
        self._fly_loops()
        for message in self._relay.from_flight(self.now_s()):
            self.hear(message)
        for message in self._relay.pass_down():
            if message.get_type() == "HEARTBEAT" and message.autopilot == mavlink.MAV_AUTOPILOT_ARDUPILOTMEGA:
                self.mode = message.custom_mode
        self.scene.exploring &= self.mode == GUIDED and self.armed
        self._run_devices(self.scene.steps // _LOOPS_A_STEP)

    def hear(self, message: Message) -> None:
        """From whoever flies it."""
        self._relay.pass_up(message)
        self.scene.exploring |= message.get_type() == "SET_POSITION_TARGET_LOCAL_NED"

    def _run_devices(self, step: int) -> None:
        wiring = self._wiring
        if step % _STEPS_A_RADIO_FRAME == 0:
            self._receiver.read()
            self._receiver.write(_ibus_frame(self.sticks_us))
        if step % _STEPS_A_TICK == 0:
            self.companion.wire.read()
            if self.sends_ranges:
                self._ranges.send(self.scene.ranges_m(), self.now_s())
        if wiring.servo_channel <= len(self._pulses_us) and (pulse_us := self._pulses_us[wiring.servo_channel - 1]):
            self.scene.point_servo(pulse_us, wiring)

    def _fly_loops(self) -> None:
        scene = self.scene
        most_n = scene.airframe.build.most_thrust_n * (not scene.crash)
        for _ in range(_LOOPS_A_STEP):
            throttles = [max(pulse_us - _IDLE_US, 0) / 1000 for pulse_us in self._pulses_us[:4]]
            scene.step([most_n * each * (1 - _THRUST_EXPO + _THRUST_EXPO * each) for each in throttles])
            state = self._state()
            for frames_left in reversed(range(_FRAMES_A_LOOP)):
                self._physics.send(_STAMP % (scene.time_s - frames_left * _LOOP_S / _FRAMES_A_LOOP) + state)
            self._await_pulses(self._frame + _FRAMES_A_LOOP)

    def _state(self) -> bytes:
        """Its world is north, east and down, and its body forward, right and down. Only its flow reads the velocity."""
        scene = self.scene
        frame = scene.airframe
        forward_rps, left_rps, up_rps = scene.gyro_rps()
        forward_mps2, left_mps2, up_mps2 = frame.specific_force_mps2
        w, x, y, z = frame.quaternion
        flow = scene.flow_velocity()
        # Its flow sensor takes the first height of all for that of the floor.
        height_m = frame.height_m + frame.build.half_height_m if self._frame else 0.0
        return _STATE % (
            *(forward_rps, -left_rps, -up_rps),
            *(forward_mps2, -left_mps2, -up_mps2),
            *(frame.place.imag, frame.place.real, -height_m),
            *(_HALF_ROOT * (w + z), _HALF_ROOT * (x + y), _HALF_ROOT * (x - y), _HALF_ROOT * (w - z)),
            *(flow.imag, flow.real, -frame.climb_mps),
            scene.down_m(),
        )

    def _await_pulses(self, wanted_frame: int) -> None:
        """Those of earlier frames are passed over. It repeats the last while it waits for us."""
        silent_s = 0
        while silent_s < _PATIENCE_S:
            try:
                packet, sender = self._physics.recvfrom(_MOST_BYTES)
            except (TimeoutError, ConnectionError):
                self._process.require_running()
                silent_s += 1
                continue
            frame = _SERVO_HEADER.unpack_from(packet)[2]
            if self._frame < 0:
                self._physics.connect(sender)
            if frame >= wanted_frame:
                self._frame = frame
                self._pulses_us = tuple(memoryview(packet)[_SERVO_HEADER.size :].cast("H"))
                return
        raise self._process.failure("stopped answering")
