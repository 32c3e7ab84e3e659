"""The process that holds the radio, so that the drone is flown whatever becomes of `fly`.

It is run with the address as its argument. Each line in or out is a word, and then its packets in hexadecimal.
"""

import logging
import os
import signal
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Thread
from typing import IO, Any

from coverdrone.vehicles.crazyflie.dead_man import DeadMan, Steering

_POLL_S = 0.02
_DRAINING_S = 0.1  # for the radio to send its last packets

Line = tuple[str, list[bytes]]


def encode(word: str, packets: Iterable[bytes] = ()) -> bytes:
    return " ".join([word, *(packet.hex() for packet in packets)]).encode() + b"\n"


def in_background(work: Callable[[], None]) -> None:
    Thread(target=work, daemon=True).start()


class Inbox:
    """The lines of a pipe, read as they come. The last is always "closed"."""

    def __init__(self, pipe: IO[bytes]) -> None:
        self._pipe = pipe
        self._lines = SimpleQueue[Line]()
        in_background(self._read)

    def _read(self) -> None:
        with self._pipe:
            for line in self._pipe:
                if line.endswith(b"\n"):  # a writer that is killed may leave half of one
                    word, *packets = line.decode().split()
                    self._lines.put((word, [bytes.fromhex(packet) for packet in packets]))
        self._lines.put(("closed", []))

    def take(self, wait_s: float = 0) -> list[Line]:
        lines: list[Line] = []
        with suppress(Empty):
            lines.append(self._lines.get(timeout=wait_s))
            while True:
                lines.append(self._lines.get_nowait())
        return lines


def _serve(radio: Any, tell: Callable[[bytes], None]) -> None:
    from cflib.crtp.crtpstack import CRTPPacket

    def transmit(packet: bytes) -> None:
        radio.send_packet(CRTPPacket(packet[0], packet[1:]))

    def pass_on() -> None:
        while True:
            packet = radio.receive_packet(-1)
            tell(encode("packet", [bytes([packet.header, *packet.data])]))

    in_background(pass_on)
    dead_man = DeadMan(transmit)
    inbox = Inbox(sys.stdin.buffer)
    is_open = True
    has_told = False
    while is_open or not dead_man.is_idle:
        lines = inbox.take(_POLL_S)
        newest = max((place for place, (word, _) in enumerate(lines) if word == "steer"), default=None)
        for place, (word, packets) in enumerate(lines):
            match word:
                case "send":
                    transmit(*packets)
                case "steer" if place == newest:  # older ones have waited for a radio that was out of reach
                    dead_man.steer(Steering(*packets), time.monotonic())
                case "land":
                    dead_man.land(time.monotonic())
                case "let_go":
                    dead_man.let_go()
                case "closed":
                    is_open = False
                    dead_man.stop_and_land(time.monotonic())
        dead_man.step(time.monotonic())
        if dead_man.is_landing and not has_told:
            has_told = True
            tell(encode("landing"))
    time.sleep(_DRAINING_S)


def main(url: str) -> None:
    for name in {"SIGINT", "SIGTERM", "SIGHUP"} & set(dir(signal)):  # those are for `fly`, which needs us to land
        signal.signal(getattr(signal, name), signal.SIG_IGN)
    out = os.dup(sys.stdout.fileno())
    sys.stdout = sys.stderr  # cflib prints
    logging.disable()
    outbox = SimpleQueue[bytes]()

    def write() -> None:
        """Apart from the rest, since a pipe that nobody reads fills up."""
        with suppress(OSError):
            while True:
                os.write(out, outbox.get())

    try:
        from cflib import crtp

        crtp.init_drivers()
        radio = crtp.get_link_driver(url, None, lambda error: None)  # it keeps trying, and silence tells the rest
    except Exception as error:  # cflib raises plain ones
        os.write(out, encode("failed", [f"{error or type(error).__name__}".encode()]))
        return
    outbox.put(encode("ready"))
    in_background(write)
    _serve(radio, outbox.put)
    radio.close()


if __name__ == "__main__":
    main(sys.argv[1])
    os._exit(0)  # Python cannot shut down while a thread is reading its input
