"""The lab rules: a point that takes one of eight actions a tick. Its ranges are exact, unless given errors."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.actions import aim, motion_of
from coverdrone.core.grid import (
    BLOCKED,
    ONE_CELL,
    UNIT_X,
    UNIT_Y,
    VISITED,
    Grid,
    address,
    beside,
    cell,
    is_refused,
    mark,
)
from coverdrone.core.jit import Records, inlined, per_drone, record
from coverdrone.core.random import WORLD, Streams, fork_stream, seed_streams, uniform
from coverdrone.core.rays import cast_ray
from coverdrone.core.reading import HEADING_DEG, RANGES_M, SERVO_DEG, TIME_S, X_M, Y_M
from coverdrone.core.sensors import RAY_SLOTS, SERVO_AHEAD_DEG, ray_of, ray_table
from coverdrone.core.settings import LabDrone, LabRules
from coverdrone.core.units import CELL_M
from coverdrone.maps.plan import FloorPlan
from coverdrone.world.floors import Cells, draw_cell, lay_floor, pack
from coverdrone.world.lab_errors import ErrorState, RangeErrors, add_errors, build_errors, draw_faults

_BODY = record(
    x="i8", y="i8", heading_deg="i8", servo_deg="i8", tick="i8", plan="i8", stride="i8", visited="i8", cast_bits="i8"
)
_START_MARGIN_CELLS, _START_SPAN_CELLS = 0.1, 0.8  # a start lies anywhere in its cell but at the very edge


class LabWorld(NamedTuple):
    """A batch of drones, each on its own copy of one of the plans."""

    plans: Records
    plan_cells: Cells
    floors: Cells
    streams: Streams
    bodies: Records
    rays: Records
    ranges_m: NDArray[np.float64]  # (drones, slots): of the rays that have been cast since the last move
    errors: ErrorState
    turn_deg: int
    scan_deg: int
    sweep_moves: int


class Outcome(NamedTuple):
    """What one action did."""

    moves: int
    new_cells: int
    bumped: bool
    outline_change: int  # in edges between visited and unvisited floor


def build_world(
    plans: Sequence[FloorPlan], seeds: Sequence[int], rules: LabRules, drone: LabDrone, errors: RangeErrors
) -> LabWorld:
    flags = [~plan.region * np.uint8(BLOCKED) for plan in plans]
    return LabWorld(
        *pack(flags, [plan.region_cells for plan in plans], len(seeds)),
        bodies=np.zeros(len(seeds), _BODY),
        streams=seed_streams(WORLD, seeds),
        rays=ray_table(drone, rules.turn_deg),
        ranges_m=np.zeros((len(seeds), RAY_SLOTS + 1)),
        errors=build_errors(errors, drone, len(seeds)),
        turn_deg=rules.turn_deg,
        scan_deg=rules.scan_deg,
        sweep_moves=rules.sweep_moves,
    )


@inlined
def floor_of(world: LabWorld, i: int) -> Grid:
    return Grid(world.floors[i], world.bodies[i].stride)


@per_drone
def take_off(world: LabWorld, i: int, plan_number: int) -> None:
    """Put drone `i` at a random start on a fresh copy of a plan."""
    body, plan = world.bodies[i], world.plans[plan_number]
    body.plan, body.stride = plan_number, plan.stride
    floor = floor_of(world, i)
    lay_floor(floor, plan, world.plan_cells)
    start = draw_cell(floor, plan, BLOCKED, 0, world.streams, i)
    row, column = start // plan.stride, start % plan.stride
    body.x = int((column + _START_MARGIN_CELLS + _START_SPAN_CELLS * uniform(world.streams, i)) * ONE_CELL)
    body.y = int((row + _START_MARGIN_CELLS + _START_SPAN_CELLS * uniform(world.streams, i)) * ONE_CELL)
    body.heading_deg = int(uniform(world.streams, i) * (360 // world.turn_deg)) * world.turn_deg
    body.servo_deg = SERVO_AHEAD_DEG
    body.tick = body.cast_bits = 0
    body.visited = 1
    mark(floor, start, VISITED, 0)
    world.errors.streams[i] = fork_stream(world.streams, i)
    draw_faults(world.errors, i)


@inlined
def _advance(floor: Grid, body: Any, direction_deg: int, most_moves: int) -> Outcome:
    x, y = body.x, body.y
    moves = new_cells = outline_change = 0
    while moves < most_moves and not is_refused(floor, x, y, direction_deg):
        x, y = x + UNIT_X[direction_deg], y + UNIT_Y[direction_deg]
        moves += 1
        at = address(floor, x, y)
        if not cell(floor, at) & VISITED:
            mark(floor, at, VISITED, 0)
            new_cells += 1
            for side in beside(floor, at):
                outline_change += (cell(floor, side) == 0) - (cell(floor, side) == VISITED)
    body.x, body.y = x, y
    body.cast_bits *= moves == 0
    body.visited += new_cells
    return Outcome(moves, new_cells, moves < most_moves, outline_change)


@inlined
def apply_action(world: LabWorld, i: int, action: int) -> Outcome:
    body = world.bodies[i]
    body.tick += 1
    aim(body, action, world.turn_deg, world.scan_deg)
    bearing_deg, most_moves = motion_of(action, world.sweep_moves)
    return _advance(floor_of(world, i), body, body.heading_deg + bearing_deg, most_moves)


@inlined
def sense(world: LabWorld, i: int, reading: NDArray[np.float64]) -> None:
    body, floor = world.bodies[i], floor_of(world, i)
    reading[X_M], reading[Y_M] = body.x * (CELL_M / ONE_CELL), body.y * (CELL_M / ONE_CELL)
    reading[HEADING_DEG], reading[SERVO_DEG] = body.heading_deg, body.servo_deg
    reading[TIME_S] = body.tick
    cast_bits, ranges_m = body.cast_bits, world.ranges_m[i]
    for sensor in range(world.rays.shape[1]):
        ray = ray_of(world.rays, sensor, body.heading_deg, body.servo_deg)
        if not cast_bits & ray.bit:
            ranges_m[ray.slot] = cast_ray(floor, body.x, body.y, ray)
        reading[RANGES_M + sensor] = ranges_m[ray.slot]
        cast_bits |= ray.bit
    body.cast_bits = cast_bits
    if world.errors.sensors.shape[1]:
        add_errors(world.errors, i, reading[RANGES_M:], body.tick == 0)
