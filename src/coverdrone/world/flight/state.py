"""Build a batch of worlds, and begin their flights."""

import math
from collections.abc import Sequence

import numpy as np

from coverdrone.core.drone import TICK_S, FlightDrone, lag_gain
from coverdrone.core.jit import inlined, per_drone
from coverdrone.core.plane import centre_of, length
from coverdrone.core.random import WORLD, fork_stream, normal, seed_streams, uniform
from coverdrone.core.sensors import SERVO_AHEAD_DEG
from coverdrone.core.world_settings import WorldSettings
from coverdrone.maps.plan import FloorPlan
from coverdrone.world.faults import DARK, HARSH_LAG_S, KINDS, NOISY, NONE, Fault
from coverdrone.world.flight.effects import apply_effects
from coverdrone.world.flight.effects.moments import FLOOR_LAID, TAKE_OFF
from coverdrone.world.flight.effects.people import headcount
from coverdrone.world.flight.floor import COVERABLE, START, cover, floor_flags, ideal_s
from coverdrone.world.flight.records import BODY, DISC, SENSOR, SITE, FlightWorld, floor_of, team_of
from coverdrone.world.flight.sensors import sensor_specs
from coverdrone.world.floors import draw_cell, lay_floor, pack

_PLAIN_WORLD = WorldSettings()
_MARKS_APART_M = 1.5
_MOST_DRAWS = 1000  # of a start that is far enough from the others; on a floor too small for that, the last one stands


def build_world(
    plans: Sequence[FloorPlan],
    seeds: Sequence[int],
    drone: FlightDrone,
    fault: Fault,
    random_fault_share: float,
    settings: WorldSettings = _PLAIN_WORLD,
    team: int = 1,
) -> FlightWorld:
    """A drone for each seed, and a site for each `team` of them."""
    sites, spare_drones = divmod(len(seeds), team)
    if spare_drones:
        raise ValueError(f"{len(seeds)} drones do not make teams of {team}")
    flags = [floor_flags(plan, drone) for plan in plans]
    goal_cells = [int(np.count_nonzero(cells & COVERABLE)) for cells in flags]
    plan_table, plan_cells, floors = pack(flags, goal_cells, sites)
    spec = drone.as_record(
        **{name: float(value) for name, value in settings},
        team=team,
        fault=KINDS.index(fault.kind),
        strikes_one=not any(fault.strikes(drone)),
        random_fault_share=float(random_fault_share),
        cell_s=ideal_s(1, drone),
        tilt_gain=lag_gain(drone.tilt_lag_s),
        harsh_lag_gain=lag_gain(max(drone.lag_s, HARSH_LAG_S)),
        draught_kept=math.exp(-TICK_S / drone.draught_s),
    )
    bodies = np.zeros(len(seeds), BODY)
    bodies["site"] = np.arange(len(seeds)) // team
    return FlightWorld(
        plans=plan_table,
        plan_cells=plan_cells,
        spec=spec,
        sensor_specs=sensor_specs(drone.sensor_list),
        fault_places=np.array(fault.strikes(drone)),
        sites=np.zeros(sites, SITE),
        site_streams=np.zeros(sites, np.uint64),
        floors=floors,
        discs=np.zeros((sites, headcount(max(goal_cells), float(settings.people_per_m2))), DISC),
        streams=seed_streams(WORLD, seeds),
        bodies=bodies,
        sensors=np.zeros((len(seeds), len(drone.sensor_list)), SENSOR),
    )


@per_drone
def take_off(world: FlightWorld, site: int, plan_number: int) -> None:
    """Begin a flight of the site's team, over a floor that is new to it."""
    lay_site(world, site, plan_number)
    begin_sortie(world, site)


@inlined
def lay_site(world: FlightWorld, site: int, plan_number: int) -> None:
    """An uncovered floor, with its surfaces."""
    state, plan = world.sites[site], world.plans[plan_number]
    state.plan = plan_number
    state.goal_cells = plan.goal_cells
    state.visited = 0
    # A stream apart, so that a drone has the same start and the same noise whichever effects are on.
    world.site_streams[site] = fork_stream(world.streams, team_of(world, site)[0])
    lay_floor(floor_of(world, site), plan, world.plan_cells)
    apply_effects(world, site, FLOOR_LAID)


