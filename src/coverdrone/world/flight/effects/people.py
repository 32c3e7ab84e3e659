"""People: discs that walk straight on, pause now and then, and turn away from walls and drones."""

import math
from typing import Any

from coverdrone.core.drone import TICK_S
from coverdrone.core.grid import cell
from coverdrone.core.jit import inlined
from coverdrone.core.plane import address_at, centre_of, length, rotated
from coverdrone.core.random import uniform
from coverdrone.core.units import CELL_M, ROUNDING
from coverdrone.world.flight.effects.moments import TAKE_OFF, TICK
from coverdrone.world.flight.floor import ROOMY, START, gap_m
from coverdrone.world.flight.records import FlightWorld, floor_of, is_flying, team_of
from coverdrone.world.floors import draw_cell

_START_APART_M = 2.0  # from every drone
_PAUSE_CHANCE = 0.01  # on each tick, of stopping or of setting off again
_WALL_BERTH_M = 0.3  # from a person's centre to a blocked cell
_DRONE_BERTH_M = 1.0  # between centres; nobody steps nearer to a drone than this
_MOST_DRAWS = 1000  # of a start; on a floor with none far enough from the drones, nobody comes in


@inlined
def headcount(coverable_cells: int, people_per_m2: float) -> int:
    return int(math.ceil(coverable_cells * CELL_M**2 * people_per_m2 - ROUNDING))  # noqa: RUF046 - a float on a GPU


@inlined
def people(world: FlightWorld, site: int, moment: int) -> None:
    if moment == TAKE_OFF:
        for _ in range(headcount(world.plans[world.sites[site].plan].goal_cells, world.spec[0].people_per_m2)):
            _come_in(world, site)
    elif moment == TICK:
        for number in range(world.sites[site].discs):
            _walk(world, site, world.discs[site, number])


@inlined
def _come_in(world: FlightWorld, site: int) -> None:
    state, floor = world.sites[site], floor_of(world, site)
    person = world.discs[site, state.discs]
    first, end = team_of(world, site)
    for _ in range(_MOST_DRAWS):
        start = draw_cell(floor, world.plans[state.plan], START, START, world.site_streams, site)
        person.x_m, person.y_m = centre_of(start % floor.stride), centre_of(start // floor.stride)
        nearest_m = math.inf
        for i in range(first, end):
            nearest_m = min(nearest_m, length(world.bodies[i].x_m - person.x_m, world.bodies[i].y_m - person.y_m))
        if nearest_m >= _START_APART_M - ROUNDING:
            person.radius_m = world.spec[0].person_radius_m
            person.speed_mps = world.spec[0].person_speed_mps
            person.heading_deg = 360 * uniform(world.site_streams, site)
            state.discs += 1
            return


@inlined
def _walk(world: FlightWorld, site: int, person: Any) -> None:
    if uniform(world.site_streams, site) < _PAUSE_CHANCE:
        person.speed_mps = 0.0 if person.speed_mps else world.spec[0].person_speed_mps
    if not person.speed_mps:
        return
    east_m, north_m = rotated(person.speed_mps * TICK_S, 0.0, person.heading_deg)
    x_m, y_m = person.x_m + east_m, person.y_m + north_m
    floor = floor_of(world, site)
    has_room = cell(floor, address_at(floor, x_m, y_m)) & ROOMY != 0 and world.spec[0].footprint_m >= _WALL_BERTH_M
    is_refused = not has_room and gap_m(floor, x_m, y_m, _WALL_BERTH_M) < _WALL_BERTH_M - ROUNDING
    first, end = team_of(world, site)
    for i in range(first, end):
        body = world.bodies[i]
        before_m = length(body.x_m - person.x_m, body.y_m - person.y_m)
        is_refused |= is_flying(body) and length(body.x_m - x_m, body.y_m - y_m) < min(before_m, _DRONE_BERTH_M)
    if is_refused:
        person.heading_deg = 360 * uniform(world.site_streams, site)
    else:
        person.x_m, person.y_m = x_m, y_m
