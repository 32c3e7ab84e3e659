"""The map of the whole flight, in 10 cm cells, in the frame of the pose estimate. It guides the planning.

Near the drone it is redrawn from the evidence window, which mends what drift has put out of place, and gives back the
floor that a person stood on.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.bits import matches, pop_lowest
from coverdrone.core.drone import FlightDrone
from coverdrone.core.grid import BLOCKED, VISITED, Grid, cell, mark, slot
from coverdrone.core.jit import Records, inlined, per_drone
from coverdrone.core.plane import address_at, centre_of, index_of
from coverdrone.core.units import CELL_M
from coverdrone.onboard.flight.evidence import FINE_M, IS_CLEAR, IS_SEEN_CLOSELY, IS_SOLID, Window, evidence_at
from coverdrone.onboard.flight.motion import to_local
from coverdrone.onboard.flight.records import one_row
from coverdrone.onboard.flight.sight import far_sight_m
from coverdrone.onboard.flight.wedges import Aim
from coverdrone.onboard.keeper import BOX, RIM_CELLS, widen

# BLOCKED is too near an obstacle for the body's centre, and VISITED has been under the footprint.
SEEN_CLOSELY = 1  # so only another close look may change it
FORBIDDEN = 2  # the drone stalled on its way here
TRAIL = 4  # the body's centre has been here
TIGHT = 8  # the body fits, with little to spare
WALL = 16
FREE = 32
FENCED = 256
FENCE_DRAWN = 512
GLASS = 1024
PIERCED = 2048  # a ray has passed through
STRUCK = 4096  # a ray has ended here
STALL_SHIFT, _MOST_STALLS = 13, 7  # the top bits count the stalls on the way here
BARRIER = FENCED | GLASS  # whatever the evidence says of the cell
OBSTACLE = WALL | BARRIER

_BLOCKED_M, _TIGHT_M = 0.075, 0.2  # from the body's edge to the middle of an obstacle's cell
_TOO_NEAR = 256  # `crowding` counts the obstacles that are too near in its high byte, and the rest in its low one
_UNCOVERED_RIM_M = 0.5  # a pilot that counted on covering all that it can see would find no edge to follow
_THICK_WALL_M = 0.3  # as cones draw one
_CONE_STRIKE_M = 0.8  # any further, and a cone's echo may be from well off its axis
_GENEROUS_M = 0.035  # noting a little more than the footprint leaves no slivers to come back for
_WALL_EXTRA_M = 0.03  # and more again beside a wall, where the last strip is not worth flying close for
# A cone whose close look is longer than usual draws walls thick, over the floor at their feet. The footprint
# is taken to be smaller by a share of that length, and twice so beside a wall, to bring the drone nearer.
_THIN_WALLS_WITHIN_M, _THICKENING = 0.6, 0.2
_TALLIES = (IS_SOLID + (IS_CLEAR << 4) + (IS_SEEN_CLOSELY << 8)).astype(np.uint16)

MAPPING = one_row(**dict.fromkeys(BOX, 0), free_cells=0, covered_cells=0)


class Chart(NamedTuple):
    """One drone's map."""

    grid: Grid
    crowding: NDArray[np.uint16]  # laid out as the grid
    mapping: Any
    params: Any


def planned_footprint_m(drone: FlightDrone, sight_m: float) -> float:
    return max(min(drone.footprint_m, sight_m - _UNCOVERED_RIM_M), drone.radius_m + CELL_M)


def mapping_params(drone: FlightDrone, sensors: Records, forget_visits: bool) -> Records:
    sight_m, is_cone = far_sight_m(sensors), sensors["cone_deg"] > 0
    reach_cells, footprint_m = math.ceil(sight_m / CELL_M) + 1, planned_footprint_m(drone, sight_m) + _GENEROUS_M
    thickening_m = _THICKENING * max(sensors["close_m"][is_cone].max(initial=0) - _THIN_WALLS_WITHIN_M, 0)
    return one_row(
        stride=0,
        reach_cells=reach_cells,
        ray_m=(reach_cells + RIM_CELLS) * CELL_M - _THICK_WALL_M - drone.radius_m / 2,  # stays within the map's rim
        has_only_cones=bool(is_cone.all()),
        blocked_cells=(drone.radius_m + _BLOCKED_M) / CELL_M,
        tight_cells=(drone.radius_m + _TIGHT_M) / CELL_M,
        footprint_m=float(max(footprint_m - thickening_m, drone.radius_m + CELL_M)),
        wall_footprint_m=float(max(footprint_m + _WALL_EXTRA_M - 2 * thickening_m, drone.radius_m + CELL_M)),
        visited_flag=VISITED * (not forget_visits),
    )


