"""The true state of a batch of flights.

A *site* is one world: a floor, its coverage, what moves on it, and a *team* of drones. Sites and drones are numbered
apart. The drones of site `s` are `s × team` and those after it, so with teams of one the two numbers are the same.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.drone import LANDING_TICKS
from coverdrone.core.grid import Grid
from coverdrone.core.jit import Records, inlined, record
from coverdrone.core.random import Streams
from coverdrone.world.faults import NONE
from coverdrone.world.floors import Cells


def _fields(kind: str, names: str) -> dict[str, str]:
    return dict.fromkeys(names.split(), kind)


BODY = record(
    **_fields("f8", "x_m y_m heading_deg servo_deg east_mps north_mps yaw_rate_dps"),
    **_fields("f8", "tilt_east_mps tilt_north_mps draught_east_mps draught_north_mps"),
    **_fields("f8", "asked_forward_mps asked_left_mps asked_yaw_rate_dps asked_servo_deg"),
    # `odometry_turn_deg` is the odometry's heading less the true one. Each `_draw` is in standard deviations.
    **_fields("f8", "odometry_x_m odometry_y_m odometry_turn_deg scale_draw drift_draw gyro_draw range_age_s"),
    **_fields("f8", "start_x_m start_y_m start_heading_deg ideal_s flown_m closest_m"),
    **_fields("i8", "site tick plan stride visited landing_ticks fault fault_tick"),
    # A drone that `has_mark` takes off from its `start_` pose every time. Any other is given a random one.
    **_fields("?", "has_mark has_moved crashed"),
)
SENSOR = record(offset_m="f8", scale="f8", frozen_m="f8", struck="?")
SITE = record(**_fields("i8", "plan goal_cells visited discs"))
DISC = record(**_fields("f8", "x_m y_m radius_m heading_deg speed_mps"))
"""Something round, such as a person, that ranges see and a drone must not touch."""


class FlightWorld(NamedTuple):
    plans: Records
    plan_cells: Cells
    spec: Records  # one row: the drone's description, the world's settings, the fault and the size of a team
    sensor_specs: Records  # a row for each sensor
    fault_places: NDArray[np.bool_]  # the sensors that the fault strikes
    # A row for each site.
    sites: Records
    site_streams: Streams
    floors: Cells
    discs: Records  # (sites, the most that any has)
    # A row for each drone.
    streams: Streams
    bodies: Records
    sensors: Records  # (drones, sensors)


def site_cells(world: FlightWorld, site: int) -> Cells:
    """A view of the flags of its floor, indexed [y, x]."""
    plan = world.plans[world.sites[site]["plan"]]
    return world.floors[site, : plan["rows"] * plan["stride"]].reshape(plan["rows"], -1)[:-1, :-1]


@inlined
def floor_of(world: FlightWorld, site: int) -> Grid:
    return Grid(world.floors[site], world.plans[world.sites[site].plan].stride)


@inlined
def team_of(world: FlightWorld, site: int) -> tuple[int, int]:
    """Its first drone, and the one after its last."""
    return site * world.spec[0].team, (site + 1) * world.spec[0].team


@inlined
def is_flying(body: Any) -> bool:
    """A drone that has landed or crashed lies on the floor, out of the others' way."""
    return bool(not body.crashed and body.landing_ticks < LANDING_TICKS)


@inlined
def active_fault(world: FlightWorld, i: int) -> int:
    return int(world.bodies[i].fault) if world.bodies[i].tick >= world.bodies[i].fault_tick else NONE
