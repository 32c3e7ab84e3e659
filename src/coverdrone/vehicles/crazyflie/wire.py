"""Two ways for packets to reach a Crazyflie, each behind a `DeadMan`."""

import subprocess
import sys
from contextlib import suppress
from typing import Protocol
from urllib.parse import urlparse

from coverdrone.core.errors import InputError
from coverdrone.vehicles.clock import Clock
from coverdrone.vehicles.crazyflie import relay
from coverdrone.vehicles.crazyflie.dead_man import DeadMan, Steering
from coverdrone.vehicles.wire import LOOPBACK, udp_wire

_OPENING_S = 60  # for Python to start and import cflib, on a small and busy computer
_CLOSING_S = 5  # for a stop and the order to land


class Wire(Protocol):
    @property
    def is_landing(self) -> bool: ...

    def send(self, packet: bytes) -> None: ...

    def receive(self) -> list[bytes]: ...

    def steer(self, steering: Steering) -> None: ...

    def land(self) -> None: ...

    def let_go(self) -> None: ...

    def close(self) -> None: ...


class RelayWire:
    """Through cflib's drivers, in a process with a session of its own: Ctrl-C, Ctrl-Z and `kill` do not reach it."""

    def __init__(self, url: str) -> None:
        command = [sys.executable, "-P", "-m", relay.__name__, url]
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, start_new_session=True)
        assert self._process.stdin
        assert self._process.stdout
        self._orders = self._process.stdin
        self._inbox = relay.Inbox(self._process.stdout)
        self.is_landing = False
        word, said = next(iter(self._inbox.take(_OPENING_S)), ("closed", []))
        if word != "ready":
            self.close()
            cause = said[0].decode().splitlines()[0] if said else "cflib did not start"
            raise InputError(f"cannot open {url}: {cause}")

    def _tell(self, word: str, *packets: bytes) -> None:
        with suppress(OSError):  # a relay that has died is a link that has gone quiet
            self._orders.write(relay.encode(word, packets))
            self._orders.flush()

    def send(self, packet: bytes) -> None:
        self._tell("send", packet)

    def receive(self) -> list[bytes]:
        lines = self._inbox.take()
        self.is_landing |= any(word == "landing" for word, _ in lines)
        return [packet for _, packets in lines for packet in packets]

    def steer(self, steering: Steering) -> None:
        self._tell("steer", *steering)

    def land(self) -> None:
        self._tell("land")

    def let_go(self) -> None:
        self._tell("let_go")

    def close(self) -> None:
        with suppress(OSError):
            self._orders.close()
        try:
            self._process.wait(_CLOSING_S)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()


class LockstepWire:
    """To a simulated Crazyflie that is the clock. Threads would make each flight differ, and no pilot can be late."""

    def __init__(self, url: str, clock: Clock) -> None:
        self._clock = clock
        self._wire = udp_wire(LOOPBACK, urlparse(url).port or 0, listens=False)
        self._dead_man = DeadMan(self.send)

    @property
    def is_landing(self) -> bool:
        return self._dead_man.is_landing

    def send(self, packet: bytes) -> None:
        self._wire.write(packet, None)

    def receive(self) -> list[bytes]:
        self._dead_man.step(self._clock.now_s())
        return [packet for packet, _ in self._wire.read()]

    def steer(self, steering: Steering) -> None:
        self._dead_man.steer(steering, self._clock.now_s())

    def land(self) -> None:
        self._dead_man.land(self._clock.now_s())

    def let_go(self) -> None:
        self._dead_man.let_go()

    def close(self) -> None:
        self._wire.close()
