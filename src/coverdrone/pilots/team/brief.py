"""What the pilots of a job are told. Places are in the job's frame: the plan's own, or else that of the marks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

from coverdrone.core.drone import FlightDrone
from coverdrone.core.errors import InputError
from coverdrone.core.units import CELL_M
from coverdrone.core.zones import START_MARGIN_M
from coverdrone.maps.plan import FloorPlan

Corners = tuple[tuple[float, float], ...]
"""Of a polygon, in metres."""
Mark = tuple[float, float, float]
"""Where a drone takes off: x_m, y_m and heading_deg."""

MOST_DRONES = 8
MARKS_APART_M = 1.5
MARK_ERROR_M, MARK_ERROR_DEG = 0.2, 10.0
"""The pose given for a mark may be this wrong, on each axis."""

_LEAST_APART_M = MARKS_APART_M - 2 * math.sqrt(2) * MARK_ERROR_M  # as given, for marks that really are far enough apart
_MOST_APART_M = 200.0  # with no plan to size the map by


@dataclass(frozen=True)
class Brief:
    plan: FloorPlan | None = None
    cover: tuple[Corners, ...] = ()  # with none, all the floor is to be covered
    keep_out: tuple[Corners, ...] = ()


def check_marks(brief: Brief, marks: Sequence[Mark], drone: FlightDrone) -> None:
    if not 1 <= len(marks) <= MOST_DRONES:
        raise InputError(f"a sortie needs from 1 to {MOST_DRONES} marks, one for each drone, and not {len(marks)}")
    for mark in marks:
        _check_mark(brief, mark, drone)
    for first, second in combinations(marks, 2):
        apart_m = math.dist(first[:2], second[:2])
        if apart_m < _LEAST_APART_M:
            raise InputError(f"{_named(first)} and {_named(second)} must be at least {MARKS_APART_M:g} m apart")
        if apart_m > _MOST_APART_M and not brief.plan:
            raise InputError(f"with no plan, {_named(first)} and {_named(second)} must be within {_MOST_APART_M:g} m")


def _named(mark: Mark) -> str:
    return f"the mark at {mark[0]:g},{mark[1]:g}"


def _check_mark(brief: Brief, mark: Mark, drone: FlightDrone) -> None:
    import shapely

    if len(mark) != 3 or not all(math.isfinite(part) for part in mark):
        raise InputError(f"a mark is three numbers, x_m, y_m and heading_deg, and not {mark}")
    needed_m = drone.radius_m + START_MARGIN_M
    if any(shapely.Polygon(corners).distance(shapely.Point(mark[:2])) < needed_m for corners in brief.keep_out):
        raise InputError(f"{_named(mark)} must be {needed_m:g} m clear of each zone to keep out of")
    if plan := brief.plan:
        column, row = (int(metres // CELL_M) for metres in plan.frame.to_grid(*mark[:2]))
        if not (0 <= row < plan.free.shape[0] and 0 <= column < plan.free.shape[1]):
            raise InputError(f"{_named(mark)} is outside the plan: `coverdrone map` shows where that lies")
        if not plan.free[row, column]:
            raise InputError(f"{_named(mark)} is not on the plan's floor: `coverdrone map` shows where that lies")
