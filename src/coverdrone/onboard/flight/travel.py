"""Travelling: keeping a route that is still good, following it, and trying again when it fails."""

from typing import Any

from coverdrone.core.grid import VISITED, Grid, cell, mark
from coverdrone.core.jit import Records, inlined, per_drone
from coverdrone.core.plane import address_at, centre_of, length
from coverdrone.core.units import CELL_M
from coverdrone.onboard.flight.mapping import FORBIDDEN, FREE, TIGHT, TRAIL, Chart, flag_around
from coverdrone.onboard.flight.mission import EXPLORING, NO_WAY_HOME, RETURNING, SETTLING, enter, finish_exploring
from coverdrone.onboard.flight.records import one_row
from coverdrone.onboard.flight.routes import (
    Router,
    advance_search,
    appeal,
    path_cell,
    search_for_floor,
    search_for_place,
    toll,
)

_ANCHOR_M, _STALL_TICKS = 0.25, 20  # a drone that stays so close to one point for so long has stalled
_STRAYED_M = 0.6
_NEXT_CELLS, _AHEAD_CELLS = 2, 12  # the least and the most that it looks along the route
_SECOND_LOOKS, _SECOND_LOOKS_HOME = 5, 16  # that may fail before it gives up

TRAVEL = one_row(
    phase=EXPLORING,  # that the route is for
    anchor_x_m=0.0,
    anchor_y_m=0.0,
    anchored_ticks=0,
    is_squeezing=False,
    stalls=0,  # since the forbidden cells were last cleared
    failed_looks=0,
    goal_appeal=0.0,
)


def travel_params(slowness: float) -> Records:
    return one_row(stall_ticks=round(_STALL_TICKS * slowness), second_looks=_SECOND_LOOKS)


@inlined
def note_place(travel: Any, place: Any) -> None:
    travel.anchored_ticks += 1
    if length(place.x_m - travel.anchor_x_m, place.y_m - travel.anchor_y_m) > _ANCHOR_M:
        travel.anchor_x_m, travel.anchor_y_m = place.x_m, place.y_m
        travel.anchored_ticks, travel.is_squeezing = 0, False


@inlined
def drop_route(travel: Any, route: Any) -> None:
    route.path_cells, route.is_searching = 0, False
    travel.goal_appeal = 0.0


@inlined
def _clear_forbidden(travel: Any, chart: Chart) -> None:
    grid, box = chart.grid, chart.mapping
    for row in range(box.south, box.north + 1 if travel.stalls else box.south):
        for column in range(box.west, box.east + 1):
            if cell(grid, row * grid.stride + column) & FORBIDDEN:
                mark(grid, row * grid.stride + column, 0, FORBIDDEN)
    travel.stalls = 0


@inlined
def _distance_m(router: Router, ahead: int, x_m: float, y_m: float) -> float:
    column, row = path_cell(router, ahead)
    return length(centre_of(column) - x_m, centre_of(row) - y_m)


@inlined
def _flags_ahead(router: Router, ahead: int) -> int:
    column, row = path_cell(router, ahead)
    return cell(router.grid, row * router.grid.stride + column)


@inlined
def _is_spoiled(router: Router, place: Any) -> bool:
    """Whether a wall has appeared on the next stretch, or the drone has strayed from it."""
    for ahead in range(_NEXT_CELLS + 1, min(router.route.path_cells, _AHEAD_CELLS)):
        if not toll(_flags_ahead(router, ahead), False, router.route.ignore_walls):
            return True
    return _distance_m(router, 0, place.x_m, place.y_m) > _STRAYED_M


@inlined
def _stall(travel: Any, router: Router) -> None:
    """The shield sees less room than the map does. A gap that the drone came in by is tried with narrower margins."""
    travel.anchored_ticks = 0
    came_this_way = (_flags_ahead(router, 4) | _flags_ahead(router, 5) | _flags_ahead(router, 6)) & TRAIL != 0
    travel.is_squeezing = came_this_way and not travel.is_squeezing
    if not travel.is_squeezing:
        column, row = path_cell(router, _NEXT_CELLS)
        flag_around(router.grid, column, row, 1, FORBIDDEN)
        travel.failed_looks += router.route.ignore_walls
        travel.stalls += 1
        router.route.ignore_walls = False
        drop_route(travel, router.route)


