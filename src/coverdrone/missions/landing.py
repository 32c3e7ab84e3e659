"""A stop and then a landing, without ever overruling a human."""

import math
from collections.abc import Callable

from coverdrone.vehicles.vehicle import Vehicle

_LEAST_STOP_S = 1.0  # also long enough for an order to arm, still on its way, to show
_MOST_STOP_S = 3.0  # a vehicle whose speed is stale never seems to stop
_STOPPED_MPS = 0.08  # above what a draught does
_JUST_HEARD_S = 0.15  # too short a time for a human to have taken over since
_RETRY_S = 0.4
_UNHEARD_S = 2.5  # two heartbeats lost, at the slowest usual rate
_DESCENT_MPS = 0.3  # soft enough to meet the floor at
_SPARE_S = 3.0  # for the descent to start, and for the vehicle to notice the floor
_MOST_LANDING_S = 45.0  # enough from the highest altitude


def stop_and_land(vehicle: Vehicle, altitude_m: float, was_armed: bool, tick: Callable[[str], None]) -> bool:
    """Returns whether the vehicle was seen to disarm."""
    start_s = vehicle.state.time_s
    asked_s = -math.inf
    descending_since_s = math.inf
    stopped = False
    while (waited_s := (state := vehicle.state).time_s - start_s) < _MOST_LANDING_S:
        was_armed |= state.armed
        if not state.armed and waited_s - state.status_age_s > _LEAST_STOP_S:
            return True
        if state.taken_over and (state.armed or not was_armed):
            return False
        stopped |= waited_s >= (_LEAST_STOP_S if state.speed_mps < _STOPPED_MPS else _MOST_STOP_S)
        stopped |= not state.knows_position  # it cannot hold still, and drifts further with every second in the air
        # With no news of the mode, an order to land might overrule a human. A descent cannot, and nor can its failsafe.
        is_unheard = stopped and state.status_age_s > _UNHEARD_S
        vehicle.invite_failsafe(is_unheard)
        descending_since_s = min(descending_since_s, state.time_s) if is_unheard else math.inf
        if state.time_s - descending_since_s > altitude_m / _DESCENT_MPS + _SPARE_S:
            return False
        if not state.mode_change:
            vehicle.move(climb_mps=-_DESCENT_MPS * is_unheard)
            if stopped and state.armed and state.status_age_s < _JUST_HEARD_S and state.time_s - asked_s > _RETRY_S:
                asked_s = state.time_s
                vehicle.land()
        tick("landing" if stopped else "stopping")
    return False
