"""The map of the whole flight, in 10 cm cells. It guides the planning, and safety does not depend on it.

Near the drone it is rewritten from the evidence window, which mends what drift has put out of place.
"""

from typing import Any

from coverdrone.core.grid import BLOCKED, VISITED, Grid, cell, mark, slot
from coverdrone.core.jit import inlined, per_drone
from coverdrone.core.plane import address_at, centre_of, index_of
from coverdrone.core.units import CELL_M
from coverdrone.onboard.flight.evidence import CLEAR_AT, SOLID_AT, Window, votes_at
from coverdrone.onboard.flight.state import FlightState, map_of
from coverdrone.onboard.keeper import widen

# BLOCKED is too near a wall for the body's centre, and VISITED has been under the footprint.
FREE = 32
WALL = 16
TIGHT = 8  # the body fits, with little to spare
TRAIL = 4  # the body's centre has been here
FORBIDDEN = 2  # the drone stalled on its way here

_BLOCKED_M, _TIGHT_M = 0.09, 0.17  # from the body's edge to the middle of a wall cell
_TOO_NEAR = 256  # `crowding` counts the walls that are too near in its high byte, and the rest in its low one


@inlined
def is_open(flags: int) -> bool:
    return flags & (FREE | VISITED) == FREE


@inlined
def is_passable(flags: int) -> bool:
    return flags & (FREE | BLOCKED | FORBIDDEN) == FREE


@inlined
def _crowd(state: FlightState, i: int, at: int, walls: int) -> None:
    """Tell the cells round `at` that a wall has come or gone."""
    grid, crowding, params = map_of(state, i), state.crowding[i], state.params[0]
    blocked_cells, tight_cells = (params.radius_m + _BLOCKED_M) / CELL_M, (params.radius_m + _TIGHT_M) / CELL_M
    for up in range(-int(tight_cells), int(tight_cells) + 1):
        for across in range(-int(tight_cells), int(tight_cells) + 1):
            if up**2 + across**2 <= tight_cells**2:
                near = at + up * grid.stride + across
                count = crowding[slot(grid, near)] + walls * (_TOO_NEAR if up**2 + across**2 <= blocked_cells**2 else 1)
                crowding[slot(grid, near)] = count
                mark(grid, near, 0, BLOCKED | TIGHT)
                mark(grid, near, BLOCKED * (count >= _TOO_NEAR) | TIGHT * (count > 0), 0)


@per_drone
def redraw(state: FlightState, i: int) -> None:
    """Copy what the evidence window is sure of."""
    drone, params, grid = state.drones[i], state.params[0], map_of(state, i)
    window, reach = Window(state.evidence[i], params.window_side), params.window_side // 4 - 2
    middle_column, middle_row = drone.window_column >> 1, drone.window_row >> 1
    widen(drone, middle_column - reach, middle_row - reach)
    widen(drone, middle_column + reach, middle_row + reach)
    for row in range(middle_row - reach, middle_row + reach + 1):
        for column in range(middle_column - reach, middle_column + reach + 1):
            solid = clear = 0
            for quarter in range(4):
                votes = votes_at(window, 2 * column + (quarter & 1), 2 * row + (quarter >> 1))
                solid, clear = solid + (votes >= SOLID_AT), clear + (votes <= CLEAR_AT)
            at, now = row * grid.stride + column, WALL if solid >= 2 else FREE if clear >= 3 else 0
            if now and not cell(grid, at) & now:
                if (cell(grid, at) | now) & WALL:
                    _crowd(state, i, at, 1 if now == WALL else -1)
                mark(grid, at, now, (FREE | WALL) ^ now)


@inlined
def note_footprint(grid: Grid, drone: Any, footprint_m: float, flag: int) -> int:
    """Flag the cells under the footprint that no known wall hides. Returns how many of them were open."""
    new_cells = 0
    for row in range(index_of(drone.y_m - footprint_m, CELL_M), index_of(drone.y_m + footprint_m, CELL_M) + 1):
        for column in range(index_of(drone.x_m - footprint_m, CELL_M), index_of(drone.x_m + footprint_m, CELL_M) + 1):
            at, east_m, north_m = row * grid.stride + column, centre_of(column) - drone.x_m, centre_of(row) - drone.y_m
            if is_open(cell(grid, at)) and east_m**2 + north_m**2 <= footprint_m**2:
                between = cell(grid, address_at(grid, drone.x_m + 0.6 * east_m, drone.y_m + 0.6 * north_m))
                between |= cell(grid, address_at(grid, drone.x_m + 0.8 * east_m, drone.y_m + 0.8 * north_m))
                if not between & WALL:
                    mark(grid, at, flag, 0)
                    new_cells += 1
    mark(grid, address_at(grid, drone.x_m, drone.y_m), TRAIL, 0)
    return new_cells
