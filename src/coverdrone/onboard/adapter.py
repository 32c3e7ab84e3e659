"""Fly a lab pilot's eight actions closed-loop, behind the shield.

The lab pilot moves a point over the flight map, whose walls are thickened by the body's radius, and its
ranges are rays across that map. The body follows the point, and the point waits for the body.
"""

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.actions import aim, motion_of
from coverdrone.core.grid import FRACTION_BITS, ONE_CELL, UNIT_X, UNIT_Y, address, cell, is_refused, mark
from coverdrone.core.jit import Records, inlined, per_drone, record
from coverdrone.core.plane import index_of, length
from coverdrone.core.rays import cast_ray
from coverdrone.core.reading import HEADING_DEG, RANGES_M, SERVO_DEG, TIME_S, X_M, Y_M
from coverdrone.core.sensors import SERVO_AHEAD_DEG, ray_of
from coverdrone.core.units import CELL_M
from coverdrone.onboard.flight.mapping import FORBIDDEN, is_passable
from coverdrone.onboard.flight.mission import finish_exploring
from coverdrone.onboard.flight.state import FlightState, map_of
from coverdrone.onboard.lab.computer import perceive
from coverdrone.onboard.lab.controller import command
from coverdrone.onboard.lab.observation import GRID_SIDE
from coverdrone.onboard.lab.state import LabState

POINT = record(
    x="i8",
    y="i8",
    heading_deg="i8",
    servo_deg="i8",
    direction_deg="i8",
    moves_left="i8",
    moves="i8",
    waited="i8",
    stage="i8",
)
_LOOKING, _MOVING, _READ, DUE = range(4)
_LEASH_M = 0.12  # from where the body would stop
_GIVE_UP_TICKS = 900


@inlined
def _move(flight: FlightState, points: Records, i: int) -> bool:
    """Make the next unit move once the body has caught up. Returns whether the action is over."""
    point, control, place, grid = points[i], flight.stages[i].control, flight.stages[i].place, map_of(flight, i)
    unit_x, unit_y = UNIT_X[point.direction_deg], UNIT_Y[point.direction_deg]
    if length(control.target_x_m - place.stop_x_m, control.target_y_m - place.stop_y_m) > _LEASH_M:
        point.waited += 1
        if point.waited < flight.params[0].travel.stall_ticks:
            return False
        if point.moves:  # the shield has refused what the map allowed
            mark(grid, address(grid, point.x, point.y), FORBIDDEN, 0)
            point.x, point.y = point.x - unit_x, point.y - unit_y
            return True
    ahead = cell(grid, address(grid, point.x + unit_x, point.y + unit_y))
    if not point.moves_left or not is_passable(ahead) or is_refused(grid, point.x, point.y, point.direction_deg):
        return True
    point.x, point.y, point.moves, point.moves_left = (
        point.x + unit_x,
        point.y + unit_y,
        point.moves + 1,
        point.moves_left - 1,
    )
    point.waited = 0
    return False


@inlined
def _read(flight: FlightState, lab: LabState, points: Records, i: int) -> None:
    point, mission, reading = points[i], flight.stages[i].mission, lab.readings[i]
    # Take-off is the middle of the original study's grid.
    reading[X_M] = (point.x / ONE_CELL - index_of(mission.home_x_m, CELL_M) + GRID_SIDE // 2) * CELL_M
    reading[Y_M] = (point.y / ONE_CELL - index_of(mission.home_y_m, CELL_M) + GRID_SIDE // 2) * CELL_M
    reading[HEADING_DEG], reading[SERVO_DEG], reading[TIME_S] = point.heading_deg, point.servo_deg, lab.drones[i].ticks
    for sensor in range(lab.rays.shape[1]):
        ray = ray_of(lab.rays, sensor, point.heading_deg, point.servo_deg)
        reading[RANGES_M + sensor] = cast_ray(map_of(flight, i), point.x, point.y, ray)


@per_drone
def follow_points(flight: FlightState, lab: LabState, points: Records, drones: NDArray[np.int64]) -> None:
    """Go on with each action. Where one is over, give the lab pilot a reading and note if a decision is `DUE`."""
    for i in drones:
        point, mission, control = points[i], flight.stages[i].mission, flight.stages[i].control
        if point.stage == _LOOKING:
            # Off the cell's centre, from which moves at 60° would land exactly on its neighbours' edges.
            point.x = (index_of(mission.home_x_m, CELL_M) << FRACTION_BITS) + int(0.437 * ONE_CELL)
            point.y = (index_of(mission.home_y_m, CELL_M) << FRACTION_BITS) + int(0.379 * ONE_CELL)
            point.servo_deg = SERVO_AHEAD_DEG
            over = flight.stages[i].motion.airborne_s >= flight.params[0].turning.first_look_s
        else:
            over = _move(flight, points, i)
        control.target_x_m, control.target_y_m = point.x * (CELL_M / ONE_CELL), point.y * (CELL_M / ONE_CELL)
        if over:
            _read(flight, lab, points, i)
            point.stage = DUE if perceive(lab, i) else _READ
        if mission.idle_ticks > _GIVE_UP_TICKS:
            finish_exploring(mission)


@per_drone
def begin_actions(lab: LabState, points: Records, options: NDArray[np.int64], scan_deg: int) -> None:
    for i in range(len(points)):
        point, params = points[i], lab.params[0]
        if point.stage < _READ:
            continue
        action = command(lab, i, options[i])
        aim(point, action, params.turn_deg, scan_deg)
        bearing_deg, point.moves_left = motion_of(action, params.sweep_moves)
        point.direction_deg = point.heading_deg + bearing_deg
        point.stage, point.moves, point.waited = _MOVING, 0, 0
