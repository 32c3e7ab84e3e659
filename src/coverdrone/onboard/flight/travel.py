"""Travelling: keeping a route that is still good, following it, and trying again when it fails.

A drone that makes no headway has *stalled*. It inspects any glass nearby, or squeezes if it came in this way. Failing
that, the place is forbidden and it seeks another route. When known floor leads nowhere, a *second look* takes a more
daring route, to where the map may be wrong.
"""

from typing import Any

from coverdrone.core.drone import FlightDrone
from coverdrone.core.grid import VISITED, Grid, beside, cell
from coverdrone.core.jit import Records, inlined, per_drone
from coverdrone.core.plane import address_at, centre_of, index_of, length
from coverdrone.core.units import CELL_M
from coverdrone.onboard.flight.inspection import INSPECTION, go_on_inspecting, inspect_near, inspection_params
from coverdrone.onboard.flight.mapping import FORBIDDEN, FREE, TIGHT, TRAIL, flag_around, note_stall
from coverdrone.onboard.flight.mission import (
    EXPLORING,
    NO_WAY_HOME,
    RETURNING,
    SETTLING,
    can_afford,
    enter,
    finish_exploring,
    least_appeal,
)
from coverdrone.onboard.flight.records import one_row
from coverdrone.onboard.flight.routes import Router, advance_search, path_cell, search_for_floor, search_for_place
from coverdrone.onboard.flight.terrain import (
    OVER_FLOOR,
    RETRACING,
    THROUGH_GAPS,
    THROUGH_GAPS_AGAIN,
    THROUGH_WALLS,
    appeal,
    belief_in,
    is_dead_end,
    toll,
)

_ANCHOR_M, _STALL_TICKS = 0.25, 15  # a drone that stays so close to one point for so long has stalled
_STRAYED_M = 0.6  # from its route
_NEXT_CELLS, _AHEAD_CELLS = 2, 9  # the least and the most that it looks along the route
_PASSED_CELLS = 8  # at most, in a tick; any more could skip round the end of a wall
_GAP_CELLS = (3, 7)  # the stretch of a route that lies in a gap at which the drone has stalled
_LOOKED_CELLS = 4  # the radius of what a failed second look rules out

_GLASS_AHEAD_CELLS = 9  # a daring route stops so far short of glass
_GLASS_BESIDE_CELLS = 2  # half of what may lie between two echoes from one pane
_GLASS_NEAR_CELLS = 7  # glass so near may be the cause of a stall

_GAP_LOOKS, _SECOND_LOOKS = 5, 11  # that may fail: through gaps, and in all
_LOOK_APPEAL = 0.5  # only a large place is worth a second look

_PATIENT_STALLS, _MOST_HOME_STALLS = 6, 24  # with no headway: before it doubts the walls, and before it lands
_HEADWAY_CELLS = 20  # nearer to home
_NEARLY_HOME_CELLS = 5  # if it stalls so near, it lands

TRAVEL = one_row(
    phase=EXPLORING,  # that the route is for
    anchor_x_m=0.0,
    anchor_y_m=0.0,
    anchored_ticks=0,
    is_squeezing=False,
    failures=0,  # second looks, or stalls on the way home since it last made headway
    nearest_home_cells=1 << 30,  # the shortest way home from any such stall
    goal_appeal=0.0,
    inspection=INSPECTION,
)


def travel_params(drone: FlightDrone, slowness: float) -> Records:
    return one_row(stall_ticks=round(_STALL_TICKS * slowness), inspection=inspection_params(drone, slowness))


@inlined
def note_place(travel: Any, place: Any) -> None:
    travel.anchored_ticks += 1
    if length(place.x_m - travel.anchor_x_m, place.y_m - travel.anchor_y_m) > _ANCHOR_M:
        travel.anchor_x_m, travel.anchor_y_m = place.x_m, place.y_m
        travel.anchored_ticks, travel.is_squeezing = 0, False


@inlined
def drop_route(travel: Any, route: Any) -> None:
    route.path_cells, route.is_searching = 0, False
    travel.goal_appeal, travel.inspection.ticks_left = 0.0, 0


