"""The conditions that stop a flight from starting, or end it, whatever the pilot wants."""

import math
from collections.abc import Iterator

from coverdrone.missions.altimeter import Altimeter
from coverdrone.missions.battery import BatteryGauge, reads_low
from coverdrone.missions.endings import Ending
from coverdrone.missions.orders import Orders
from coverdrone.missions.tracking import Tracking
from coverdrone.vehicles.vehicle import Check, VehicleState, check

_OLD_POSE_S = 0.25  # several messages in a row are lost
_OLD_RANGES_S = 0.33  # likewise
_STALE_S = 1.0  # the longest that it hovers without news
_NO_STATUS_S = 5.5  # five heartbeats, at the slowest usual rate
_RETIMING_S = 1.5  # to measure a link that has just slowed
_SLOWEST_ROUND_TRIP_S = 0.6  # at which it flies at under half speed
_OFF_HEIGHT_M = 0.5  # its sensors would see other furniture than is on its map
_AT_HEIGHT_M = 0.15  # short of the altitude; the control loop makes up the rest
_PROOF_SHARE = 0.6  # of the altitude: more than a sensor reads from its place on a drone that stands
_LEVEL_MPS = 0.2  # a climb slow enough not to overshoot
_HEADROOM_M = 0.3  # any nearer to a ceiling, a rotor is sucked toward it
_LEAST_HEADROOM_M = 0.15
_CLEARANCE_M = 0.15  # kept over furniture
_SPARE_PERCENT = 5  # over the reserve, for a flight to be worth starting


def check_on_the_floor(state: VehicleState, orders: Orders) -> Iterator[Check]:
    """The checks that are the same for every vehicle."""
    found = "armed" if state.armed else "disarmed"
    yield check("motors", not state.armed, found, "land and disarm; a flight starts from the floor")
    found = f"{state.battery_percent:.0f}%, {state.battery_volts:.1f} V".replace("nan", "?")
    if reads_low(state, orders.reserve_percent + _SPARE_PERCENT):
        yield Check("battery", "fail", f"{found}: charge it")
    else:
        advice = "set up the autopilot's battery monitor, or give endurance_s in the drone file"
        yield check("battery", not math.isnan(state.battery_percent), found, advice, essential=False)
    advice = f"at most {_SLOWEST_ROUND_TRIP_S:g} s can be flown with; use a faster link"
    yield check("round trip", state.round_trip_s <= _SLOWEST_ROUND_TRIP_S, f"{state.round_trip_s:.2f} s", advice)
    if math.isfinite(state.up_m):
        needed_m = orders.altitude_m + _HEADROOM_M
        advice = f"{needed_m:g} m is needed; take off elsewhere, or lower --altitude"
        yield check("headroom", state.up_m >= needed_m, f"{state.up_m:.2f} m", advice)


def must_hover(state: VehicleState) -> bool:
    """Whether the news is too old to move on, though not yet so old as to land."""
    is_old = state.pose_age_s > _OLD_POSE_S or state.ranges_age_s > _OLD_RANGES_S
    return is_old or state.since_link_slowed_s < _RETIMING_S


class Guard:
    """It is made on the floor, just before the drone is armed."""

    def __init__(self, state: VehicleState, orders: Orders, endurance_s: float, lag_s: float) -> None:
        self._orders = orders
        self._state = self._first = state
        self._tracking = Tracking(lag_s)
        self._lowest_m = max(orders.altitude_m - _OFF_HEIGHT_M, orders.altitude_m / 3)
        self.altimeter = Altimeter(state)
        self.battery = BatteryGauge(endurance_s, orders.reserve_percent, state.time_s)

    def update(self, state: VehicleState) -> None:
        """On every tick."""
        self._state = state
        self.altimeter.update(state)
        self.battery.update(state)

    def is_at_height(self) -> bool:
        """The vehicle's own estimate may say when the climb is over, but not that there has been one."""
        state = self._state
        height_m = self.altimeter.height_m
        altitude_m = self._orders.altitude_m
        has_arrived = max(height_m, state.height_m) > altitude_m - _AT_HEIGHT_M
        has_flown = not state.on_ground and height_m > max(_PROOF_SHARE * altitude_m, self._lowest_m + _AT_HEIGHT_M)
        return has_arrived and has_flown and abs(state.climb_mps) < _LEVEL_MPS

    def begin_cruise(self) -> None:
        self._first = self._state
        self.altimeter.is_cruising = True

    @property
    def flown_s(self) -> float:
        return self._state.time_s - self._first.time_s

    def wanted_climb_m(self) -> float:
        """To the altitude, or else to clear what is below. What is above has the last word."""
        altimeter = self.altimeter
        wanted_m = max(self._orders.altitude_m, altimeter.furniture_m + _CLEARANCE_M)
        return min(wanted_m - altimeter.height_m, altimeter.headroom_m - _HEADROOM_M)

    def watch_armed(self, is_inside_fence: bool) -> None:
        """From arming on."""
        state = self._state
        altimeter = self.altimeter
        if state.pose_age_s > _STALE_S and state.silence_s < _STALE_S / 2:
            raise Ending("stale pose", f"no new pose for {_STALE_S:g} s")
        if state.pose_age_s > _STALE_S or state.status_age_s > _NO_STATUS_S:
            raise Ending("lost link", "the autopilot has gone quiet")
        if self.battery.is_low:
            raise Ending("low battery", "the battery is low")
        if not is_inside_fence:
            raise Ending("fence", "the drone is outside the fence")
        if altimeter.height_m > self._orders.altitude_m + _OFF_HEIGHT_M and not state.on_ground:
            raise Ending("altitude", f"the drone has climbed to {altimeter.height_m:.1f} m")
        if altimeter.headroom_m < _LEAST_HEADROOM_M:
            raise Ending("altitude", f"something is only {altimeter.headroom_m:.2f} m above the drone")

    def watch_flying(self, asked_velocity: complex) -> None:
        """While the pilot flies, as well as that. The velocity is the last that was sent."""
        state = self._state
        if not state.armed:
            raise Ending("disarmed", "the autopilot disarmed in flight")
        if state.ranges_age_s > _STALE_S + state.pose_age_s:
            raise Ending("stale ranges", f"no new range for {_STALE_S:g} s")
        if state.pose_jumps > self._first.pose_jumps:  # an estimator may realign as it leaves the floor
            raise Ending("bad pose", "the pose jumped, so the map and the fence no longer fit")
        if not state.knows_position:
            raise Ending("bad pose", "the autopilot has lost its position")
        if state.on_ground:
            raise Ending("altitude", "the drone is on the ground")
        if self.altimeter.height_m < self._lowest_m:
            raise Ending("altitude", f"the drone has sunk to {self.altimeter.height_m:.1f} m")
        if state.round_trip_s > _SLOWEST_ROUND_TRIP_S:
            raise Ending("slow link", f"the link's round trip has grown to {state.round_trip_s:.2f} s")
        self._tracking.update(asked_velocity, complex(state.x_m, state.y_m))
        if self._tracking.is_fought:
            raise Ending("fought", "the drone does not go where it is told; see whether its own avoidance is on")
        if self.flown_s >= self._orders.time_limit_s:
            raise Ending("time limit", "the time limit is up")
