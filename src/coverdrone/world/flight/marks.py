"""Where a flight takes off and what it may cover, when a user says so."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.drone import FlightDrone
from coverdrone.core.errors import InputError
from coverdrone.core.grid import VISITED
from coverdrone.core.units import CELL_M, ROUNDING
from coverdrone.maps.plan import FloorPlan
from coverdrone.world.flight.floor import COVERABLE, START_MARGIN_M, MarkedPlan, Pose, floor_flags, ideal_s
from coverdrone.world.flight.records import FlightWorld, site_cells


def in_map_frame(plan: FloorPlan, pose: Pose) -> Pose:
    x_m, y_m, heading_deg = pose
    return *plan.frame.to_map(x_m, y_m), (heading_deg + math.degrees(plan.frame.yaw_rad)) % 360


def marked(plan: FloorPlan, pose: Pose, drone: FlightDrone, called: str = "--take-off") -> MarkedPlan:
    """The plan as flown from this pose, which is in the map's own frame."""
    from scipy import ndimage

    x_m, y_m = plan.frame.to_grid(*pose[:2])
    place = f"{called} {pose[0]:g},{pose[1]:g}"
    rows, columns = plan.free.shape
    if not (0 <= x_m < columns * CELL_M - ROUNDING and 0 <= y_m < rows * CELL_M - ROUNDING):
        raise InputError(f"{place} is outside map {plan.name}: `coverdrone map` shows where that lies")
    needed_m = drone.radius_m + START_MARGIN_M
    if (found_m := _clearance_at_m(plan.free, x_m, y_m, needed_m)) < needed_m - ROUNDING:
        raise InputError(f"{place} has {found_m:.2f} m of clearance on {plan.name}, and a start needs {needed_m:g} m")
    mark = x_m, y_m, (pose[2] - math.degrees(plan.frame.yaw_rad)) % 360
    on_mark = MarkedPlan(plan.name, plan.free, plan.region, plan.frame, plan.free_m2, plan.notes, mark)
    if plan.region[on_mark.mark_cell]:
        return on_mark
    labels, _ = ndimage.label(plan.free)
    return replace(on_mark, region=labels == labels[on_mark.mark_cell])


def _clearance_at_m(free: NDArray[np.bool_], x_m: float, y_m: float, most_m: float) -> float:
    rim = math.ceil(most_m / CELL_M) + 1
    cells = np.array([y_m, x_m]) // CELL_M + np.indices((2 * rim + 1,) * 2).reshape(2, -1).T - rim
    blocked = ((cells < 0) | (cells >= free.shape)).any(axis=1)
    blocked[~blocked] = ~free[tuple(cells[~blocked].astype(int).T)]
    gaps_m = (abs((cells[blocked] + 0.5) * CELL_M - (y_m, x_m)) - CELL_M / 2).clip(0)
    return float(np.hypot(*gaps_m.T).min(initial=most_m))


def confine(world: FlightWorld, i: int, plan: FloorPlan, drone: FlightDrone, allowed: NDArray[np.bool_]) -> None:
    """Just after a lone drone's take-off: count only what it could cover if the cells not `allowed` were walls."""
    body = world.bodies[i]
    mark = body[["start_x_m", "start_y_m", "start_heading_deg"]].item()
    inside = MarkedPlan(plan.name, plan.region & allowed, plan.region & allowed, mark=mark)
    cells, site = site_cells(world, body["site"]), world.sites[body["site"]]
    cells[floor_flags(inside, drone) & COVERABLE == 0] &= ~np.uint8(COVERABLE | VISITED)
    site["goal_cells"] = np.count_nonzero(cells & COVERABLE)
    site["visited"] = body["visited"] = np.count_nonzero(cells & VISITED)
    unconfined_s, body["ideal_s"] = body["ideal_s"], ideal_s(site["goal_cells"], drone)
    body["fault_tick"] = body["fault_tick"] * body["ideal_s"] / unconfined_s
