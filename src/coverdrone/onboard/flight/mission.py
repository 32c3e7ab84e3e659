"""What overrules a pilot: stalls, a finished floor, the battery and failing sensors."""

from coverdrone.core.grid import VISITED, cell, mark
from coverdrone.core.jit import inlined, per_drone
from coverdrone.core.plane import centre_of, length
from coverdrone.core.units import CELL_M
from coverdrone.onboard.flight.health import is_blind
from coverdrone.onboard.flight.memory import FORBIDDEN
from coverdrone.onboard.flight.route import appeal, is_path_spoiled, path_cell, plan_route
from coverdrone.onboard.flight.state import EXPLORING, LANDING, RETURNING, SETTLING, FlightState, map_of

_SETTLING_TICKS = 8  # to move clear of whatever is close, since a landing drone drifts blind
_HOME_M = 0.3
_STALL_TICKS = 20
_DARES = 2
_BATTERY_CHECK_S, _RESERVE_S, _LAST_GASP_S, _DETOUR = 3.0, 12.0, 4.0, 1.7


@inlined
def enter(state: FlightState, i: int, phase: int) -> None:
    drone = state.drones[i]
    if phase > drone.phase:
        drone.phase, drone.phase_ticks, drone.path_cells, drone.dares, drone.anchor_tick = phase, 0, 0, 0, drone.ticks


@inlined
def supervise(state: FlightState, i: int) -> None:
    """The checks of every tick."""
    drone, params = state.drones[i], state.params[0]
    drone.phase_ticks += 1
    left_s = params.endurance_s - drone.airborne_s if params.endurance_s else 1e9
    left_s = min(left_s, drone.time_left_s)
    at_home = length(drone.x_m - drone.home_x_m, drone.y_m - drone.home_y_m) < _HOME_M
    if is_blind(state, i) or left_s < _LAST_GASP_S:
        drone.ending = drone.ending if drone.phase > RETURNING else 3 if left_s >= _LAST_GASP_S else 2
        enter(state, i, SETTLING)
    if drone.phase == RETURNING and at_home:
        enter(state, i, SETTLING)
    if drone.phase == SETTLING and drone.phase_ticks >= _SETTLING_TICKS:
        enter(state, i, LANDING)
    if drone.phase == EXPLORING and params.endurance_s and drone.airborne_s >= drone.battery_check_s:
        found = plan_route(state, i, True)
        spare_s = left_s - _RESERVE_S - _DETOUR * drone.path_cells * CELL_M / params.speed_mps
        # Flying straight away from home uses up the spare time 1 + detour times as fast as the clock.
        drone.battery_check_s = drone.airborne_s + (max(spare_s / (1 + _DETOUR), 1.0) if found else _BATTERY_CHECK_S)
        drone.path_cells = 0
        if spare_s < 0:
            drone.ending = 2
            enter(state, i, RETURNING)


@inlined
def _flag_around(state: FlightState, i: int, column: int, row: int, radius: int, flag: int) -> None:
    grid = map_of(state, i)
    for up in range(-radius, radius + 1):
        for across in range(-radius, radius + 1):
            mark(grid, (row + up) * grid.stride + column + across, flag, 0)


@inlined
def _pardon(state: FlightState, i: int) -> None:
    drone, grid = state.drones[i], map_of(state, i)
    drone.stalls = 0
    for row in range(drone.south, drone.north + 1):
        for column in range(drone.west, drone.east + 1):
            if cell(grid, row * grid.stride + column) & FORBIDDEN:
                mark(grid, row * grid.stride + column, 0, FORBIDDEN)


@per_drone
def keep_travelling(state: FlightState, i: int) -> None:
    """Have a route that is still good. With no open floor left, that is the way home."""
    drone, params, grid = state.drones[i], state.params[0], map_of(state, i)
    if drone.path_cells:
        column, row = path_cell(state, i, drone.path_cells)
        if drone.ticks - drone.anchor_tick > _STALL_TICKS * params.slowness:
            # Stalled: the shield sees less room than the map does.
            blocked_column, blocked_row = path_cell(state, i, 2)
            _flag_around(state, i, blocked_column, blocked_row, 1, FORBIDDEN)
            drone.dares, drone.daring = drone.dares + drone.daring, False
            drone.stalls, drone.anchor_tick, drone.path_cells = drone.stalls + 1, drone.ticks, 0
        elif drone.path_cells <= 2 and length(centre_of(column) - drone.x_m, centre_of(row) - drone.y_m) < 2 * CELL_M:
            # Whatever still looks open here cannot be covered.
            _flag_around(state, i, column, row, params.goal_cells, VISITED)
            drone.path_cells = 0
        elif is_path_spoiled(state, i) or (
            drone.phase == EXPLORING and not appeal(grid, row * grid.stride + column, params.goal_cells)
        ):
            drone.path_cells = 0
    # The first turn of the body is needed to see anywhere to go.
    if drone.path_cells or drone.phase > RETURNING or drone.airborne_s < params.first_look_s:
        return
    home = drone.phase == RETURNING
    was_daring, drone.daring = drone.daring, False
    if plan_route(state, i, home):
        return
    # A door seen only in passing can look like a wall, so a last resort is to go and look again.
    if drone.dares < _DARES * (1 + home):
        if not was_daring and drone.dares % 2 == 0:
            _pardon(state, i)
        drone.daring = True
        if plan_route(state, i, home):
            return
        if drone.stalls:
            drone.dares += 1
            _pardon(state, i)
            return
    drone.ending = 4 if home else 1
    enter(state, i, drone.phase + 1)
