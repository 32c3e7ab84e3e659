"""CRTP, the Crazyflie's protocol, as cflib speaks it.

cflib's own `Crazyflie` object cuts the motors when it is closed, gives up for good on a short gap in the radio, and
answers from several threads. So its parts are used here with a host of ours, which does none of that.
"""

import logging
import math
import struct
import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from cflib.crazyflie.commander import Commander
from cflib.crazyflie.high_level_commander import HighLevelCommander
from cflib.crazyflie.log import Log, LogConfig
from cflib.crazyflie.param import READ_CHANNEL, WRITE_CHANNEL, ParamTocElement
from cflib.crazyflie.platformservice import PlatformService
from cflib.crazyflie.supervisor import Supervisor
from cflib.crazyflie.toc import Toc, TocFetcher
from cflib.crazyflie.toccache import TocCache
from cflib.crtp.crtpstack import CRTPPacket, CRTPPort

from coverdrone.core.errors import InputError
from coverdrone.vehicles.clock import Clock
from coverdrone.vehicles.crazyflie.dead_man import Steering
from coverdrone.vehicles.crazyflie.wire import Wire
from coverdrone.vehicles.round_trips import RoundTrips

logging.getLogger("cflib").addHandler(logging.NullHandler())  # or Python would print its warnings

OLDEST_PROTOCOL = 7
"""Of the firmware that was flown. Its supervisor tells whether the drone can fly."""
_QUICK_POLL_S = 0.001  # the tables come one entry to a round trip, and hold about a thousand
_RESEND_S = 0.3
_PATIENCE_S = 5.0
_LONGEST_TABLES_S = 120.0
_ECHO_CHANNEL = 0
_STAMP = struct.Struct("<q")
_PINGS_KEPT = 9
_UNBROKEN_S = 0.35  # between answered pings. The firmware levels out after 0.5 s without a setpoint.