@inlined
def begin_sortie(world: FlightWorld, site: int) -> None:
    """Put the team at rest at its starts, with fresh errors and fresh people. Coverage and surfaces stay."""
    state, (first, end) = world.sites[site], team_of(world, site)
    floor = floor_of(world, site)
    for i in range(first, end):
        body = world.bodies[i]
        body.plan = state.plan
        body.stride = floor.stride
        body.ideal_s = state.goal_cells * world.spec[0].cell_s
        if not body.has_mark:
            _draw_start(world, i)
        _put_at_rest(world, i)
        _draw_errors(world, i)
        _draw_fault(world, i)
        body.visited = cover(floor, body.x_m, body.y_m, world.spec[0].footprint_m, COVERABLE)[0]
        state.visited += body.visited
    state.discs = 0
    apply_effects(world, site, TAKE_OFF)


@inlined
def _draw_start(world: FlightWorld, i: int) -> None:
    body = world.bodies[i]
    first, end = team_of(world, body.site)
    for _ in range(_MOST_DRAWS):
        start = draw_cell(floor_of(world, body.site), world.plans[body.plan], START, START, world.streams, i)
        body.start_x_m, body.start_y_m = centre_of(start % body.stride), centre_of(start // body.stride)
        is_apart = True
        for j in range(first, end):
            other = world.bodies[j]
            if j < i or other.has_mark:
                is_apart &= length(other.start_x_m - body.start_x_m, other.start_y_m - body.start_y_m) >= _MARKS_APART_M
        if is_apart:
            break
    body.start_heading_deg = 360 * uniform(world.streams, i)


@inlined
def _put_at_rest(world: FlightWorld, i: int) -> None:
    body = world.bodies[i]
    body.x_m, body.y_m, body.heading_deg = body.start_x_m, body.start_y_m, body.start_heading_deg
    body.servo_deg = body.asked_servo_deg = SERVO_AHEAD_DEG
    body.east_mps = body.north_mps = body.yaw_rate_dps = body.tilt_east_mps = body.tilt_north_mps = 0.0
    body.draught_east_mps = body.draught_north_mps = 0.0
    body.asked_forward_mps = body.asked_left_mps = body.asked_yaw_rate_dps = 0.0
    body.odometry_x_m = body.odometry_y_m = body.flown_m = 0.0
    body.odometry_turn_deg = -body.heading_deg
    body.tick = body.landing_ticks = 0
    body.crashed = body.has_moved = False
    body.closest_m = world.spec[0].radius_m  # gaps wider than this are not measured


@inlined
def _draw_errors(world: FlightWorld, i: int) -> None:
    """Those that stay the same for the whole flight."""
    body = world.bodies[i]
    body.scale_draw = normal(world.streams, i)
    body.drift_draw = normal(world.streams, i)
    body.gyro_draw = normal(world.site_streams, body.site)
    body.range_age_s = world.spec[0].range_age_s * uniform(world.site_streams, body.site)
    for number in range(len(world.sensor_specs)):
        sensor, spec = world.sensors[i, number], world.sensor_specs[number]
        sensor.offset_m = spec.offset_error_m * normal(world.streams, i)
        sensor.scale = 1 + spec.scale_error * normal(world.streams, i)


@inlined
def _draw_fault(world: FlightWorld, i: int) -> None:
    """All is drawn whether or not it is used, so that flights with and without a fault can be paired."""
    body, spec, sensors = world.bodies[i], world.spec[0], world.sensors[i]
    body.fault_tick = int(uniform(world.streams, i) * body.ideal_s / TICK_S)
    any_sensor = int(uniform(world.streams, i) * len(sensors))
    any_kind = DARK + int(uniform(world.streams, i) * (NOISY - NONE))
    is_random = uniform(world.streams, i) < spec.random_fault_share
    body.fault = any_kind if is_random else spec.fault
    for number in range(len(sensors)):
        sensors[number].struck = number == any_sensor if is_random or spec.strikes_one else world.fault_places[number]