@inlined
def _distance_m(router: Router, ahead: int, x_m: float, y_m: float) -> float:
    column, row = path_cell(router, ahead)
    return length(centre_of(column) - x_m, centre_of(row) - y_m)


@inlined
def _address_ahead(router: Router, ahead: int) -> int:
    column, row = path_cell(router, ahead)
    return row * router.grid.stride + column


@inlined
def _is_spoiled(router: Router, place: Any) -> bool:
    """Whether a wall has appeared on the next stretch, or the drone has strayed from it."""
    grid, daring = router.grid, router.route.daring
    for ahead in range(_NEXT_CELLS + 1, min(router.route.path_cells, _AHEAD_CELLS)):
        at = _address_ahead(router, ahead)
        if not toll(cell(grid, at), False, daring):
            return True
        if daring >= THROUGH_GAPS and is_dead_end(grid, at, router.terrain, daring):
            return True
    return _distance_m(router, 0, place.x_m, place.y_m) > _STRAYED_M


@inlined
def _came_this_way(router: Router) -> bool:
    """Whether the trail runs through the gap ahead."""
    for ahead in range(*_GAP_CELLS):
        flags = 0
        for side in beside(router.grid, _address_ahead(router, ahead)):
            flags |= cell(router.grid, side)
        if not flags & TRAIL:
            return False
    return True


@inlined
def _stall_on_way_home(travel: Any, route: Any, mission: Any) -> None:
    if route.daring == RETRACING and route.path_cells < travel.nearest_home_cells - _HEADWAY_CELLS:
        travel.nearest_home_cells, travel.failures = route.path_cells, 0
    travel.failures += 1
    if route.path_cells <= _NEARLY_HOME_CELLS:
        enter(mission, SETTLING, 0)
    elif travel.failures > _MOST_HOME_STALLS:
        enter(mission, SETTLING, NO_WAY_HOME)


@inlined
def _give_up_route(travel: Any, router: Router, mission: Any, column: int, row: int) -> None:
    """The way past this cell is shut."""
    is_second_look = router.route.daring >= THROUGH_GAPS
    note_stall(router.grid, column, row, _LOOKED_CELLS if is_second_look else 1)
    if travel.phase == RETURNING:
        _stall_on_way_home(travel, router.route, mission)
    else:
        travel.failures += is_second_look
    drop_route(travel, router.route)


@inlined
def _stall(travel: Any, params: Any, router: Router, mission: Any, place: Any) -> None:
    """The shield sees less room than the map does. A gap that the drone came in by is tried with less margin."""
    grid, travel.anchored_ticks = router.grid, 0
    column, row = index_of(place.x_m, CELL_M), index_of(place.y_m, CELL_M)
    if inspect_near(travel.inspection, params.inspection, grid, place, column, row, _GLASS_NEAR_CELLS, FORBIDDEN):
        return
    travel.is_squeezing = _came_this_way(router) and not travel.is_squeezing
    if not travel.is_squeezing:
        column, row = path_cell(router, _NEXT_CELLS)
        _give_up_route(travel, router, mission, column, row)


@per_drone
def mind_glass(travel: Any, params: Any, router: Router, mission: Any, place: Any) -> bool:
    """On each tick of a route. Returns whether the drone is to hover where the `inspection` says."""
    inspection, is_daring = travel.inspection, router.route.daring >= THROUGH_GAPS
    for ahead in range(_GLASS_AHEAD_CELLS * is_daring):
        column, row = path_cell(router, ahead)
        if not (inspection.ticks_left or cell(router.grid, _address_ahead(router, ahead)) & TRAIL):
            inspect_near(inspection, params.inspection, router.grid, place, column, row, _GLASS_BESIDE_CELLS, 0)
    if not inspection.ticks_left:
        return False
    travel.anchored_ticks = 0
    if go_on_inspecting(inspection, params.inspection, router.grid, place) and is_daring:
        _give_up_route(travel, router, mission, inspection.column, inspection.row)
    elif not inspection.ticks_left:
        drop_route(travel, router.route)
    return True