@inlined
def is_open(flags: int) -> bool:
    """Floor that is still to be covered."""
    return flags & (FREE | VISITED | BARRIER) == FREE


@inlined
def open_in_run(grid: Grid, at: int, count: int) -> int:
    """`is_open`, as bits."""
    return matches(grid, at, count, FREE | VISITED | BARRIER, FREE)


@inlined
def is_passable(flags: int) -> bool:
    return flags & (FREE | BLOCKED | FORBIDDEN) == FREE


@per_drone
def set_flags(chart: Chart, at: int, on: int, off: int) -> None:
    """Change what a cell is. If an obstacle has come or gone, the cells round it are told."""
    grid, params, before = chart.grid, chart.params, cell(chart.grid, at)
    mark(grid, at, on, off)
    after = cell(grid, at)
    chart.mapping.free_cells += (after & (FREE | BARRIER) == FREE) - (before & (FREE | BARRIER) == FREE)
    change = (after & OBSTACLE != 0) - (before & OBSTACLE != 0)
    reach = int(params.tight_cells) if change else -1
    tight_squared, blocked_squared = int(params.tight_cells**2), int(params.blocked_cells**2)
    for up in range(-reach, reach + 1):
        for across in range(-reach, reach + 1):
            if up**2 + across**2 <= tight_squared:
                near = slot(grid, at + up * grid.stride + across)
                count = chart.crowding[near] + change * (_TOO_NEAR if up**2 + across**2 <= blocked_squared else 1)
                chart.crowding[near] = count
                others = grid.cells[near] & ~(BLOCKED | TIGHT)
                grid.cells[near] = others | BLOCKED * (count >= _TOO_NEAR) | TIGHT * (count > 0)


@inlined
def flag_around(grid: Grid, column: int, row: int, radius: int, flag: int) -> None:
    for up in range(-radius, radius + 1):
        for across in range(-radius, radius + 1):
            mark(grid, (row + up) * grid.stride + column + across, flag, 0)


@inlined
def walls_too_near(grid: Grid, crowding: NDArray[np.uint16], at: int) -> int:
    return int(crowding[slot(grid, at)]) // _TOO_NEAR


@inlined
def stalls_at(flags: int) -> int:
    return flags >> STALL_SHIFT


@per_drone
def note_stall(grid: Grid, column: int, row: int, radius: int) -> None:
    """Forbid the cells next to this one, and those within the radius that are no plain floor."""
    for up in range(-radius, radius + 1):
        for across in range(-radius, radius + 1):
            at = (row + up) * grid.stride + column + across
            flags = cell(grid, at)
            if max(abs(up), abs(across)) <= 1 or not (is_passable(flags) or flags & TRAIL):
                stalls = min(stalls_at(flags) + 1, _MOST_STALLS)
                mark(grid, at, 0, _MOST_STALLS << STALL_SHIFT)
                mark(grid, at, FORBIDDEN | stalls << STALL_SHIFT, 0)