@per_drone
def check_route(travel: Any, params: Any, router: Router, place: Any) -> None:
    """Drop the route if it has stalled, arrived, been spoiled or lost its point."""
    route = router.route
    if not route.path_cells:
        return
    column, row = path_cell(router, route.path_cells)
    if travel.phase == EXPLORING:
        travel.goal_appeal = appeal(router.grid, row * router.grid.stride + column, router.params)
    if travel.anchored_ticks > params.stall_ticks:
        _stall(travel, router)
    elif route.path_cells <= _NEXT_CELLS and _distance_m(router, _NEXT_CELLS, place.x_m, place.y_m) < 2 * CELL_M:
        flag_around(router.grid, column, row, router.params.goal_cells, VISITED)  # what still looks open is not
        drop_route(travel, route)
    elif _is_spoiled(router, place) or (travel.phase == EXPLORING and not travel.goal_appeal):
        drop_route(travel, route)


@inlined
def _begin_search(router: Router, mission: Any, place: Any, least_appeal: float, ignore_walls: bool) -> None:
    if mission.phase == RETURNING:
        search_for_place(router, place.x_m, place.y_m, mission.home_x_m, mission.home_y_m, ignore_walls)
    else:
        search_for_floor(router, place.x_m, place.y_m, least_appeal, ignore_walls)


@per_drone
def find_route(
    travel: Any, params: Any, router: Router, chart: Chart, mission: Any, place: Any, least_appeal: float
) -> None:
    """Search, or go on searching, for a route to open floor or home. With none to be had, the mission moves on.

    A door seen only in passing can look like a wall, so the last resort is to go and look again.
    """
    route, is_homing = router.route, mission.phase == RETURNING
    if not route.is_searching:
        _begin_search(router, mission, place, least_appeal, False)
    while advance_search(router) and not route.path_cells:
        may_look = travel.failed_looks < (_SECOND_LOOKS_HOME if is_homing else params.second_looks)
        if may_look and travel.stalls and (is_homing or route.ignore_walls or not travel.failed_looks % 2):
            travel.failed_looks += route.ignore_walls or is_homing
            _clear_forbidden(travel, chart)
            _begin_search(router, mission, place, least_appeal, True)
        elif may_look and not route.ignore_walls:
            _begin_search(router, mission, place, least_appeal, True)
        elif is_homing:
            enter(mission, SETTLING, NO_WAY_HOME)
            return
        else:
            finish_exploring(mission)
            return


@inlined
def _is_roomy_line(grid: Grid, place: Any, x_m: float, y_m: float) -> bool:
    east_m, north_m = x_m - place.stop_x_m, y_m - place.stop_y_m
    steps = int(length(east_m, north_m) / CELL_M) + 1
    for step in range(1, steps + 1):
        at = address_at(grid, place.stop_x_m + step / steps * east_m, place.stop_y_m + step / steps * north_m)
        if cell(grid, at) & (FREE | TIGHT | FORBIDDEN) != FREE:
            return False
    return True


@per_drone
def waypoint(router: Router, place: Any) -> tuple[float, float]:
    """Pure pursuit: drop the cells that have been passed, and aim as far along the rest as a straight line has room."""
    passed, nearest_m = 0, 1e9
    for ahead in range(min(router.route.path_cells, 8)):
        distance_m = _distance_m(router, ahead, place.stop_x_m, place.stop_y_m)
        if distance_m < nearest_m:
            passed, nearest_m = ahead, distance_m
    router.route.path_cells -= passed
    for ahead in range(_AHEAD_CELLS, _NEXT_CELLS, -2):
        column, row = path_cell(router, ahead)
        if _is_roomy_line(router.grid, place, centre_of(column), centre_of(row)):
            return centre_of(column), centre_of(row)
    column, row = path_cell(router, _NEXT_CELLS)
    return centre_of(column), centre_of(row)
