"""Bytes to and from a serial port or a socket. Nothing here blocks, and a wire that breaks goes quiet.

pymavlink's own opener would take an unknown address for a log to read, or a program to run.
"""

import re
import socket
from contextlib import suppress
from typing import Any, Protocol

from coverdrone.core.errors import InputError
from coverdrone.core.extras import require_extra

_NETWORK = re.compile(r"(udp|udpin|udpout|tcp):(?://)?([\w.-]+):(\d{1,5})", re.IGNORECASE)
_SERIAL = re.compile(r"(?:serial:(?://)?)?(/dev/.+?|COM\d+)(?:[,:](\d{3,8}))?", re.IGNORECASE)
LOOPBACK = "127.0.0.1"
_BAUD = 57600
_MOST_BYTES = 65535
_MOST_READS = 1000  # so that a flood cannot hold up a tick for ever
_CONNECT_S = 5

Peer = Any
"""A sender's address, on a wire that can have several."""


class Wire(Protocol):
    def read(self) -> list[tuple[bytes, Peer]]: ...

    def write(self, packet: bytes, peer: Peer) -> None: ...

    def close(self) -> None: ...


class SocketWire:
    def __init__(self, opened: socket.socket, listens: bool = False) -> None:
        self.socket = opened
        self._listens = listens
        self._unsent = b""
        opened.setblocking(False)

    def read(self) -> list[tuple[bytes, Peer]]:
        chunks: list[tuple[bytes, Peer]] = []
        with suppress(OSError):
            while len(chunks) < _MOST_READS and (chunk := self.socket.recvfrom(_MOST_BYTES))[0]:
                chunks.append(chunk)
        return chunks

    def write(self, packet: bytes, peer: Peer) -> None:
        """A full stream may take part of a packet. Later ones are dropped until it has taken the rest."""
        with suppress(OSError):
            if self._listens:
                if peer:
                    self.socket.sendto(packet, peer)
                return
            if self._unsent:
                self._unsent = self._unsent[self.socket.send(self._unsent) :]
            if not self._unsent:
                self._unsent = packet[self.socket.send(packet) :]

    def close(self) -> None:
        self.socket.close()


class SerialWire:
    def __init__(self, device: str, baud: int) -> None:
        require_extra("fly", "a serial port")
        import serial  # type: ignore[import-untyped]

        self.baud = baud
        self._port = serial.Serial(device, baud, timeout=0, write_timeout=0.02, exclusive=True)

    def read(self) -> list[tuple[bytes, Peer]]:
        with suppress(OSError):
            return [(self._port.read(_MOST_BYTES), None)]
        return []

    def write(self, packet: bytes, peer: Peer) -> None:
        with suppress(OSError):
            self._port.write(packet)

    def close(self) -> None:
        self._port.close()


def udp_wire(host: str, port: int, listens: bool) -> SocketWire:
    opened = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    try:
        (opened.bind if listens else opened.connect)((host, port))
    except OSError:
        opened.close()
        raise
    return SocketWire(opened, listens)


def open_wire(url: str, option: str = "--connect") -> Wire:
    """Addresses are written as for MAVProxy, where `udp` listens. An error names the `option` that gave it."""
    network = _NETWORK.fullmatch(url.strip())
    port = _SERIAL.fullmatch(url.strip())
    try:
        if port:
            return SerialWire(port[1], int(port[2] or _BAUD))
        if network and 0 < int(network[3]) < 2**16:
            kind = network[1].lower()
            host = network[2]
            number = int(network[3])
            if kind != "tcp":
                return udp_wire(host, number, listens=kind != "udpout")
            opened = socket.create_connection((host, number), _CONNECT_S)
            opened.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            return SocketWire(opened)
    except InputError:
        raise
    except (OSError, ValueError) as error:
        raise InputError(f"{option} {url}: {getattr(error, 'strerror', None) or error}") from None
    raise InputError(f"{option} {url!r}: write udpin:HOST:PORT, udpout:HOST:PORT, tcp:HOST:PORT or /dev/PORT,BAUD")