class Link:
    def __init__(self, wire: Wire, clock: Clock) -> None:
        self.wire = self.link = wire  # cflib looks for the second name
        self.clock = clock
        self._callbacks: list[tuple[int, Callable[[Any], None]]] = []
        self._awaited: dict[bytes, tuple[bytes, float]] = {}  # by how the answer begins: the request, and its time
        self._answered_s = clock.now_s()
        self._composed: list[bytes] | None = None
        self.platform = PlatformService(self)
        self.log = Log(self)
        self._commander = Commander(self)
        self._planner = HighLevelCommander(self)
        self._supervisor = Supervisor(self)
        self._parameter_table = Toc()
        self.parameters: dict[str, float] = {}
        self.written: set[str] = set()
        self.round_trips = RoundTrips(_PINGS_KEPT, unanswered_s=math.inf)
        self._pinged_s = self._unbroken_since_s = -math.inf
        self._console = ""
        self.add_port_callback(CRTPPort.PARAM, self._take_parameter)
        self.add_port_callback(CRTPPort.LINKCTRL, self._take_echo)
        self.add_port_callback(CRTPPort.CONSOLE, self._take_text)

    def add_port_callback(self, port: int, callback: Callable[[Any], None]) -> None:
        self._callbacks = [*self._callbacks, (port, callback)]

    def remove_port_callback(self, port: int, callback: Callable[[Any], None]) -> None:
        self._callbacks = [each for each in self._callbacks if each != (port, callback)]

    def send_packet(self, packet: Any, expected_reply: tuple[int, ...] = ()) -> None:
        raw = bytes([packet.header, *packet.data])
        if self._composed is not None:
            self._composed.append(raw)
            return
        if expected_reply:
            self._awaited[bytes([packet.header, *expected_reply])] = raw, self.clock.now_s()
        self.wire.send(raw)

    def _send(self, port: int, channel: int, data: bytes, expected_reply: tuple[int, ...] = ()) -> None:
        self.send_packet(CRTPPacket(port << 4 | channel, data), expected_reply)

    def _compose(self, *calls: Callable[[], None]) -> list[bytes]:
        """The packets that those calls would send."""
        packets = self._composed = []
        try:
            with warnings.catch_warnings(action="ignore"):  # of each older form that cflib falls back on
                for call in calls:
                    call()
        finally:
            self._composed = None
        return packets

    def poll(self) -> None:
        now_s = self.clock.now_s()
        for raw in filter(None, self.wire.receive()):
            packet = CRTPPacket(raw[0], raw[1:])
            for beginning in [each for each in self._awaited if bytes([packet.header, *raw[1:]]).startswith(each)]:
                del self._awaited[beginning]
                self._answered_s = now_s
            for port, callback in self._callbacks:
                if port == packet.port:
                    with suppress(LookupError, ValueError, struct.error):  # a packet that makes no sense is lost
                        callback(packet)
        for beginning, (raw, sent_s) in self._awaited.items():
            if now_s - sent_s > _RESEND_S:
                self._awaited[beginning] = raw, now_s
                self.wire.send(raw)

    def wait(self, is_done: Callable[[], object], failure: str, ask: Callable[[], None] = lambda: None) -> None:
        """For as long as answers keep coming."""
        start_s = due_s = self._answered_s = self.clock.now_s()
        asked_s = -math.inf
        while not is_done():
            now_s = self.clock.now_s()
            if now_s - self._answered_s > _PATIENCE_S or now_s - start_s > _LONGEST_TABLES_S:
                raise InputError(failure)
            if now_s - asked_s > _RESEND_S:
                asked_s = now_s
                ask()
            due_s = max(due_s, now_s) + _QUICK_POLL_S
            self.clock.sleep_until(due_s)
            self.poll()

    def open(self, url: str) -> None:
        """Learn the firmware's protocol, and the tables of what it can log and of its parameters."""
        done: set[str] = set()

        def ask_for_protocol() -> None:
            self.platform.fetch_platform_informations(lambda: done.add("protocol"))

        advice = "switch it on, close the client and any other program that has its radio, and check the address"
        if url.startswith("udp"):
            advice = "start the simulator first; a MAVLink address has no slashes"
        self.wait(lambda: "protocol" in done, f"no Crazyflie answers at {url}: {advice}", ask_for_protocol)
        if (version := self.platform.get_protocol_version()) < OLDEST_PROTOCOL:
            raise InputError(f"update the Crazyflie's firmware: its protocol is {version}, under {OLDEST_PROTOCOL}")
        self.log.refresh_toc(lambda: done.add("log"), TocCache())
        table = self._parameter_table
        TocFetcher(self, ParamTocElement, CRTPPort.PARAM, table, lambda: done.add("parameters"), TocCache()).start()
        self.wait(lambda: done >= {"log", "parameters"}, f"the Crazyflie at {url} stopped answering")

    def can_log(self, name: str) -> bool:
        return self.log.toc.get_element(*name.split(".")) is not None

    def start_logging(
        self, names: Iterable[str], period_ms: int, take: Callable[[int, dict[str, float]], None]
    ) -> None:
        """One block, of those that it can log. `take` is given the firmware's milliseconds and the values."""
        block = LogConfig("", period_ms)
        for name in filter(self.can_log, names):
            block.add_variable(name)
        block.data_received_cb.add_callback(lambda stamp_ms, values, _: take(stamp_ms, values))
        self.log.add_config(block)
        block.start()

    def read_parameters(self, names: Iterable[str]) -> None:
        """Those that the firmware has."""
        known = {name: element for name in names if (element := self._parameter_table.get_element(*name.split(".")))}
        for element in known.values():
            ident = struct.pack("<H", element.ident)
            self._send(CRTPPort.PARAM, READ_CHANNEL, ident, tuple(ident))
        self.wait(lambda: self.parameters.keys() >= known.keys(), "the Crazyflie did not give its parameters")

    def write_parameter(self, name: str, value: int) -> None:
        """It is in `written` once the firmware has answered."""
        if element := self._parameter_table.get_element(*name.split(".")):
            data = struct.pack("<H", element.ident) + struct.pack(element.pytype, value)
            self._send(CRTPPort.PARAM, WRITE_CHANNEL, data)

    def _take_parameter(self, packet: Any) -> None:
        if packet.channel not in (READ_CHANNEL, WRITE_CHANNEL):
            return
        if element := self._parameter_table.get_element_by_id(int.from_bytes(packet.data[:2], "little")):
            name = f"{element.group}.{element.name}"
            if packet.channel == WRITE_CHANNEL:
                self.written.add(name)
            else:
                (self.parameters[name],) = struct.unpack(element.pytype, packet.data[3:])  # after a byte of status

    def ping(self) -> None:
        self._send(CRTPPort.LINKCTRL, _ECHO_CHANNEL, _STAMP.pack(self.round_trips.stamp_ns(self.clock.now_s())))

    def _take_echo(self, packet: Any) -> None:
        if packet.channel == _ECHO_CHANNEL:
            (stamp_ns,) = _STAMP.unpack(packet.data)
            now_s = self.clock.now_s()
            if self.round_trips.take_echo(stamp_ns, now_s):
                if not self.has_been_heard_for(0):
                    self._unbroken_since_s = now_s
                self._pinged_s = max(self._pinged_s, stamp_ns / 1e9)

    def has_been_heard_for(self, seconds: float) -> bool:
        """Whether our packets have been reaching the drone, with no gap."""
        now_s = self.clock.now_s()
        is_unbroken = now_s - self._pinged_s - self.round_trips.usual_s < _UNBROKEN_S
        return is_unbroken and now_s - self._unbroken_since_s >= seconds

    def _take_text(self, packet: Any) -> None:
        self._console += packet.data.decode(errors="replace")

    def take_console_lines(self) -> list[str]:
        *lines, self._console = self._console.split("\n")
        return ["".join(filter(str.isprintable, line)) for line in lines if line.strip()]

    def set_armed(self, armed: bool) -> None:
        self.wire.send(*self._compose(lambda: self._supervisor.send_arming_request(armed)))

    def stop_motors(self) -> None:
        """And hand over to the idle planner, or the firmware would lock itself for want of setpoints."""
        self.wire.let_go()
        self._commander.send_stop_setpoint()
        self._commander.send_notify_setpoint_stop()

    def steering(
        self, setpoint: tuple[float, ...], hover: tuple[float, ...], floor_m: float, landing_s: float
    ) -> Steering:
        """A setpoint is the velocity along the estimator's x, y and z, and the yaw rate in °/s, anticlockwise."""
        return Steering(
            *self._compose(
                lambda: self._commander.send_velocity_world_setpoint(*setpoint),
                lambda: self._commander.send_velocity_world_setpoint(*hover),
                lambda: self._planner.land(floor_m, landing_s, yaw=None),
                self._commander.send_notify_setpoint_stop,
            )
        )
