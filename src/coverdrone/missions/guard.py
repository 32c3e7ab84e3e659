"""The conditions that stop a flight from starting, or end it, whatever the pilot wants."""

import math
from collections.abc import Iterator

from coverdrone.missions.endings import Ending
from coverdrone.missions.orders import Orders
from coverdrone.vehicles.vehicle import Check, VehicleState, check

_OLD_POSE_S = 0.25  # several messages in a row are lost
_OLD_RANGES_S = 0.33  # likewise
_STALE_S = 1.0  # the longest that it hovers without news
_NO_STATUS_S = 5.5  # five heartbeats, at the slowest usual rate
_RETIMING_S = 1.5  # to measure a link that has just slowed
_SLOWEST_ROUND_TRIP_S = 0.6  # at which it flies at under half speed
_OFF_HEIGHT_M = 0.5  # its sensors would see other furniture than is on its map
_SPARE_PERCENT = 5  # over the reserve, for a flight to be worth starting


def _is_battery_low(state: VehicleState, least_percent: float) -> bool:
    return state.battery_alarm or state.battery_percent <= least_percent


def check_on_the_floor(state: VehicleState, orders: Orders) -> Iterator[Check]:
    """The checks that are the same for every vehicle."""
    found = "armed" if state.armed else "disarmed"
    yield check("motors", not state.armed, found, "land and disarm; a flight starts from the floor")
    found = f"{state.battery_percent:.0f}%, {state.battery_volts:.1f} V".replace("nan", "?")
    if _is_battery_low(state, orders.reserve_percent + _SPARE_PERCENT):
        yield Check("battery", "fail", f"{found}: charge it")
    else:
        advice = "set up the autopilot's battery monitor, or give endurance_s in the drone file"
        yield check("battery", not math.isnan(state.battery_percent), found, advice, essential=False)
    advice = f"at most {_SLOWEST_ROUND_TRIP_S:g} s can be flown with; use a faster link"
    yield check("round trip", state.round_trip_s <= _SLOWEST_ROUND_TRIP_S, f"{state.round_trip_s:.2f} s", advice)


def must_hover(state: VehicleState) -> bool:
    """Whether the news is too old to move on, though not yet so old as to land."""
    is_old = state.pose_age_s > _OLD_POSE_S or state.ranges_age_s > _OLD_RANGES_S
    return is_old or state.since_link_slowed_s < _RETIMING_S


def guard_armed(state: VehicleState, orders: Orders, x_m: float, y_m: float) -> None:
    """From arming on. The place is the pilot's estimate."""
    if state.pose_age_s > _STALE_S and state.silence_s < _STALE_S / 2:
        raise Ending("stale pose", f"no new pose for {_STALE_S:g} s")
    if state.pose_age_s > _STALE_S or state.status_age_s > _NO_STATUS_S:
        raise Ending("lost link", "the autopilot has gone quiet")
    if _is_battery_low(state, orders.reserve_percent):
        raise Ending("low battery", "the battery is low")
    if not orders.fence.allows(x_m, y_m):
        raise Ending("fence", "the drone is outside the fence")
    if state.height_m > orders.altitude_m + _OFF_HEIGHT_M:
        raise Ending("altitude", f"the drone has climbed to {state.height_m:.1f} m")


def guard_flying(state: VehicleState, first: VehicleState, orders: Orders) -> None:
    """While the pilot flies, as well as those. `first` is the state when it began."""
    if not state.armed:
        raise Ending("disarmed", "the autopilot disarmed in flight")
    if state.ranges_age_s > _STALE_S + state.pose_age_s:
        raise Ending("stale ranges", f"no new range for {_STALE_S:g} s")
    if state.pose_jumps > first.pose_jumps:  # an estimator may realign as it leaves the floor
        raise Ending("bad pose", "the pose jumped, so the map and the fence no longer fit")
    if not state.knows_position:
        raise Ending("bad pose", "the autopilot has lost its position")
    if state.height_m < max(orders.altitude_m - _OFF_HEIGHT_M, orders.altitude_m / 3):
        raise Ending("altitude", f"the drone has sunk to {state.height_m:.1f} m")
    if state.round_trip_s > _SLOWEST_ROUND_TRIP_S:
        raise Ending("slow link", f"the link's round trip has grown to {state.round_trip_s:.2f} s")
    if state.time_s - first.time_s >= orders.time_limit_s:
        raise Ending("time limit", "the time limit is up")
