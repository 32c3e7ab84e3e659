"""One tick of flight."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.drone import TICK_S
from coverdrone.core.grid import cell
from coverdrone.core.jit import inlined, per_drone
from coverdrone.core.plane import address_at, clipped, length, rotated
from coverdrone.core.random import normal
from coverdrone.core.reading import FORWARD_MPS, LAND, LEFT_MPS, SERVO_TARGET_DEG, YAW_RATE_DPS
from coverdrone.core.units import ROUNDING
from coverdrone.world.faults import DRIFT, HARSH, HARSH_DRIFT_DPM, WORSE
from coverdrone.world.flight.effects import apply_effects
from coverdrone.world.flight.effects.moments import TICK
from coverdrone.world.flight.floor import COVERABLE, ROOMY, cover, gap_m
from coverdrone.world.flight.records import FlightWorld, active_fault, floor_of, is_flying, team_of

_SERVO_TRAVEL_DEG = 180.0
_LEAST_SEARCH_M = 1e-6  # past the body, so that a search that finds no wall is never taken for a touch


@inlined
def _clamped(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)


@inlined
def _respond(body: Any, spec: Any, gain: float) -> None:
    """Follow the setpoint of the tick before, through two first-order lags: the tilt's, and then the body's."""
    forward_mps, left_mps = clipped(body.asked_forward_mps, body.asked_left_mps, spec.speed_mps)
    east_mps, north_mps = rotated(forward_mps, left_mps, body.heading_deg)
    body.tilt_east_mps = east_mps + (1 - spec.tilt_gain) * (body.tilt_east_mps - east_mps)
    body.tilt_north_mps = north_mps + (1 - spec.tilt_gain) * (body.tilt_north_mps - north_mps)
    body.east_mps += gain * (body.tilt_east_mps - body.east_mps)
    body.north_mps += gain * (body.tilt_north_mps - body.north_mps)
    body.yaw_rate_dps += gain * (_clamped(body.asked_yaw_rate_dps, spec.yaw_rate_dps) - body.yaw_rate_dps)
    body.heading_deg = (body.heading_deg + body.yaw_rate_dps * TICK_S) % 360
    servo_deg = min(max(body.asked_servo_deg, 0.0), _SERVO_TRAVEL_DEG)
    body.servo_deg += _clamped(servo_deg - body.servo_deg, spec.servo_rate_dps * TICK_S)


@inlined
def _move(world: FlightWorld, i: int) -> None:
    """At the body's own velocity and the draught's, which is an Ornstein-Uhlenbeck process."""
    body, spec = world.bodies[i], world.spec[0]
    gust_mps = spec.draught_mps * math.sqrt(1 - spec.draught_kept**2)
    body.draught_east_mps = spec.draught_kept * body.draught_east_mps + gust_mps * normal(world.streams, i)
    body.draught_north_mps = spec.draught_kept * body.draught_north_mps + gust_mps * normal(world.streams, i)
    east_m = (body.east_mps + body.draught_east_mps) * TICK_S
    north_m = (body.north_mps + body.draught_north_mps) * TICK_S
    body.x_m += east_m
    body.y_m += north_m
    body.flown_m += length(east_m, north_m)
    _count_odometry(world, i, east_m, north_m)


@inlined
def _count_odometry(world: FlightWorld, i: int, east_m: float, north_m: float) -> None:
    body, spec, fault = world.bodies[i], world.spec[0], active_fault(world, i)
    worse = WORSE if fault == DRIFT else 1
    drift_dpm = max(HARSH_DRIFT_DPM, spec.yaw_drift_dpm) if fault == HARSH else worse * spec.yaw_drift_dpm
    body.odometry_turn_deg += body.drift_draw * drift_dpm * TICK_S / 60
    body.odometry_turn_deg += body.gyro_draw * worse * spec.gyro_scale_error * body.yaw_rate_dps * TICK_S
    scale = 1 + body.scale_draw * worse * spec.odometry_scale_error
    walk_m = worse * spec.odometry_walk_m * math.sqrt(length(east_m, north_m))
    x_m, y_m = rotated(east_m * scale, north_m * scale, body.odometry_turn_deg)
    body.odometry_x_m += x_m + walk_m * normal(world.streams, i)
    body.odometry_y_m += y_m + walk_m * normal(world.streams, i)


@inlined
def _take_setpoint(body: Any, setpoint: NDArray[np.float64]) -> None:
    if body.landing_ticks or setpoint[LAND]:
        body.landing_ticks += 1
        body.asked_forward_mps = body.asked_left_mps = body.asked_yaw_rate_dps = 0.0
        return
    body.asked_forward_mps, body.asked_left_mps = setpoint[FORWARD_MPS], setpoint[LEFT_MPS]
    body.asked_yaw_rate_dps = setpoint[YAW_RATE_DPS]
    body.asked_servo_deg = setpoint[SERVO_TARGET_DEG]
    for part in setpoint:
        body.crashed |= not math.isfinite(part)


@inlined
def _measure_walls(world: FlightWorld, i: int) -> None:
    body, radius_m = world.bodies[i], world.spec[0].radius_m
    floor = floor_of(world, body.site)
    if not cell(floor, address_at(floor, body.x_m, body.y_m)) & ROOMY:
        search_m = radius_m + max(body.closest_m, _LEAST_SEARCH_M)
        body.closest_m = min(body.closest_m, gap_m(floor, body.x_m, body.y_m, search_m) - radius_m)


@inlined
def _end_tick(world: FlightWorld, site: int) -> None:
    """Once all of its flying drones have moved, the site's effects move on, and drones that touch anything crash."""
    radius_m = world.spec[0].radius_m
    first, end = team_of(world, site)
    for i in range(first, end):
        if is_flying(world.bodies[i]) and not world.bodies[i].has_moved:
            return
    apply_effects(world, site, TICK)
    for i in range(first, end):
        body = world.bodies[i]
        if not body.has_moved:
            continue
        for number in range(world.sites[site].discs):
            disc = world.discs[site, number]
            apart_m = length(disc.x_m - body.x_m, disc.y_m - body.y_m)
            body.closest_m = min(body.closest_m, apart_m - radius_m - disc.radius_m)
        for j in range(first, end):
            other = world.bodies[j]
            if j != i and other.has_moved:
                body.closest_m = min(body.closest_m, length(other.x_m - body.x_m, other.y_m - body.y_m) - 2 * radius_m)
        body.crashed |= body.closest_m < 0
    for i in range(first, end):
        world.bodies[i].has_moved = False


@per_drone
def apply_setpoint(world: FlightWorld, i: int, setpoint: NDArray[np.float64]) -> tuple[int, int]:
    """Fly drone `i` for a tick. Give each flying drone of a team its setpoint before any of them senses.

    Returns the cells newly covered, and by how many edges the outline of the uncovered floor grew.
    """
    body, spec = world.bodies[i], world.spec[0]
    body.tick += 1
    _respond(body, spec, spec.harsh_lag_gain if active_fault(world, i) == HARSH else spec.lag_gain)
    _move(world, i)
    _take_setpoint(body, setpoint)
    _measure_walls(world, i)
    body.crashed |= body.closest_m < 0 or 0 < spec.endurance_s < body.tick * TICK_S - ROUNDING
    body.has_moved = True
    _end_tick(world, body.site)
    if body.crashed or body.landing_ticks:
        return 0, 0
    new_cells, outline_change = cover(floor_of(world, body.site), body.x_m, body.y_m, spec.footprint_m, COVERABLE)
    body.visited += new_cells
    world.sites[body.site].visited += new_cells
    return new_cells, outline_change
