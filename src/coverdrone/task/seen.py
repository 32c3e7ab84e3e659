"""The floor that has been seen, from the truth and in the same way under all rules.

A cell is seen once it is covered, or once a ray of a sensor that is measuring has crossed it, from the true pose and
before any wall. The cells that count are those that count for coverage.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.grid import FRACTION_BITS, ONE_CELL, VISITED, Grid, cell, mark
from coverdrone.core.jit import Records, inlined, per_drone, record
from coverdrone.core.plane import index_of, rotated
from coverdrone.core.range_sensor import CONE_RAYS
from coverdrone.core.rays import mark_crossed, ray_along
from coverdrone.core.reading import RANGES_M
from coverdrone.core.sensors import SERVO_AHEAD_DEG, ray_of
from coverdrone.core.units import CELL_M
from coverdrone.world import lab
from coverdrone.world.faults import CLEAR, FROZEN, GARBAGE, NONE
from coverdrone.world.flight import records as flight
from coverdrone.world.flight.floor import COVERABLE
from coverdrone.world.flight.sensors import reach_now_m
from coverdrone.world.floors import Cells

_LOOK = record(new_cells="i8", column="i8", row="i8")


class Seen(NamedTuple):
    marks: Cells  # a row for each floor, laid out as that is, with no columns if nobody has asked
    cells: NDArray[np.int64]  # how many are marked on each floor
    looks: Records  # each drone's last: what it added and, under the lab rules, from where
    logs: NDArray[np.int32]  # (drones, ticks + 1): `cells` at each tick, with no columns if nothing is logged


def build_seen(floors: Cells, drones: int, logged_ticks: int, *, is_asked: bool) -> Seen:
    return Seen(
        marks=np.zeros((len(floors), floors.shape[1] if is_asked else 0), np.uint8),
        cells=np.zeros(len(floors), np.int64),
        looks=np.zeros(drones, _LOOK),
        logs=np.zeros((drones, logged_ticks + 1 if logged_ticks and is_asked else 0), np.int32),
    )


@per_drone
def forget_seen(seen: Seen, floor_number: int) -> None:
    seen.cells[floor_number] = 0
    for at in range(seen.marks.shape[1]):
        seen.marks[floor_number, at] = 0


@inlined
def _is_measuring(range_m: float, fault: int) -> bool:
    """A wrong range still comes from the floor. An invalid one, a 0 and one that a fault has made up do not."""
    return range_m > 0 and fault not in (CLEAR, FROZEN, GARBAGE)


@per_drone
def _mark_covered(floor: Grid, marks: Grid, west: int, east: int, south: int, north: int) -> int:
    new_cells = 0
    for row in range(max(south, 0), north + 1):
        for at in range(row * floor.stride + max(west, 0), row * floor.stride + min(east + 1, floor.stride)):
            if cell(floor, at) & VISITED and not cell(marks, at):
                mark(marks, at, 1, 0)
                new_cells += 1
    return new_cells


@inlined
def _note(seen: Seen, floor_number: int, i: int, tick: int, new_cells: int) -> None:
    seen.cells[floor_number] += new_cells
    seen.looks[i].new_cells = new_cells
    if tick < seen.logs.shape[1]:
        seen.logs[i, tick] = seen.cells[floor_number]


@inlined
def look_in_lab(world: lab.LabWorld, seen: Seen, i: int, reading: NDArray[np.float64]) -> None:
    if not seen.marks.shape[1]:
        return
    body, last, floor = world.bodies[i], seen.looks[i], lab.floor_of(world, i)
    marks = Grid(seen.marks[i], floor.stride)
    column, row = body.x >> FRACTION_BITS, body.y >> FRACTION_BITS
    if body.tick == 0:
        last.column, last.row = column, row
    west, east = min(column, last.column), max(column, last.column)
    new_cells = _mark_covered(floor, marks, west, east, min(row, last.row), max(row, last.row))
    last.column, last.row = column, row
    for sensor in range(world.rays.shape[1]):
        fault = world.errors.sensors[i, sensor].fault if world.errors.sensors.shape[1] else NONE
        if _is_measuring(reading[RANGES_M + sensor], fault):
            ray = ray_of(world.rays, sensor, body.heading_deg, body.servo_deg)
            new_cells += mark_crossed(floor, marks, body.x, body.y, ray, 0)
    _note(seen, i, i, body.tick, new_cells)


@per_drone
def _mark_cone(floor: Grid, marks: Grid, body: Any, sensor: Any, reach_m: float) -> int:
    axis_deg = body.heading_deg + sensor.angle_deg + (body.servo_deg - SERVO_AHEAD_DEG) * sensor.on_servo
    east_m, north_m = rotated(sensor.mount_m, 0.0, axis_deg)
    x, y = int((body.x_m + east_m) * (ONE_CELL / CELL_M)), int((body.y_m + north_m) * (ONE_CELL / CELL_M))
    new_cells = 0
    for number in range(CONE_RAYS if sensor.cone_deg else 1):
        dx, dy = rotated(1.0, 0.0, axis_deg + sensor.cone_deg * (number / (CONE_RAYS - 1) - 0.5))
        new_cells += mark_crossed(floor, marks, x, y, ray_along(dx, dy, reach_m), COVERABLE)
    return new_cells


@inlined
def look_in_flight(world: flight.FlightWorld, seen: Seen, i: int, reading: NDArray[np.float64]) -> None:
    if not seen.marks.shape[1]:
        return
    body, fault = world.bodies[i], flight.active_fault(world, i)
    floor = flight.floor_of(world, body.site)
    marks = Grid(seen.marks[body.site], floor.stride)
    footprint_m = world.spec[0].footprint_m
    west, east = index_of(body.x_m - footprint_m, CELL_M), index_of(body.x_m + footprint_m, CELL_M)
    south, north = index_of(body.y_m - footprint_m, CELL_M), index_of(body.y_m + footprint_m, CELL_M)
    new_cells = _mark_covered(floor, marks, west, east, south, min(north, world.plans[body.plan].rows - 1))
    for number in range(0 if body.crashed else len(world.sensor_specs)):
        sensor = world.sensor_specs[number]
        if _is_measuring(reading[RANGES_M + number], fault if world.sensors[i, number].struck else NONE):
            new_cells += _mark_cone(floor, marks, body, sensor, reach_now_m(sensor, fault))
    _note(seen, body.site, i, body.tick, new_cells)
