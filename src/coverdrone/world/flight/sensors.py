"""What the sensors report: cones, surfaces, discs, errors, dropouts and faults."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.drone import TICK_S
from coverdrone.core.grid import ONE_CELL
from coverdrone.core.jit import Records, inlined, per_drone
from coverdrone.core.plane import rotated, turned
from coverdrone.core.random import normal, uniform
from coverdrone.core.range_sensor import CONE_RAYS, Sensor, axis_of, sensor_table
from coverdrone.core.rays import first_hit, ray_along
from coverdrone.core.reading import HEADING_DEG, RANGES_M, SERVO_DEG, TIME_S, X_M, Y_M
from coverdrone.core.units import CELL_M
from coverdrone.world.faults import HARSH, HARSH_REACH_M, NOISY, NONE, WORSE, faulty_range_m
from coverdrone.world.flight.floor import DARK_SURFACE, GLASS
from coverdrone.world.flight.records import FlightWorld, active_fault, floor_of, is_flying, team_of

_NEAREST_HIT_M = 1e-6  # keeps a ray's weight finite when its sensor touches a wall


def sensor_specs(sensors: Sequence[Sensor]) -> Records:
    """Their descriptions, with the angles that every reading would otherwise work out again."""
    steps = [math.radians(sensor.cone_deg / (CONE_RAYS - 1)) for sensor in sensors]
    extras = {
        "edge_cos": [math.cos(math.radians(sensor.cone_deg / 2)) for sensor in sensors],
        "edge_sin": [math.sin(math.radians(sensor.cone_deg / 2)) for sensor in sensors],
        "step_cos": [math.cos(step) for step in steps],
        "step_sin": [math.sin(step) for step in steps],
        "glass_cos": [math.cos(math.radians(sensor.glass_deg)) for sensor in sensors],
    }
    return sensor_table(sensors, **extras)


@inlined
def _to_disc_m(east_m: float, north_m: float, radius_m: float, dx: float, dy: float) -> float:
    """Along the unit vector (dx, dy) to the edge of a disc whose centre lies that far east and north, or `inf`."""
    ahead_m, aside_m = east_m * dx + north_m * dy, north_m * dx - east_m * dy
    if ahead_m <= 0 or math.fabs(aside_m) >= radius_m:
        return math.inf
    return max(ahead_m - math.sqrt(radius_m**2 - aside_m**2), 0.0)


@inlined
def _to_nearest_disc_m(world: FlightWorld, i: int, x_m: float, y_m: float, dx: float, dy: float) -> float:
    """The site's discs, and its other drones."""
    site = world.bodies[i].site
    nearest_m = math.inf
    for number in range(world.sites[site].discs):
        disc = world.discs[site, number]
        nearest_m = min(nearest_m, _to_disc_m(disc.x_m - x_m, disc.y_m - y_m, disc.radius_m, dx, dy))
    first, end = team_of(world, site)
    for j in range(first, end):
        other = world.bodies[j]
        if j != i and is_flying(other):
            nearest_m = min(nearest_m, _to_disc_m(other.x_m - x_m, other.y_m - y_m, world.spec[0].radius_m, dx, dy))
    return nearest_m


@inlined
def _is_any_disc_within(world: FlightWorld, site: int, x_m: float, y_m: float, reach_m: float) -> bool:
    is_any = False
    for number in range(world.sites[site].discs):
        disc = world.discs[site, number]
        is_any |= (disc.x_m - x_m) ** 2 + (disc.y_m - y_m) ** 2 < (reach_m + disc.radius_m + CELL_M) ** 2
    return is_any


