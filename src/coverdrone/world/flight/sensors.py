"""What the sensors report: cones, errors, dropouts and faults."""

import math

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.drone import TICK_S
from coverdrone.core.grid import ONE_CELL
from coverdrone.core.jit import inlined, per_drone
from coverdrone.core.plane import rotated
from coverdrone.core.random import normal, uniform
from coverdrone.core.rays import cast_ray, ray_along
from coverdrone.core.reading import HEADING_DEG, RANGES_M, SERVO_DEG, TIME_S, X_M, Y_M
from coverdrone.core.sensors import SERVO_AHEAD_DEG
from coverdrone.core.units import CELL_M
from coverdrone.world.flight import faults
from coverdrone.world.flight.faults import BIAS_M, BIASED, CLEAR, DARK, FROZEN, GARBAGE, GARBAGE_M, NOISY, NONE, ZERO
from coverdrone.world.flight.state import FlightWorld, active_fault, floor_of

_CONE_RAYS = 7


@inlined
def _cone_m(world: FlightWorld, i: int, angle_deg: float, mount_m: float, rays: int, reach_m: float) -> float:
    """The mean of the rays that hit, weighted by 1/d²."""
    body, floor, cone_deg = world.bodies[i], floor_of(world, i), world.spec[0].tof_cone_deg * (rays > 1)
    east_m, north_m = rotated(mount_m, 0.0, angle_deg)
    x, y = int((body.x_m + east_m) * (ONE_CELL / CELL_M)), int((body.y_m + north_m) * (ONE_CELL / CELL_M))
    dx, dy = rotated(1.0, 0.0, angle_deg - cone_deg / 2)
    cos, sin = rotated(1.0, 0.0, cone_deg / (_CONE_RAYS - 1))
    weights = total = 0.0
    for _ in range(rays):
        nearness = 1 / max(cast_ray(floor, x, y, ray_along(dx, dy, reach_m)), 1e-6)
        weights, total = weights + nearness**2, total + nearness
        dx, dy = dx * cos - dy * sin, dx * sin + dy * cos
    return total / weights if weights else math.inf


@inlined
def _faulty(fault: int, range_m: float, frozen_m: float, draw: float) -> float:
    if fault == DARK:
        return math.nan
    if fault == ZERO:
        return 0.0
    if fault == CLEAR:
        return math.inf
    if fault == FROZEN:
        return frozen_m
    return draw * GARBAGE_M if fault == GARBAGE else range_m + BIAS_M * (fault == BIASED)


@per_drone
def sense(world: FlightWorld, i: int, reading: NDArray[np.float64]) -> None:
    body, spec, streams, fault = world.bodies[i], world.spec[0], world.streams, active_fault(world, i)
    reading[X_M], reading[Y_M] = body.odometry_x_m, body.odometry_y_m
    # Twice, since a tiny negative angle would otherwise round to 360.
    reading[HEADING_DEG] = (body.heading_deg + body.odometry_turn_deg) % 360 % 360
    reading[SERVO_DEG], reading[TIME_S] = body.servo_deg, body.tick * TICK_S
    tof_reach_m = min(spec.tof_reach_m, faults.HARSH_REACH_M) if fault == faults.HARSH else spec.tof_reach_m
    for number in range(world.sensors.shape[1]):
        sensor, is_tof = world.sensors[i, number], number < len(world.tof_angles_deg)
        own_fault = fault if body.fault_sensors >> number & 1 else NONE
        noise = normal(streams, i) * (faults.WORSE if own_fault == NOISY else 1)
        if is_tof:
            angle_deg = body.heading_deg + world.tof_angles_deg[number]
            range_m = _cone_m(world, i, angle_deg, spec.tof_mount_m, _CONE_RAYS, tof_reach_m)
            if range_m < math.inf:
                noise_m = noise * (spec.tof_noise_m + spec.tof_noise_share * range_m)
                range_m = max(sensor.scale * range_m + sensor.offset_m + noise_m, 0.0)
        else:
            range_m = _cone_m(world, i, body.heading_deg + body.servo_deg - SERVO_AHEAD_DEG, 0.0, 1, spec.luna_reach_m)
            range_m = math.nan if range_m < spec.luna_blind_m else max(range_m + noise * spec.luna_noise_m, 0.0)
        if uniform(streams, i) < spec.dropout:
            range_m = math.nan
        if body.tick <= body.fault_tick:
            sensor.frozen_m = range_m
        reading[RANGES_M + number] = _faulty(own_fault, range_m, sensor.frozen_m, uniform(streams, i))
