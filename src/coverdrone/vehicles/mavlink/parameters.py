"""The autopilot's parameters."""

import math
import struct
from typing import NamedTuple

from coverdrone.vehicles.mavlink.codec import Message, mavlink
from coverdrone.vehicles.mavlink.link import Link

_PATIENCE_S = 0.6  # for an answer, before asking again
_REQUESTS_A_TICK = 4  # an autopilot queues only a few


class Alias(NamedTuple):
    """The usual name of a parameter that some releases call otherwise, and the factor to its usual unit."""

    name: str
    factor: float = 1


def _packed_integer(message: Message) -> int:
    """From the packet itself, since the bytes of a negative one make a NaN, which a float need not keep."""
    header = mavlink.HEADER_LEN_V2 if message.get_msgbuf()[0] == mavlink.PROTOCOL_MARKER_V2 else mavlink.HEADER_LEN_V1
    return int(struct.unpack_from("<i", message.get_msgbuf(), header)[0])


class Parameters:
    def __init__(self, link: Link, names: list[str], aliases: dict[str, Alias], *, bytewise: bool = False) -> None:
        """An autopilot sends an integer cast to a float, or `bytewise`: as its own bytes in the float's place."""
        self._bytewise = bytewise
        self._link = link
        self._usual = {name: Alias(name) for name in names} | aliases
        self._asked_s = dict.fromkeys(self._usual, -math.inf)
        self.values: dict[str, float] = {}
        self.names: dict[str, str] = {}
        """What this autopilot calls each of the `values`."""

    def ask_for_unread(self) -> None:
        """For a few of them: those that have waited longest."""
        link = self._link
        now_s = link.clock.now_s()
        unread = [name for name, usual in self._usual.items() if usual.name not in self.values]
        for name in sorted(unread, key=self._asked_s.__getitem__)[:_REQUESTS_A_TICK]:
            if now_s - self._asked_s[name] >= _PATIENCE_S:
                self._asked_s[name] = now_s
                link.send.param_request_read_send(link.system, link.component, name.encode(), -1)

    def set(self, name: str, value: float) -> None:
        """Its `values` change once the autopilot has answered."""
        link = self._link
        link.send.param_set_send(link.system, link.component, name.encode(), value, mavlink.MAV_PARAM_TYPE_REAL32)

    def take(self, message: Message) -> None:
        if message.get_type() != "PARAM_VALUE" or message.get_srcComponent() != self._link.component:
            return
        is_packed = self._bytewise and message.param_type == mavlink.MAV_PARAM_TYPE_INT32
        value = _packed_integer(message) if is_packed else message.param_value
        if (said := message.param_id) in self._asked_s and math.isfinite(value):
            name, factor = self._usual[said]
            self.values[name] = round(value * factor, 5)
            self.names[name] = said
