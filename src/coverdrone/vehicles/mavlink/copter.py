"""A `Vehicle` over MAVLink, less what depends on the firmware: its parameters, modes, origin and take-off."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from typing import ClassVar

from coverdrone.core.drone import TICK_S
from coverdrone.core.drone_file import DroneFile
from coverdrone.core.reading import Reading
from coverdrone.vehicles.clock import poll_until
from coverdrone.vehicles.frames import TakeOffFrame
from coverdrone.vehicles.mavlink.checks import check_load, check_ranges, check_streams
from coverdrone.vehicles.mavlink.codec import Message, mavlink
from coverdrone.vehicles.mavlink.link import POLL_S, Link
from coverdrone.vehicles.mavlink.parameters import Parameters
from coverdrone.vehicles.mavlink.servo import Servo, ServoCommand
from coverdrone.vehicles.mavlink.telemetry import Telemetry
from coverdrone.vehicles.round_trips import RoundTrips
from coverdrone.vehicles.vehicle import Check, Step, Vehicle, VehicleState

_VELOCITY_AND_YAW_RATE = 1479  # a type mask
_RATES_HZ = {
    "LOCAL_POSITION_NED": 20,
    "ATTITUDE": 20,
    "DISTANCE_SENSOR": 10,
    "HEARTBEAT": 5,
    "SYS_STATUS": 2,
    "EXTENDED_SYS_STATE": 2,
}
_ESTIMATOR_HZ = 5
_ASKING_TICKS = 30  # for streams to start and parameters to come
_MOST_ASKING_TICKS = 120  # while a lossy link has yet to bring an essential one
_MOST_STARTING_TICKS = 600  # from power-on, for an estimator to settle
_COUNTING_TICKS = 20  # over which the streams' rates are measured
_ASK_EVERY_TICKS = 5
_PING_EVERY_TICKS = 2
_PINGS_KEPT = 5  # about a second's worth


class Copter(Vehicle, ABC):
    essential_parameters: ClassVar[frozenset[str]]
    landing_mode: ClassVar[int]
    estimator_message: ClassVar[str]
    """The one that holds its estimator's flags."""
    position_advice: ClassVar[str]
    """What to do if it has no position."""
    own_rates_hz: ClassVar[dict[str, float]] = {}
    """Messages that only this firmware is asked for, or is asked for more often."""
    range_age_s: ClassVar[float] = 0
    """Of its own rangefinders' values, when it sends them."""

    def __init__(self, link: Link, drone: DroneFile, parameters: Parameters) -> None:
        self.link = link
        self.drone = drone
        self.parameters = parameters
        self.clock = link.clock
        self.state = VehicleState(self.clock.now_s(), pose_age_s=math.inf)
        self.telemetry = Telemetry(drone, link.component, self.range_age_s)
        self._round_trips = RoundTrips(_PINGS_KEPT, unanswered_s=0)
        self._on_servo = [sensor.on_servo for sensor in drone.sensor_list]
        self._servo = Servo(link, drone, self.telemetry.acks, self.servo_command())
        self._frame = TakeOffFrame()
        self._floor_m = 0.0
        self._modes_before_ours: int | None = None
        self._ticks = 0

    @abstractmethod
    def mode_name(self, mode: int) -> str: ...

    @abstractmethod
    def servo_command(self) -> ServoCommand: ...

    @abstractmethod
    def offer_origin(self, origin_deg: tuple[float, float]) -> None:
        """Called again and again during the checks."""

    @abstractmethod
    def check_parameters(self) -> Iterator[Check]: ...

    @abstractmethod
    def least_volts(self) -> float:
        """Under which the firmware calls its battery low."""

    @abstractmethod
    def expected_lag_s(self) -> float: ...

    @abstractmethod
    def agile_speed_mps(self) -> float: ...

    @abstractmethod
    def take_control(self) -> Iterator[Step]: ...

    @abstractmethod
    def take_off(self, altitude_m: float) -> Iterator[Step]: ...

    @abstractmethod
    def land(self) -> None: ...

    @abstractmethod
    def hand_back(self) -> Iterator[Step]: ...

    def knows_position(self) -> bool:
        return self.telemetry.knows_position

    def is_starting(self) -> bool:
        """Whether the checks would fail now, and pass if they waited."""
        return False

    def watch_the_mode(self) -> None:
        """Once it is in the mode that we fly it in."""
        self._modes_before_ours = len(self.telemetry.modes)

    def tick(self) -> None:
        self._ticks += 1
        if self._ticks % _PING_EVERY_TICKS == 0:  # TIMESYNC is answered at once, while a parameter waits in a queue
            self.link.send.timesync_send(0, self._round_trips.stamp_ns(self.clock.now_s()))
        due_s = self.state.next_tick_s(self.clock.now_s())
        poll_until(self.clock, due_s, POLL_S, self._take_all)
        now_s = self.clock.now_s()
        self.telemetry.settle(now_s)
        self.state = self._state_at(due_s, now_s)

    def _take_all(self) -> None:
        now_s = self.clock.now_s()
        for message in self.poll():
            self.take(message, now_s)

    def poll(self) -> list[Message]:
        """A firmware may leave out messages that cannot be trusted."""
        return self.link.poll()

    def take(self, message: Message, now_s: float) -> None:
        """A firmware may listen for more."""
        self.telemetry.take(message, now_s)
        self.parameters.take(message)
        is_echo = message.get_type() == "TIMESYNC" and message.tc1  # with none, it is somebody's own request
        if is_echo and message.get_srcComponent() == self.link.component:
            self._round_trips.take_echo(message.ts1, now_s)

    def _state_at(self, tick_s: float, now_s: float) -> VehicleState:
        telemetry = self.telemetry
        position, yaw = telemetry.position, telemetry.yaw
        modes = [] if self._modes_before_ours is None else telemetry.modes[self._modes_before_ours :]
        up_m, down_m = telemetry.up_and_down_m(now_s)
        state = VehicleState(
            time_s=tick_s,
            ranges_m=tuple(telemetry.ranging.latest_m.values()),
            down_m=down_m,
            up_m=up_m,
            on_ground=telemetry.on_ground,
            armed=telemetry.armed,
            mode_change=self.mode_name(modes[0]) if modes else "",
            taken_over=modes not in ([], [self.landing_mode]),
            knows_position=self.knows_position(),
            pose_jumps=position.jumps + yaw.jumps,
            battery_percent=telemetry.battery_percent,
            battery_volts=telemetry.battery_volts,
            battery_alarm=telemetry.battery_alarm or telemetry.battery_volts < self.least_volts(),
            pose_age_s=now_s - min(position.heard_s, yaw.heard_s),
            ranges_age_s=now_s - telemetry.ranging.heard_s,
            status_age_s=now_s - telemetry.heartbeat_s,
            silence_s=now_s - telemetry.heard_s,
            round_trip_s=self._round_trips.usual_s,
            slowest_round_trip_s=self._round_trips.slowest_s,
            since_link_slowed_s=now_s - telemetry.slowed_s,
            messages=telemetry.take_warnings(),
        )
        if math.isinf(state.pose_age_s):
            return state
        state = state._replace(height_m=float(position.latest[2]) - self._floor_m, climb_mps=float(position.rate[2]))
        return self._frame.with_pose(state, position, yaw)

    def run_checks(self, origin_deg: tuple[float, float] | None) -> list[Check]:
        """Ask for streams and parameters, over and over since packets get lost, and then count what comes."""
        for tick in range(_MOST_STARTING_TICKS):
            has_parameters = self.parameters.values.keys() >= self.essential_parameters
            if tick >= (_ASKING_TICKS if has_parameters else _MOST_ASKING_TICKS) and not self.is_starting():
                break
            if tick % _ASK_EVERY_TICKS == 0:
                self._ask_for_streams(origin_deg)
            self._tick_asking()
        before = self.telemetry.counts()
        bytes_before = self.link.received_bytes
        for _ in range(_COUNTING_TICKS):
            self._tick_asking()
        counted_s = _COUNTING_TICKS * TICK_S
        rates_hz = {name: (count - before[name]) / counted_s for name, count in self.telemetry.counts().items()}
        return [
            *check_streams(self.telemetry, rates_hz, self.position_advice),
            *check_load((self.link.received_bytes - bytes_before) / counted_s, self.link.most_bytes_per_s),
            *check_ranges(self.telemetry, self.drone, rates_hz),
            *self.check_parameters(),
        ]

    def _tick_asking(self) -> None:
        self.parameters.ask_for_unread()
        self.tick()

    def _ask_for_streams(self, origin_deg: tuple[float, float] | None) -> None:
        for name, rate_hz in (_RATES_HZ | {self.estimator_message: _ESTIMATOR_HZ} | self.own_rates_hz).items():
            self.link.ask_for(name, rate_hz)
        if origin_deg:
            self.offer_origin(origin_deg)

    def set_home(self) -> None:
        self._floor_m = float(self.telemetry.position.latest[2])
        self._frame = TakeOffFrame.here(self.telemetry.position, self.telemetry.yaw)
        self.state = self._state_at(self.state.time_s, self.clock.now_s())

    def reading(self, time_s: float) -> Reading:
        reading = self.telemetry.reading(self.state.time_s, self._frame, self._servo.angle_deg, time_s)
        if self._servo.has_arrived:
            return reading
        pairs = zip(reading.ranges_m, self._on_servo, strict=True)
        return replace(reading, ranges_m=tuple(math.nan if on_servo else range_m for range_m, on_servo in pairs))

    def hear_range(self, name: str, range_m: float) -> None:
        self.telemetry.take_outside_range(name, range_m, self.clock.now_s())

    def listen_to_ranges(self, seconds: float) -> Iterator[tuple[str, float]]:
        while self.link.poll():  # what came before is of some other distance
            pass
        self.link.ask_for("DISTANCE_SENSOR", _RATES_HZ["DISTANCE_SENSOR"])
        end_s = self.clock.now_s() + seconds
        while self.clock.now_s() < end_s:
            self.clock.sleep_until(self.clock.now_s() + POLL_S)
            for message in self.poll():
                yield from self.telemetry.decoder.ranges_in(message).items()

    def set_mode(self, *mode: int) -> None:
        self.link.command(mavlink.MAV_CMD_DO_SET_MODE, mavlink.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED, *mode)

    def arm(self) -> None:
        self.link.command(mavlink.MAV_CMD_COMPONENT_ARM_DISARM, 1)

    def move(self, x_mps: float = 0, y_mps: float = 0, climb_mps: float = 0, yaw_rate_dps: float = 0) -> None:
        link = self.link
        unused = 0, 0, 0
        to = round(self.state.time_s * 1000) % 2**32, link.system, link.component, mavlink.MAV_FRAME_LOCAL_NED
        level_mps = self._frame.estimators_velocity(x_mps, y_mps)
        north_east_down = level_mps.real, -level_mps.imag, -climb_mps
        link.send.set_position_target_local_ned_send(
            *to, _VELOCITY_AND_YAW_RATE, *unused, *north_east_down, *unused, 0, -math.radians(yaw_rate_dps)
        )

    def point_servo(self, angle_deg: float) -> None:
        if any(self._on_servo):
            self._servo.point(angle_deg)

    def invite_failsafe(self, wanted: bool) -> None:
        self.link.sends_heartbeats = not wanted
