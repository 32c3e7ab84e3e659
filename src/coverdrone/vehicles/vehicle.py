"""All that a flight knows of a vehicle.

Places and velocities are in the take-off frame: from where the vehicle stood at `set_home`, with x where its nose
pointed, y to its left, and headings anticlockwise from x. They are the vehicle's own odometry, and drift.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple, Protocol

from coverdrone.core.drone import TICK_S
from coverdrone.core.reading import Reading
from coverdrone.vehicles.clock import Clock

USUAL_ALTITUDE_M = 1.0  # over most furniture, and under most lamps


class Check(NamedTuple):
    """One check before a flight. One that has not passed says what to change."""

    name: str
    verdict: Literal["ok", "note", "fail"]
    text: str


def check(name: str, passed: bool, found: str, advice: str, *, essential: bool = True) -> Check:
    return Check(name, "ok", found) if passed else Check(name, "fail" if essential else "note", f"{found}: {advice}")


class Step(NamedTuple):
    """A request that is sent until it has had its effect, since packets get lost."""

    doing: str
    send: Callable[[], None]
    is_done: Callable[[], bool]
    patience_s: float = 6.0


class VehicleState(NamedTuple):
    """What a vehicle had said by one tick. The defaults suit one that has nothing more to tell."""

    time_s: float  # of the tick, by the vehicle's clock
    x_m: float = 0.0
    y_m: float = 0.0
    height_m: float = 0.0  # by its own estimator, which may follow the furniture or the air pressure
    heading_deg: float = 0.0
    speed_mps: float = 0.0  # over the floor
    climb_mps: float = 0.0
    ranges_m: Sequence[float] = ()  # the newest from each sensor
    down_m: float = math.nan  # to whatever is below; `nan` unless it is valid and under 0.3 s old
    up_m: float = math.nan  # likewise above, and `inf` for nothing within reach
    on_ground: bool = False  # by its own land detector, if it has one
    armed: bool = False
    mode_change: str = ""  # the first mode that it has changed to since we took control
    taken_over: bool = False  # by anything but a landing
    knows_position: bool = True
    pose_jumps: int = 0  # so far
    battery_percent: float = math.nan
    battery_volts: float = math.nan
    battery_alarm: bool = False  # as it is now; a flight waits for it to last
    pose_age_s: float = 0.0  # `inf` before the first
    ranges_age_s: float = 0.0
    status_age_s: float = 0.0  # of `armed` and the mode
    silence_s: float = 0.0  # since it said anything
    round_trip_s: float = 0.0  # the median of the last few
    slowest_round_trip_s: float = 0.0
    since_link_slowed_s: float = math.inf
    messages: Sequence[str] = ()  # its warnings during this tick

    def next_tick_s(self, now_s: float) -> float:
        """After a late tick the beat starts afresh, and does not hurry to catch up."""
        return max(self.time_s + TICK_S, now_s)


class Vehicle(Protocol):
    """Nothing may arm it, move it or change its settings before `take_control`."""

    clock: Clock
    state: VehicleState

    def tick(self) -> None:
        """Listen until the next tick, and renew `state`."""

    def run_checks(self, origin_deg: tuple[float, float] | None) -> list[Check]:
        """Start its telemetry, and check it and its failsafes. An estimator may need that latitude and longitude."""

    def expected_lag_s(self) -> float:
        """The time constant with which it follows a velocity. The pilot adds the lag of the tilt."""

    def agile_speed_mps(self) -> float:
        """The largest change of velocity that it follows with that lag. A faster drone is flown at this speed."""

    def set_home(self) -> None:
        """Start the take-off frame here."""

    def reading(self, time_s: float) -> Reading:
        """This tick's, with that time. Each range is calibrated and used once, and a missing one is `nan`."""

    def hear_range(self, name: str, range_m: float) -> None:
        """A raw range that has come just now by another way. It counts as one of its own, in its checks too."""

    def listen_to_ranges(self, seconds: float) -> Iterator[tuple[str, float]]:
        """Each raw range of the next few seconds, with its sensor's name. It needs neither checks nor a pose."""

    def take_control(self) -> Iterator[Step]:
        """Make it ready to be armed and to obey `move`. Each step is done before the next is asked for."""

    def arm(self) -> None: ...

    def take_off(self, altitude_m: float) -> Iterator[Step]:
        """Begin the climb. `move` is not called until it is over."""

    def move(self, x_mps: float = 0, y_mps: float = 0, climb_mps: float = 0, yaw_rate_dps: float = 0) -> None:
        """It must have no effect once somebody else has taken over."""

    def point_servo(self, angle_deg: float) -> None:
        """Called on each tick that the pilot flies, servo or none."""

    def land(self) -> None:
        """Descend and disarm."""

    def invite_failsafe(self, wanted: bool) -> None:
        """While it cannot be heard, stop whatever keeps its own failsafe from landing it."""

    def hand_back(self) -> Iterator[Step]:
        """Undo what `take_control` changed."""
