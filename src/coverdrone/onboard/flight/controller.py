"""From a reading to a setpoint.

Options 0 to 23 hold a course, counted in steps of 15° to the left of the present one. The body spins all
the while: that sweeps the cones over the gaps between them, and has each sensor check the others.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.drone import TICK_S
from coverdrone.core.grid import VISITED
from coverdrone.core.jit import inlined, per_drone
from coverdrone.core.plane import clipped, index_of, length, rotated
from coverdrone.core.reading import (
    FORWARD_MPS,
    HEADING_DEG,
    LAND,
    LEFT_MPS,
    SERVO_TARGET_DEG,
    TIME_S,
    X_M,
    Y_M,
    YAW_RATE_DPS,
)
from coverdrone.core.units import CELL_M
from coverdrone.onboard.flight.evidence import Window, clear_under, follow
from coverdrone.onboard.flight.features import course_direction, observe
from coverdrone.onboard.flight.health import servo_target_deg, take_ranges
from coverdrone.onboard.flight.memory import note_footprint, redraw
from coverdrone.onboard.flight.mission import enter, keep_travelling, supervise
from coverdrone.onboard.flight.route import waypoint
from coverdrone.onboard.flight.settings import COURSES
from coverdrone.onboard.flight.shield import is_close, shielded
from coverdrone.onboard.flight.state import EXPLORING, LANDING, RETURNING, SETTLING, FlightState, map_of
from coverdrone.onboard.keeper import wipe

TRAVEL = COURSES
GO_TO = COURSES + 1
"""For one tick, head for the point in the drone's `target`."""
SHIELDED_SETPOINT, RAW_SETPOINT = GO_TO + 1, GO_TO + 2
"""For one tick, fly the setpoint that a user's pilot has written: behind the shield, or just as it is."""
_ANCHOR_M = 0.25  # a drone that stays this close to one point has stalled
_GENEROUS_M = 0.02  # noting a little more than the footprint leaves no slivers to come back for
_PROGRESS_CELLS = 2


@per_drone
def restart(state: FlightState, i: int) -> None:
    """Forget the last flight."""
    drone, grid = state.drones[i], map_of(state, i)
    wipe(grid.cells, grid, drone)
    wipe(state.crowding[i], grid, drone)
    wipe(state.costs[i], grid, drone)
    for place in range(state.evidence.shape[1]):
        state.evidence[i, place] = 0
    for number in range(state.health.shape[1]):
        health = state.health[i, number]
        health.overruled = 0.0
        health.doubt, health.last_m, health.repeats, health.silent_ticks, health.trusted = 0.0, math.inf, 0, 0, True
    drone.ticks = drone.idle_ticks = drone.phase_ticks = drone.option_ticks = drone.course = 0
    drone.held_ticks = drone.path_cells = drone.cost_top = drone.anchor_tick = drone.stalls = drone.dares = (
        drone.daring
    ) = 0
    drone.x_mps = drone.y_mps = drone.yaw_rate_dps = drone.sent_x_mps = drone.sent_y_mps = 0.0
    drone.ring_doubt = drone.recent_pace = drone.battery_check_s = 0.0
    drone.both_heard, drone.hushed_ticks = False, 0
    drone.acting_x_mps = drone.acting_y_mps = 0.0
    drone.ending, drone.time_left_s = 0, math.inf
    drone.phase, drone.lag_gain = EXPLORING, state.params[0].lag_gain


@inlined
def _learn_lag(drone: Any, params: Any, x_mps: float, y_mps: float) -> None:
    """A body that answers more slowly than its description says needs more room to stop."""
    gap_x_mps, gap_y_mps = drone.acting_x_mps - drone.x_mps, drone.acting_y_mps - drone.y_mps
    gap_mps = length(gap_x_mps, gap_y_mps)
    if gap_mps > 0.4 * params.speed_mps:
        gain = ((x_mps - drone.x_mps) * gap_x_mps + (y_mps - drone.y_mps) * gap_y_mps) / gap_mps**2
        drone.lag_gain = min(
            max(drone.lag_gain + (gain - drone.lag_gain) / 12, params.lag_gain / 3), 1.2 * params.lag_gain
        )


