"""The link to one ArduPilot Copter. Whatever other systems say is dropped here."""

import math
from collections.abc import Iterator
from contextlib import closing, contextmanager

from coverdrone.core.errors import InputError
from coverdrone.hardware.clock import Clock
from coverdrone.hardware.link.codec import Codec, Message, enum_name, mavlink
from coverdrone.hardware.link.wire import Peer, Wire, open_wire

POLL_S = 0.02
_HEARTBEAT_S = 0.5
_OTHER_SYSTEM_AFTER_S, _GIVE_UP_S = 3, 10
_BYSTANDER = 254  # not the ground station's id: once that has been heard, its silence sets off a failsafe
_COPTERS = {"QUADROTOR", "HEXAROTOR", "OCTOROTOR", "TRICOPTER", "COAXIAL", "DODECAROTOR", "DECAROTOR", "GENERIC"}


class Link:
    def __init__(self, wire: Wire, clock: Clock) -> None:
        self._codec, self.clock = Codec(wire, _BYSTANDER, mavlink.MAV_COMP_ID_MISSIONPLANNER), clock
        self.send = self._codec.send
        self.system = self.component = 0
        self.beating, self._beat_s = True, -math.inf

    def find_autopilot(self, system: int) -> None:
        """With `system` 0, that is system 1, or else the only one heard."""
        heard: dict[int, tuple[Message, Peer]] = {}
        start_s, wanted = self.clock.now_s(), system or 1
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
        _require_copter(heartbeat)
        self.system, self.component, self._codec.peers = wanted, heartbeat.get_srcComponent(), [peer]

    def _exchange(self) -> list[tuple[Message, Peer]]:
        if self.beating and self.clock.now_s() - self._beat_s >= _HEARTBEAT_S:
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


def _require_copter(heartbeat: Message) -> None:
    if heartbeat.autopilot != mavlink.MAV_AUTOPILOT_ARDUPILOTMEGA:
        name = enum_name("MAV_AUTOPILOT", heartbeat.autopilot)
        raise InputError(f"the autopilot is {name}, and coverdrone flies only ArduPilot")
    if (kind := enum_name("MAV_TYPE", heartbeat.type)) not in _COPTERS:
        raise InputError(f"the vehicle is a {kind}, and coverdrone flies only ArduPilot's multicopters")


@contextmanager
def connect(url: str, clock: Clock, system: int = 0) -> Iterator[Link]:
    with closing(open_wire(url)) as wire:
        link = Link(wire, clock)
        link.find_autopilot(system)
        yield link