@inlined
def _goal_appeal(router: Router) -> float:
    """A second look may find a whole room, however little of it shows."""
    at, daring = _address_ahead(router, router.route.path_cells), router.route.daring
    found = appeal(router.grid, at, router.terrain)
    return belief_in(cell(router.grid, at), daring) if found and daring >= THROUGH_GAPS else found


@per_drone
def check_route(travel: Any, params: Any, router: Router, mission: Any, place: Any) -> None:
    """Drop the route if it has stalled, arrived, been spoiled or lost its point."""
    route = router.route
    if not route.path_cells or travel.inspection.ticks_left:
        return
    if travel.phase == EXPLORING:
        travel.goal_appeal = _goal_appeal(router)
    if travel.anchored_ticks > params.stall_ticks:
        _stall(travel, params, router, mission, place)
    elif route.path_cells <= _NEXT_CELLS and _distance_m(router, _NEXT_CELLS, place.x_m, place.y_m) < 2 * CELL_M:
        column, row = path_cell(router, route.path_cells)
        flag_around(router.grid, column, row, router.terrain.goal_cells, VISITED)  # what still looks open is not
        drop_route(travel, route)
    elif _is_spoiled(router, place) or (travel.phase == EXPLORING and not travel.goal_appeal):
        drop_route(travel, route)


@inlined
def _find_way_home(travel: Any, router: Router, mission: Any, place: Any) -> None:
    """Back along known floor. If that keeps failing, drift may have moved a door, so the walls are doubted too."""
    route = router.route
    if not route.is_searching:
        daring = THROUGH_GAPS_AGAIN if travel.failures > _PATIENT_STALLS and travel.failures % 2 else RETRACING
        search_for_place(router, place.x_m, place.y_m, mission.home_x_m, mission.home_y_m, daring)
    while advance_search(router) and not route.path_cells:
        if route.daring == THROUGH_WALLS:
            enter(mission, SETTLING, NO_WAY_HOME)
            return
        daring = THROUGH_GAPS_AGAIN if route.daring == RETRACING else THROUGH_WALLS
        search_for_place(router, place.x_m, place.y_m, mission.home_x_m, mission.home_y_m, daring)


@inlined
def _find_floor(travel: Any, router: Router, mission: Any, limits: Any, place: Any) -> None:
    """A door seen only in passing can look like a wall, so the last resort is a second look."""
    route, wanted = router.route, least_appeal(mission, limits)
    if not route.is_searching:
        search_for_floor(router, place.x_m, place.y_m, wanted, OVER_FLOOR)
    while advance_search(router):
        if route.path_cells and can_afford(mission, limits, route.length_m, _goal_appeal(router)):
            return
        route.path_cells = 0
        if route.daring == THROUGH_WALLS or travel.failures >= _SECOND_LOOKS:
            finish_exploring(mission)
            return
        daring = max(route.daring + 1, THROUGH_GAPS if travel.failures < _GAP_LOOKS else THROUGH_GAPS_AGAIN)
        search_for_floor(router, place.x_m, place.y_m, max(wanted, _LOOK_APPEAL), daring)


@per_drone
def find_route(travel: Any, router: Router, mission: Any, limits: Any, place: Any) -> None:
    """Search, or go on searching, for a route to open floor or home. With none to be had, the mission moves on."""
    if mission.phase == RETURNING:
        _find_way_home(travel, router, mission, place)
    else:
        _find_floor(travel, router, mission, limits, place)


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
    for ahead in range(min(router.route.path_cells, _PASSED_CELLS)):
        distance_m = _distance_m(router, ahead, place.stop_x_m, place.stop_y_m)
        if distance_m < nearest_m:
            passed, nearest_m = ahead, distance_m
    router.route.path_cells -= passed
    for ahead in range(_AHEAD_CELLS, _NEXT_CELLS, -1):
        column, row = path_cell(router, ahead)
        if _is_roomy_line(router.grid, place, centre_of(column), centre_of(row)):
            return centre_of(column), centre_of(row)
    column, row = path_cell(router, _NEXT_CELLS)
    return centre_of(column), centre_of(row)