@inlined
def _take_pose(drone: Any, params: Any, x_m: float, y_m: float, heading_deg: float) -> None:
    if drone.ticks:
        x_mps, y_mps = clipped((x_m - drone.x_m) / TICK_S, (y_m - drone.y_m) / TICK_S, 2 * params.speed_mps)
        _learn_lag(drone, params, x_mps, y_mps)
        drone.x_mps, drone.y_mps, drone.acting_x_mps, drone.acting_y_mps = (
            x_mps,
            y_mps,
            drone.sent_x_mps,
            drone.sent_y_mps,
        )
        drone.yaw_rate_dps = ((heading_deg - drone.heading_deg + 180) % 360 - 180) / TICK_S
    else:
        drone.home_x_m, drone.home_y_m, drone.anchor_x_m, drone.anchor_y_m = x_m, y_m, x_m, y_m
        drone.west = drone.east = index_of(x_m, CELL_M)
        drone.south = drone.north = index_of(y_m, CELL_M)
    drone.x_m, drone.y_m, drone.heading_deg = x_m, y_m, heading_deg
    coast_s = TICK_S * (1 / min(drone.lag_gain, params.lag_gain) - 1)
    drone.stop_x_m = x_m + drone.x_mps * coast_s + drone.sent_x_mps * TICK_S
    drone.stop_y_m = y_m + drone.y_mps * coast_s + drone.sent_y_mps * TICK_S
    if length(x_m - drone.anchor_x_m, y_m - drone.anchor_y_m) > _ANCHOR_M:
        drone.anchor_x_m, drone.anchor_y_m, drone.anchor_tick = x_m, y_m, drone.ticks


@per_drone
def perceive(state: FlightState, i: int) -> bool:
    """Take in a reading. Returns whether a decision is due, and if so prepares its observation."""
    drone, params, reading = state.drones[i], state.params[0], state.readings[i]
    if not drone.ticks:
        drone.take_off_s = reading[TIME_S]
    drone.airborne_s = reading[TIME_S] - drone.take_off_s
    _take_pose(drone, params, reading[X_M], reading[Y_M], reading[HEADING_DEG])
    window, due = Window(state.evidence[i], params.window_side), drone.option_ticks == 0
    follow(window, drone)
    take_ranges(state, i)
    clear_under(window, drone, params.radius_m)
    if due:
        redraw(state, i)
    new_cells = note_footprint(
        map_of(state, i), drone, params.footprint_m + _GENEROUS_M, VISITED * (not params.forget_visits)
    )
    drone.ticks += 1
    drone.idle_ticks = 0 if new_cells >= _PROGRESS_CELLS else drone.idle_ticks + 1
    drone.recent_pace += (new_cells - drone.recent_pace) / 20
    supervise(state, i)
    if due:
        observe(state, i)
    return bool(due)


@inlined
def _is_finite(setpoint: NDArray[np.float64]) -> bool:
    total = 0.0
    for part in setpoint:
        total += part
    return math.isfinite(total)


@inlined
def _take_course(drone: Any, east: float, north: float) -> None:
    drone.course = int(math.atan2(north, east) * (COURSES / (2 * math.pi)) + COURSES + 0.5) % COURSES


@inlined
def _begin_option(state: FlightState, i: int, option: int) -> None:
    drone, params = state.drones[i], state.params[0]
    if option == SHIELDED_SETPOINT and (state.setpoints[i, LAND] or not _is_finite(state.setpoints[i])):
        drone.ending = drone.ending or 5
        enter(state, i, SETTLING)
    if option == RAW_SETPOINT:
        drone.phase = LANDING if state.setpoints[i, LAND] else EXPLORING
    elif drone.phase != EXPLORING or (option < COURSES and drone.idle_ticks >= params.patience_ticks):
        option = TRAVEL
    drone.option, drone.option_ticks = option, 1 if option >= GO_TO else params.decision_ticks
    if option == TRAVEL:
        keep_travelling(state, i)
    else:
        drone.path_cells = 0
        if option < COURSES:
            drone.course, drone.anchor_tick = (drone.course + option) % COURSES, drone.ticks


