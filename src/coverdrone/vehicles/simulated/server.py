"""The vehicle on a loopback port. It is a clock too, so whatever sleeps on it runs in lockstep with it."""

from typing import Any

from coverdrone.core.drone import FlightDrone
from coverdrone.core.drone_file import DroneFile
from coverdrone.core.errors import InputError
from coverdrone.maps.plan import FloorPlan
from coverdrone.vehicles.clock import Clock
from coverdrone.vehicles.mavlink.codec import Codec, Message, mavlink
from coverdrone.vehicles.mavlink.ranges import require_wiring
from coverdrone.vehicles.mavlink.wire import udp_wire
from coverdrone.vehicles.simulated.airframe import STEP_S
from coverdrone.vehicles.simulated.autopilot import Autopilot
from coverdrone.vehicles.simulated.radio import Radio
from coverdrone.vehicles.simulated.scene import Scene
from coverdrone.vehicles.simulated.streams import Streams
from coverdrone.world.flight.faults import Fault

_LOOPBACK = "127.0.0.1"
_MOST_PEERS = 8
_LINGER_S = 3  # for the other end to hear of the landing, and put its parameters back


class SimulatedVehicle:
    def __init__(self, plan: FloorPlan, drone: DroneFile, seed: int, fault: Fault | None = None, port: int = 0) -> None:
        """Port 0 is any that is free."""
        require_wiring(drone)
        body = FlightDrone(**drone.model_dump(include=set(FlightDrone.model_fields)))
        self.scene = Scene(plan, body, fault or Fault(), seed)
        try:
            wire = udp_wire(_LOOPBACK, port, listens=True)
        except OSError as error:
            raise InputError(f"port {port}: {error.strerror}") from None
        self.url = f"udpout:{_LOOPBACK}:{wire.socket.getsockname()[1]}"
        self.radio = Radio(wire, seed)
        self.autopilot = Autopilot(self.scene, drone)
        self._codec = Codec(self.radio, drone.wiring.system_id or 1, mavlink.MAV_COMP_ID_AUTOPILOT1)
        self._codec.peers = []
        self._steps = 0
        self.send = self._codec.send
        self.streams = Streams(self.autopilot, drone, self.send)

    def set_parameters(self, values: dict[str, Any]) -> None:
        for name, value in values.items():
            if name not in self.autopilot.parameters:
                raise InputError(f"--param {name}: the vehicle has {', '.join(self.autopilot.parameters)}")
            if not (isinstance(value, int | float) and abs(value) < 1e9 and self.autopilot.set_parameter(name, value)):
                raise InputError(f"--param {name}: {value!r} is not a value that it can have")

    def now_s(self) -> float:
        return self._steps * STEP_S

    def sleep_until(self, moment_s: float) -> None:
        while self.now_s() < moment_s - STEP_S / 2:
            self.step()

    def step(self) -> None:
        autopilot = self.autopilot
        state = (self.autopilot.mode, self.autopilot.armed)
        for message, peer in self._codec.receive():
            if peer not in self._codec.peers:
                self._codec.peers = [*self._codec.peers, peer][-_MOST_PEERS:]
            if getattr(message, "target_system", 0) in (0, self.send.srcSystem):
                self.hear(message)
        self._steps += 1
        self.radio.now_s = self.now_s()
        autopilot.step(self.now_s())
        if state != (autopilot.mode, autopilot.armed):
            self.streams.heartbeat()
        self.streams.send_due(self.now_s())
        while autopilot.texts:
            self.send.statustext_send(mavlink.MAV_SEVERITY_CRITICAL, autopilot.texts.pop(0).encode())
        self.radio.flush()

    def hear(self, message: Message) -> None:
        autopilot = self.autopilot
        match message.get_type():
            case "HEARTBEAT":
                autopilot.hear_heartbeat(message.get_srcSystem())
            case "SET_POSITION_TARGET_LOCAL_NED":
                autopilot.take_target(message)
            case "SET_MODE":
                autopilot.set_mode(message.custom_mode)
            case "COMMAND_LONG" if message.command == mavlink.MAV_CMD_SET_MESSAGE_INTERVAL:
                known = self.streams.set_interval(message.param1, message.param2)
                self.send.command_ack_send(message.command, 0 if known else mavlink.MAV_RESULT_DENIED)
            case "COMMAND_LONG":
                result = autopilot.obey(message)
                self.send.command_ack_send(message.command, result)
            case "REQUEST_DATA_STREAM" if message.req_stream_id == mavlink.MAV_DATA_STREAM_ALL:
                self.streams.set_all(message.req_message_rate * message.start_stop)
            case "PARAM_REQUEST_LIST":
                self._send_parameters(*autopilot.parameters)
            case "PARAM_REQUEST_READ":
                self._send_parameters(message.param_id)
            case "PARAM_SET":
                autopilot.set_parameter(message.param_id, message.param_value)
                self._send_parameters(message.param_id)

    def _send_parameters(self, *names: str) -> None:
        parameters = self.autopilot.parameters
        for place, (name, value) in enumerate(parameters.items()):
            if name in names:
                self.send.param_value_send(name.encode(), value, mavlink.MAV_PARAM_TYPE_REAL32, len(parameters), place)

    def serve(self, clock: Clock, seconds: float) -> None:
        """In step with another clock, until a flight has ended or the time is up."""
        start_s = clock.now_s() - self.now_s()
        end_s = seconds
        while self.now_s() < end_s:
            clock.sleep_until(start_s + self.now_s())
            self.step()
            if self.autopilot.has_flown and not self.autopilot.armed:
                end_s = min(end_s, self.now_s() + _LINGER_S)

    def outcome(self) -> dict[str, Any]:
        return self.scene.score() | {
            "landed": self.autopilot.has_flown and not (self.autopilot.armed or self.scene.crash)
        }

    def close(self) -> None:
        self.radio.close()
