"""The imitation of ArduPilot, which needs no firmware."""

from collections.abc import Mapping
from typing import Any

from coverdrone.core.errors import InputError
from coverdrone.vehicles.mavlink.codec import Codec, Message, mavlink
from coverdrone.vehicles.mavlink.ranges import require_wiring
from coverdrone.vehicles.simulated.airframe import Build
from coverdrone.vehicles.simulated.imitation.autopilot import Autopilot
from coverdrone.vehicles.simulated.imitation.control import STEP_S
from coverdrone.vehicles.simulated.imitation.streams import Streams
from coverdrone.vehicles.simulated.served import ServedVehicle, Setup, checked_parameters

_PARAMETER_STEPS = 10  # ArduPilot answers for its parameters every 0.1 s


class ImitatedArduPilot(ServedVehicle):
    def __init__(self, setup: Setup) -> None:
        drone = setup.drone
        require_wiring(drone)
        super().__init__(setup, Build(), STEP_S)
        self.autopilot = Autopilot(self.scene, drone)
        self._codec = Codec(self.radio, drone.wiring.system_id or 1, mavlink.MAV_COMP_ID_AUTOPILOT1)
        self._codec.peers = []
        self.send = self._codec.send
        self.companion = mavlink.MAVLink(self._codec, self.send.srcSystem, mavlink.MAV_COMP_ID_OBSTACLE_AVOIDANCE)
        self.streams = Streams(self.autopilot, drone, self.send, self.companion)
        self._asked_for: list[str] = []
        with self.closed_on_error():
            self.set_parameters(setup.parameters)

    @property
    def armed(self) -> bool:
        return self.autopilot.armed

    def set_parameters(self, values: Mapping[str, Any]) -> None:
        for name, value in checked_parameters(values).items():
            if name not in self.autopilot.parameters:
                raise InputError(f"--param {name}: the vehicle has {', '.join(self.autopilot.parameters)}")
            if not self.autopilot.set_parameter(name, value):
                raise InputError(f"--param {name}: {value:g} is not a value that it can have")

    def step(self) -> None:
        autopilot = self.autopilot
        state = (self.autopilot.mode, self.autopilot.armed)
        for message, peer in self._codec.receive():
            self._codec.add_peer(peer)
            if getattr(message, "target_system", 0) in (0, self.send.srcSystem):
                self.hear(message)
        autopilot.step(self.now_s() + STEP_S)
        self.radio.now_s = self.now_s()
        if state != (autopilot.mode, autopilot.armed):
            self.streams.heartbeat()
        self.streams.send_due(self.now_s())
        if self.scene.steps % _PARAMETER_STEPS == 0:
            while self._asked_for:
                self._send_parameters(self._asked_for.pop())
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
            case "TIMESYNC" if not message.tc1:
                self.send.timesync_send(round(self.now_s() * 1e9) + 1, message.ts1)
            case "SET_GPS_GLOBAL_ORIGIN" if autopilot.origin_altitude_m is None:
                autopilot.origin_altitude_m = message.altitude / 1000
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
                self._asked_for.append(message.param_id)
            case "PARAM_SET":
                autopilot.set_parameter(message.param_id, message.param_value)
                self._send_parameters(message.param_id)

    def _send_parameters(self, *names: str) -> None:
        parameters = self.autopilot.parameters
        for place, (name, value) in enumerate(parameters.items()):
            if name in names:
                self.send.param_value_send(name.encode(), value, mavlink.MAV_PARAM_TYPE_REAL32, len(parameters), place)