@inlined
def _wish(state: FlightState, i: int) -> tuple[float, float]:
    """The velocity that the option under way asks for."""
    drone, speed_mps = state.drones[i], state.params[0].speed_mps
    if drone.held_ticks:
        drone.anchor_tick = drone.ticks
    if drone.held_ticks or drone.phase > RETURNING or (drone.option == TRAVEL and not drone.path_cells):
        return 0.0, 0.0
    if drone.option < COURSES:
        east, north = course_direction(drone.course)
        return east * speed_mps, north * speed_mps
    x_m, y_m = waypoint(state, i) if drone.option == TRAVEL else (drone.target_x_m, drone.target_y_m)
    east_m, north_m = x_m - drone.stop_x_m, y_m - drone.stop_y_m
    _take_course(drone, east_m, north_m)
    return clipped(east_m / (2 * TICK_S), north_m / (2 * TICK_S), speed_mps)


@inlined
def _own_wish(state: FlightState, i: int, heading_deg: float) -> tuple[float, float]:
    drone, setpoint = state.drones[i], state.setpoints[i]
    if drone.held_ticks or not (_is_finite(setpoint) and (setpoint[FORWARD_MPS] or setpoint[LEFT_MPS])):
        return 0.0, 0.0
    forward_mps, left_mps = clipped(setpoint[FORWARD_MPS], setpoint[LEFT_MPS], state.params[0].speed_mps)
    east_mps, north_mps = rotated(forward_mps, left_mps, heading_deg)
    _take_course(drone, east_mps, north_mps)
    return east_mps, north_mps


@per_drone
def command(state: FlightState, i: int, option: int) -> None:
    """Write this tick's setpoint. `option` is taken up only if the last one is done."""
    drone, params, setpoint = state.drones[i], state.params[0], state.setpoints[i]
    if not drone.option_ticks:
        _begin_option(state, i, option)
    drone.option_ticks -= 1
    flying, is_own = drone.phase != LANDING, drone.option >= SHIELDED_SETPOINT
    yaw_rate_dps = params.yaw_rate_dps
    if is_own:
        yaw_rate_dps = min(max(setpoint[YAW_RATE_DPS], -yaw_rate_dps), yaw_rate_dps)
    # The setpoint acts a tick late, by when the body has turned.
    turn_deg = (drone.yaw_rate_dps + params.lag_gain * (yaw_rate_dps - drone.yaw_rate_dps)) * TICK_S
    heading_deg = drone.heading_deg + turn_deg
    x_mps, y_mps = _own_wish(state, i, heading_deg) if is_own else _wish(state, i)
    if drone.option == RAW_SETPOINT:
        drone.shielded = False
        return
    drone.sent_x_mps, drone.sent_y_mps = shielded(state, i, x_mps, y_mps) if flying else (0.0, 0.0)
    setpoint[FORWARD_MPS], setpoint[LEFT_MPS] = rotated(drone.sent_x_mps, drone.sent_y_mps, -heading_deg)
    # Close to anything, the shield needs the spin: it keeps the evidence fresh, and looks into the cones' gaps.
    if not is_own or drone.shielded or drone.held_ticks or is_close(state, i):
        yaw_rate_dps, setpoint[SERVO_TARGET_DEG] = params.yaw_rate_dps, servo_target_deg(state, i)
    setpoint[YAW_RATE_DPS], setpoint[LAND] = yaw_rate_dps * flying, not flying
    setpoint[SERVO_TARGET_DEG] = min(max(setpoint[SERVO_TARGET_DEG], 0.0), 180.0)
