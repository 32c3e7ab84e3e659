"""The true state of a batch of flights, and how each begins."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.drone import TICK_S, FlightDrone, lag_gain
from coverdrone.core.grid import Grid
from coverdrone.core.jit import Records, inlined, per_drone, record
from coverdrone.core.plane import centre_of
from coverdrone.core.random import WORLD, Streams, normal, seed_streams, uniform
from coverdrone.core.sensors import SERVO_AHEAD_DEG
from coverdrone.maps.plan import FloorPlan
from coverdrone.world.flight.faults import DARK, HARSH_LAG_S, KINDS, NOISY, NONE, Fault
from coverdrone.world.flight.floor import COVERABLE, START, cover, floor_flags, ideal_s
from coverdrone.world.floors import Cells, draw_cell, lay_floor, pack

_FLOATS = """x_m y_m heading_deg servo_deg east_mps north_mps yaw_rate_dps draught_east_mps draught_north_mps
    asked_forward_mps asked_left_mps asked_yaw_rate_dps asked_servo_deg
    odometry_x_m odometry_y_m odometry_turn_deg scale_draw drift_draw
    start_x_m start_y_m ideal_s flown_m closest_m"""
_WHOLE = "tick plan stride visited landing_ticks fault fault_sensors fault_tick"
BODY = record(**dict.fromkeys(_FLOATS.split(), "f8"), **dict.fromkeys(_WHOLE.split(), "i8"), crashed="?")
_SENSOR = record(offset_m="f8", scale="f8", frozen_m="f8")


class FlightWorld(NamedTuple):
    plans: Records
    plan_cells: Cells
    floors: Cells
    streams: Streams
    spec: Records  # one row: the drone's description, and the fault
    tof_angles_deg: NDArray[np.float64]
    bodies: Records
    sensors: Records  # (drones, sensors)


def build_world(
    plans: Sequence[FloorPlan], seeds: Sequence[int], drone: FlightDrone, fault: Fault, random_fault_share: float
) -> FlightWorld:
    flags = [floor_flags(plan, drone) for plan in plans]
    spec = drone.as_record(
        fault=KINDS.index(fault.kind),
        fault_sensors=fault.sensor_bits(drone),
        random_fault_share=float(random_fault_share),
        cell_s=ideal_s(1, drone),
        harsh_lag_gain=lag_gain(max(drone.lag_s, HARSH_LAG_S)),
    )
    return FlightWorld(
        *pack(flags, [int(np.count_nonzero(cells & COVERABLE)) for cells in flags], len(seeds)),
        streams=seed_streams(WORLD, seeds),
        spec=spec,
        tof_angles_deg=np.array(drone.tof_angles_deg),
        bodies=np.zeros(len(seeds), BODY),
        sensors=np.zeros((len(seeds), len(drone.sensor_names)), _SENSOR),
    )


@inlined
def floor_of(world: FlightWorld, i: int) -> Grid:
    return Grid(world.floors[i], world.bodies[i].stride)


@per_drone
def take_off(world: FlightWorld, i: int, plan_number: int) -> None:
    """Put drone `i` at rest at a random start, and draw what stays the same for the whole flight."""
    body, plan, spec, streams = world.bodies[i], world.plans[plan_number], world.spec[0], world.streams
    body.plan, body.stride, body.ideal_s = plan_number, plan.stride, plan.goal_cells * spec.cell_s
    floor = floor_of(world, i)
    lay_floor(floor, plan, world.plan_cells)
    start = draw_cell(floor, plan, START, START, streams, i)
    body.x_m = body.start_x_m = centre_of(start % plan.stride)
    body.y_m = body.start_y_m = centre_of(start // plan.stride)
    body.heading_deg = 360 * uniform(streams, i)
    body.odometry_turn_deg, body.servo_deg, body.asked_servo_deg = -body.heading_deg, SERVO_AHEAD_DEG, SERVO_AHEAD_DEG
    body.east_mps = body.north_mps = body.yaw_rate_dps = body.draught_east_mps = body.draught_north_mps = 0.0
    body.asked_forward_mps = body.asked_left_mps = body.asked_yaw_rate_dps = 0.0
    body.odometry_x_m = body.odometry_y_m = body.flown_m = 0.0
    body.tick, body.landing_ticks, body.crashed, body.closest_m = 0, 0, False, spec.radius_m
    body.scale_draw, body.drift_draw = normal(streams, i), normal(streams, i)
    sensors = world.sensors[i]
    for number in range(len(sensors)):
        sensors[number].offset_m = spec.tof_offset_error_m * normal(streams, i)
        sensors[number].scale = 1 + spec.tof_scale_error * normal(streams, i)
    # Drawn whether or not they are used, so that flights with and without a fault can be paired.
    body.fault_tick = int(uniform(streams, i) * body.ideal_s / TICK_S)
    any_sensor, any_kind = int(uniform(streams, i) * len(sensors)), DARK + int(uniform(streams, i) * (NOISY - NONE))
    body.fault, body.fault_sensors = spec.fault, spec.fault_sensors or 1 << any_sensor
    if uniform(streams, i) < spec.random_fault_share:
        body.fault, body.fault_sensors = any_kind, 1 << any_sensor
    body.visited = cover(floor, body.x_m, body.y_m, spec.footprint_m, COVERABLE)[0]


@inlined
def active_fault(world: FlightWorld, i: int) -> int:
    return int(world.bodies[i].fault) if world.bodies[i].tick >= world.bodies[i].fault_tick else NONE