@per_drone
def redraw(chart: Chart, window: Window, motion: Any, place: Any) -> None:
    """Copy what the evidence window is sure of. Each cell is judged by the evidence under its four quarters."""
    grid, reach = chart.grid, chart.params.reach_cells
    middle_column, middle_row = index_of(place.x_m, CELL_M), index_of(place.y_m, CELL_M)
    widen(chart.mapping, middle_column - reach, middle_row - reach)
    widen(chart.mapping, middle_column + reach, middle_row + reach)
    # Fixed-point numbers of fine cells, in the local frame.
    one = 1 << 20
    east_x, east_y = int(place.cos * one), int(-place.sin * one)
    for row in range(middle_row - reach, middle_row + reach + 1):
        half = int(math.sqrt(reach**2 - (row - middle_row) ** 2))
        x_m, y_m = to_local(
            place, (middle_column - half) * CELL_M + FINE_M / 2 - place.x_m, row * CELL_M + FINE_M / 2 - place.y_m
        )
        x, y = int((motion.x_m + x_m) * (one / FINE_M)), int((motion.y_m + y_m) * (one / FINE_M))
        for at in range(row * grid.stride + middle_column - half, row * grid.stride + middle_column + half + 1):
            tally = 0
            for quarter in range(4):
                east, north = quarter & 1, quarter >> 1
                found = evidence_at(
                    window, (x + east * east_x - north * east_y) >> 20, (y + east * east_y + north * east_x) >> 20
                )
                tally += int(np.int64(_TALLIES[np.uint8(found)]))
            solid, clear, close = tally & 0xF, tally >> 4 & 0xF, tally >> 8
            x, y = x + 2 * east_x, y + 2 * east_y
            now, flags = (WALL if solid >= 2 else FREE if clear >= 3 else 0), cell(grid, at)
            is_kept = flags & (WALL | SEEN_CLOSELY) == WALL | SEEN_CLOSELY and close < 3
            if now and not is_kept:
                now |= SEEN_CLOSELY * (close >= 2)
                if flags & (WALL | FREE | SEEN_CLOSELY) != now:
                    set_flags(chart, at, now, (WALL | FREE | SEEN_CLOSELY) ^ now)


@per_drone
def note_ray(grid: Grid, params: Any, sensor: Any, ray: Aim, range_m: float) -> None:
    """Flag the cells that a ray has passed, and the one that it struck. With no rays, a cone's axis must do."""
    if sensor.cone_deg and not params.has_only_cones:
        return
    most_m = min(params.ray_m, sensor.dark_reach_m if sensor.cone_deg else sensor.reach_m)
    for step in range(int(min(range_m - _THICK_WALL_M, most_m) / CELL_M)):
        mark(grid, address_at(grid, ray.x_m + step * CELL_M * ray.x, ray.y_m + step * CELL_M * ray.y), PIERCED, 0)
    if range_m < (_CONE_STRIKE_M if sensor.cone_deg else most_m):
        inside_m = range_m + CELL_M / 2
        mark(grid, address_at(grid, ray.x_m + inside_m * ray.x, ray.y_m + inside_m * ray.y), STRUCK, 0)


@per_drone
def note_footprint(chart: Chart, place: Any) -> int:
    """Flag the cells under the footprint that no known wall hides. Returns how many of them were open."""
    grid, x_m, y_m = chart.grid, place.x_m, place.y_m
    footprint_m = max(chart.params.footprint_m, chart.params.wall_footprint_m)
    new_cells = 0
    west, east = index_of(x_m - footprint_m, CELL_M), index_of(x_m + footprint_m, CELL_M)
    for row in range(index_of(y_m - footprint_m, CELL_M), index_of(y_m + footprint_m, CELL_M) + 1):
        open_cells = open_in_run(grid, row * grid.stride + west, east - west + 1)
        while open_cells:
            across, open_cells = pop_lowest(open_cells)
            at = row * grid.stride + west + across
            east_m, north_m = centre_of(west + across) - x_m, centre_of(row) - y_m
            reach_m = chart.params.wall_footprint_m if cell(grid, at) & BLOCKED else chart.params.footprint_m
            if east_m**2 + north_m**2 <= reach_m**2:
                between, steps = 0, int(footprint_m / CELL_M)
                for step in range(steps // 3 + 1, steps):
                    between |= cell(grid, address_at(grid, x_m + step / steps * east_m, y_m + step / steps * north_m))
                if not between & WALL:
                    mark(grid, at, chart.params.visited_flag, 0)
                    new_cells += 1
    mark(grid, address_at(grid, x_m, y_m), TRAIL, FORBIDDEN)
    chart.mapping.covered_cells += new_cells
    return new_cells
