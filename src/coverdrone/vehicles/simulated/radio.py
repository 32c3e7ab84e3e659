"""A wire that loses and delays packets."""

import random
from collections import deque

from coverdrone.vehicles.wire import Peer, Wire


class Radio:
    """Each way, a packet is lost with its own probability, and otherwise comes `delay_s` late."""

    def __init__(self, wire: Wire, seed: int) -> None:
        self._wire = wire
        self._random = random.Random(seed)
        self.loss_in = self.loss_out = self.delay_s = self.now_s = 0.0
        self._coming: deque[tuple[float, bytes, Peer]] = deque()
        self._going: deque[tuple[float, bytes, Peer]] = deque()

    def _due(self, queue: deque[tuple[float, bytes, Peer]]) -> list[tuple[bytes, Peer]]:
        due = []
        while queue and queue[0][0] + self.delay_s <= self.now_s + 1e-9:
            due.append(queue.popleft()[1:])
        return due

    def read(self) -> list[tuple[bytes, Peer]]:
        self._coming.extend((self.now_s, *each) for each in self._wire.read() if self._random.random() >= self.loss_in)
        return self._due(self._coming)

    def write(self, packet: bytes, peer: Peer) -> None:
        if self._random.random() >= self.loss_out:
            self._going.append((self.now_s, packet, peer))

    def flush(self) -> None:
        for packet, peer in self._due(self._going):
            self._wire.write(packet, peer)

    def close(self) -> None:
        self._wire.close()
