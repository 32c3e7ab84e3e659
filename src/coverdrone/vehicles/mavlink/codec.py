"""MAVLink 2 over a wire, in ArduPilot's dialect. MAVLink 1 is understood too."""

from functools import lru_cache
from typing import Any

from pymavlink.dialects.v20 import ardupilotmega

from coverdrone.vehicles.wire import Peer, Wire

mavlink: Any = ardupilotmega
Message = Any

_MOST_PEERS = 16


def enum_name(enum: str, value: int) -> str:
    entry = mavlink.enums[enum].get(value)
    return str(entry.name.removeprefix(f"{enum}_") if entry else value)


def _new_parser(peer: Peer) -> Any:
    parser = mavlink.MAVLink(None)
    parser.robust_parsing = True
    return parser


class Codec:
    """`send` has a `NAME_send` for each message, which goes to all the `peers`."""

    def __init__(self, wire: Wire, system: int, component: int) -> None:
        self.wire = wire
        self.send = mavlink.MAVLink(self, system, component)
        self.peers: list[Peer] = [None]
        self.received_bytes = 0
        self._parser = lru_cache(_MOST_PEERS)(_new_parser)  # one sender's broken packet must not spoil another's

    def add_peer(self, peer: Peer) -> None:
        """For a listener, which answers the last few that it has heard."""
        if peer not in self.peers:
            self.peers = [*self.peers, peer][-_MOST_PEERS:]

    def write(self, packet: bytes) -> None:
        for peer in self.peers:
            self.wire.write(packet, peer)

    def receive(self) -> list[tuple[Message, Peer]]:
        chunks = self.wire.read()
        self.received_bytes += sum(len(chunk) for chunk, _ in chunks)
        return [
            (message, peer)
            for chunk, peer in chunks
            for message in self._parser(peer).parse_buffer(chunk) or ()
            if message.get_msgId() >= 0
        ]
