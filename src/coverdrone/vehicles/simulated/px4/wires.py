"""The wires to a PX4 process: the simulator's socket, and serial ports that are pseudo-terminals."""

import os
import select
import socket
import tty
from contextlib import suppress

from coverdrone.vehicles.wire import Peer

_MOST_BYTES = 65535


class _Waitable:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._poll = select.poll()
        self._poll.register(descriptor, select.POLLIN)
        os.set_blocking(descriptor, False)

    def wait(self, seconds: float) -> bool:
        """Whether there is something to read within so much real time."""
        return bool(self._poll.poll(1000 * seconds))

    def read(self) -> list[tuple[bytes, Peer]]:
        with suppress(OSError):
            return [(os.read(self._descriptor, _MOST_BYTES), None)]
        return []


class Terminal(_Waitable):
    """PX4 opens `device`. What it is too slow to read is lost, as on a real port."""

    def __init__(self) -> None:
        near, self._far = os.openpty()
        super().__init__(near)
        tty.setraw(self._far)
        self.device = os.ttyname(self._far)

    def write(self, packet: bytes, peer: Peer) -> None:
        with suppress(OSError):
            os.write(self._descriptor, packet)

    def close(self) -> None:
        os.close(self._descriptor)
        os.close(self._far)


class StepWire(_Waitable):
    """A step's messages go out together."""

    def __init__(self, connection: socket.socket) -> None:
        super().__init__(connection.fileno())
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        self._connection = connection
        self._unsent = bytearray()

    def write(self, packet: bytes, peer: Peer) -> None:
        self._unsent += packet

    def flush(self) -> None:
        with suppress(OSError):
            del self._unsent[: self._connection.send(self._unsent)]

    def close(self) -> None:
        self._connection.close()
