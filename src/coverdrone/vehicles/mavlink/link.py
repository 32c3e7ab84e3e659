"""The link to one multicopter's autopilot. Whatever other systems say is dropped here."""

import math

from coverdrone.core.errors import InputError
from coverdrone.vehicles.clock import Clock
from coverdrone.vehicles.mavlink.codec import Codec, Message, enum_name, mavlink
from coverdrone.vehicles.wire import Peer, SerialWire, Wire

POLL_S = 0.02  # how late a message may be noticed
_HEARTBEAT_S = 0.5  # so that several can be lost within the shortest failsafe, of 2 s
_OTHER_SYSTEM_AFTER_S = 3  # three heartbeats, in which system 1 would have been heard
_GIVE_UP_S = 10
_BITS_A_BYTE = 10  # with its start and stop bits
_BYSTANDER = 254  # not the ground station's id: once that has been heard, its silence sets off a failsafe
_COPTERS = {"QUADROTOR", "HEXAROTOR", "OCTOROTOR", "TRICOPTER", "COAXIAL", "DODECAROTOR", "DECAROTOR", "GENERIC"}


class Link:
    def __init__(self, wire: Wire, clock: Clock) -> None:
        self._codec = Codec(wire, _BYSTANDER, mavlink.MAV_COMP_ID_MISSIONPLANNER)
        self.clock = clock
        self.most_bytes_per_s = wire.baud / _BITS_A_BYTE if isinstance(wire, SerialWire) else math.inf
        self.send = self._codec.send
        self.system = self.component = 0
        self.sends_heartbeats = True
        self._beat_s = -math.inf

    @property
    def received_bytes(self) -> int:
        return self._codec.received_bytes

    def find_autopilot(self, system: int) -> str:
        """Returns its MAV_AUTOPILOT's name. With `system` 0, it is system 1, or else the only one heard."""
        heard: dict[int, tuple[Message, Peer]] = {}
        start_s = self.clock.now_s()
        wanted = system or 1
        while wanted not in heard:
            waited_s = self.clock.now_s() - start_s
            if waited_s > _GIVE_UP_S:
                others = f"heard system {', '.join(map(str, sorted(heard)))}: set wiring.system_id in the drone file"
                raise InputError(
                    f"no heartbeat from system {wanted} in {_GIVE_UP_S} s; "
                    + (others if heard else "check the address, the baud rate and the power")
                )
            self.clock.sleep_until(self.clock.now_s() + POLL_S)
            for message, peer in self._exchange():
                if message.get_type() == "HEARTBEAT" and message.autopilot != mavlink.MAV_AUTOPILOT_INVALID:
                    is_main = message.get_srcComponent() == mavlink.MAV_COMP_ID_AUTOPILOT1
                    if is_main or enum_name("MAV_TYPE", message.type) in _COPTERS - {"GENERIC"}:
                        heard[message.get_srcSystem()] = message, peer
            if not system and len(heard) == 1 and waited_s > _OTHER_SYSTEM_AFTER_S:
                (wanted,) = heard
        heartbeat, peer = heard[wanted]
        if (kind := enum_name("MAV_TYPE", heartbeat.type)) not in _COPTERS:
            raise InputError(f"the vehicle is a {kind}, and coverdrone flies only multicopters")
        self.system, self.component = wanted, heartbeat.get_srcComponent()
        self._codec.peers = [peer]
        return enum_name("MAV_AUTOPILOT", heartbeat.autopilot)

    def _exchange(self) -> list[tuple[Message, Peer]]:
        if self.sends_heartbeats and self.clock.now_s() - self._beat_s >= _HEARTBEAT_S:
            self._beat_s = self.clock.now_s()
            self.send.heartbeat_send(
                mavlink.MAV_TYPE_GCS, mavlink.MAV_AUTOPILOT_INVALID, 0, 0, mavlink.MAV_STATE_ACTIVE
            )
        return self._codec.receive()

    def poll(self) -> list[Message]:
        """What any component of the vehicle has said since the last call. It also keeps our heartbeat going."""
        return [message for message, _ in self._exchange() if message.get_srcSystem() == self.system]

    def command(self, command: int, *parameters: float) -> None:
        self.send.command_long_send(self.system, self.component, command, 0, *parameters, *[0] * (7 - len(parameters)))

    def ask_for(self, name: str, rate_hz: float) -> None:
        self.command(mavlink.MAV_CMD_SET_MESSAGE_INTERVAL, getattr(mavlink, f"MAVLINK_MSG_ID_{name}"), 1e6 / rate_hz)