@inlined
def _true_range_m(world: FlightWorld, i: int, sensor: Any, heading: tuple[float, float], reach_m: float) -> float:
    """The mean of the rays that hit, weighted by 1/d² as the light that they return is."""
    body, spec = world.bodies[i], world.spec[0]
    floor = floor_of(world, body.site)
    axis_x, axis_y = axis_of(sensor, heading[0], heading[1], body.servo_deg)
    east_m, north_m = sensor.mount_m * axis_x, sensor.mount_m * axis_y
    x_m = body.x_m - (body.east_mps + body.draught_east_mps) * body.range_age_s + east_m
    y_m = body.y_m - (body.north_mps + body.draught_north_mps) * body.range_age_s + north_m
    x, y = int(x_m * (ONE_CELL / CELL_M)), int(y_m * (ONE_CELL / CELL_M))

    dx, dy = turned(axis_x, axis_y, sensor.edge_cos, -sensor.edge_sin)
    head_on_cos = sensor.glass_cos if spec.glass_share else 0.0
    dark_reach_m = sensor.dark_reach_m * reach_m / sensor.reach_m
    has_company = spec.team > 1 or _is_any_disc_within(world, body.site, x_m, y_m, reach_m)
    weights = total = 0.0
    is_invalid = False
    for _ in range(CONE_RAYS if sensor.cone_deg else 1):
        passes_x, passes_y = GLASS * (math.fabs(dx) <= head_on_cos), GLASS * (math.fabs(dy) <= head_on_cos)
        hit_m, surface = first_hit(floor, x, y, ray_along(dx, dy, reach_m), passes_x, passes_y)
        disc_m = _to_nearest_disc_m(world, i, x_m, y_m, dx, dy) if has_company else math.inf
        if disc_m < min(hit_m, reach_m):
            hit_m = disc_m
        elif surface & DARK_SURFACE and hit_m > dark_reach_m:
            hit_m = math.inf
            is_invalid = sensor.invalid_on_dark
        nearness = 1 / max(hit_m, _NEAREST_HIT_M)
        weights += nearness**2
        total += nearness
        dx, dy = turned(dx, dy, sensor.step_cos, sensor.step_sin)
    if not weights:
        return math.nan if is_invalid else math.inf
    return math.nan if total / weights < sensor.blind_m else total / weights


@inlined
def reach_now_m(sensor: Any, fault: int) -> float:
    is_dimmed = fault == HARSH and sensor.cone_deg > 0
    return float(min(sensor.reach_m, HARSH_REACH_M) if is_dimmed else sensor.reach_m)


@per_drone
def sense(world: FlightWorld, i: int, reading: NDArray[np.float64]) -> None:
    body, fault = world.bodies[i], active_fault(world, i)
    reading[X_M], reading[Y_M] = body.odometry_x_m, body.odometry_y_m
    # Twice, since a tiny negative angle would otherwise round to 360.
    reading[HEADING_DEG] = (body.heading_deg + body.odometry_turn_deg) % 360 % 360
    reading[SERVO_DEG] = body.servo_deg
    reading[TIME_S] = body.tick * TICK_S
    # A velocity holds for a whole tick, so going back along it interpolates between the last two poses.
    heading = rotated(1.0, 0.0, body.heading_deg - body.yaw_rate_dps * body.range_age_s)
    for number in range(len(world.sensor_specs)):
        sensor, spec = world.sensors[i, number], world.sensor_specs[number]
        own_fault = fault if sensor.struck else NONE
        noise = normal(world.streams, i) * (WORSE if own_fault == NOISY else 1)
        range_m = _true_range_m(world, i, spec, heading, reach_now_m(spec, fault))
        if math.isfinite(range_m):
            noise_m = noise * (spec.noise_m + spec.noise_share * range_m)
            range_m = max(sensor.scale * range_m + sensor.offset_m + noise_m, 0.0)
        if uniform(world.streams, i) < world.spec[0].dropout:
            range_m = math.nan
        if body.tick <= body.fault_tick:
            sensor.frozen_m = range_m
        reading[RANGES_M + number] = faulty_range_m(own_fault, range_m, sensor.frozen_m, uniform(world.streams, i))
