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
from coverdrone.world.flight.faults import DRIFT, HARSH, HARSH_DRIFT_DPM, WORSE
from coverdrone.world.flight.floor import COVERABLE, ROOMY, cover, gap_m
from coverdrone.world.flight.state import FlightWorld, active_fault, floor_of


@inlined
def _clamped(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)


@inlined
def _respond(body: Any, spec: Any, gain: float) -> None:
    """Follow the setpoint of the tick before."""
    forward_mps, left_mps = clipped(body.asked_forward_mps, body.asked_left_mps, spec.speed_mps)
    east_mps, north_mps = rotated(forward_mps, left_mps, body.heading_deg)
    body.east_mps += gain * (east_mps - body.east_mps)
    body.north_mps += gain * (north_mps - body.north_mps)
    body.yaw_rate_dps += gain * (_clamped(body.asked_yaw_rate_dps, spec.yaw_rate_dps) - body.yaw_rate_dps)
    body.heading_deg = (body.heading_deg + body.yaw_rate_dps * TICK_S) % 360
    servo_deg = min(max(body.asked_servo_deg, 0.0), 180.0)
    body.servo_deg += _clamped(servo_deg - body.servo_deg, spec.servo_rate_dps * TICK_S)


@inlined
def _count_odometry(world: FlightWorld, i: int, east_m: float, north_m: float) -> None:
    body, spec, fault = world.bodies[i], world.spec[0], active_fault(world, i)
    worse = WORSE if fault == DRIFT else 1
    drift_dpm = max(HARSH_DRIFT_DPM, spec.yaw_drift_dpm) if fault == HARSH else worse * spec.yaw_drift_dpm
    body.odometry_turn_deg += body.drift_draw * drift_dpm * TICK_S / 60
    scale = 1 + body.scale_draw * worse * spec.odometry_scale_error
    walk_m = worse * spec.odometry_walk_m * math.sqrt(length(east_m, north_m))
    x_m, y_m = rotated(east_m * scale, north_m * scale, body.odometry_turn_deg)
    body.odometry_x_m += x_m + walk_m * normal(world.streams, i)
    body.odometry_y_m += y_m + walk_m * normal(world.streams, i)


@per_drone
def apply_setpoint(world: FlightWorld, i: int, setpoint: NDArray[np.float64]) -> tuple[int, int]:
    """Returns the cells newly covered, and by how many edges the outline of the uncovered floor grew."""
    body, spec, floor = world.bodies[i], world.spec[0], floor_of(world, i)
    body.tick += 1
    _respond(body, spec, spec.harsh_lag_gain if active_fault(world, i) == HARSH else spec.lag_gain)
    kept = math.exp(-TICK_S / spec.draught_s)
    gust_mps = spec.draught_mps * math.sqrt(1 - kept**2)
    body.draught_east_mps = kept * body.draught_east_mps + gust_mps * normal(world.streams, i)
    body.draught_north_mps = kept * body.draught_north_mps + gust_mps * normal(world.streams, i)
    east_m, north_m = (
        (body.east_mps + body.draught_east_mps) * TICK_S,
        (body.north_mps + body.draught_north_mps) * TICK_S,
    )
    body.x_m, body.y_m, body.flown_m = body.x_m + east_m, body.y_m + north_m, body.flown_m + length(east_m, north_m)
    _count_odometry(world, i, east_m, north_m)

    if body.landing_ticks or setpoint[LAND]:
        body.landing_ticks += 1
        body.asked_forward_mps = body.asked_left_mps = body.asked_yaw_rate_dps = 0.0
    else:
        body.asked_forward_mps, body.asked_left_mps = setpoint[FORWARD_MPS], setpoint[LEFT_MPS]
        body.asked_yaw_rate_dps, body.asked_servo_deg = setpoint[YAW_RATE_DPS], setpoint[SERVO_TARGET_DEG]
        for part in setpoint:
            body.crashed |= not math.isfinite(part)
    if not cell(floor, address_at(floor, body.x_m, body.y_m)) & ROOMY:
        margin_m = gap_m(floor, body.x_m, body.y_m, spec.radius_m + max(body.closest_m, 1e-6)) - spec.radius_m
        body.closest_m = min(body.closest_m, margin_m)
    body.crashed |= body.closest_m < 0 or 0 < spec.endurance_s < body.tick * TICK_S
    if body.crashed or body.landing_ticks:
        return 0, 0
    new_cells, outline_change = cover(floor, body.x_m, body.y_m, spec.footprint_m, COVERABLE)
    body.visited += new_cells
    return new_cells, outline_change
