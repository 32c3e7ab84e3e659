"""What a floor plan means to a body: where it fits, where it may start, and what it can cover."""

import math
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.bits import matches, pop_lowest
from coverdrone.core.drone import FlightDrone
from coverdrone.core.errors import InputError
from coverdrone.core.grid import BLOCKED, ONE_CELL, VISITED, Grid, cell, mark
from coverdrone.core.jit import inlined, per_drone
from coverdrone.core.numeric import Floats, Mask
from coverdrone.core.plane import address_at, centre_of, index_of, length
from coverdrone.core.rays import cast_ray, ray_along
from coverdrone.core.units import CELL_M, ROUNDING
from coverdrone.maps.plan import FloorPlan
from coverdrone.world.floors import Cells, pack

# The flags of a cell, beside `BLOCKED` and `VISITED`.
COVERABLE = 32
START = 16
ROOMY = 8  # no wall is within the footprint of any point of this cell
DARK_SURFACE = 4
GLASS = 2

# The clearance, past the body's radius, of a cell that can be flown over and of one that can be taken off from.
ROUTE_MARGIN_M = 0.1
START_MARGIN_M = 0.3
_KNOWN: WeakKeyDictionary[FloorPlan, dict[tuple[float, float], Cells]] = WeakKeyDictionary()

Pose = tuple[float, float, float]
"""x_m, y_m and heading_deg."""


@dataclass(frozen=True, eq=False)
class MarkedPlan(FloorPlan):
    """A plan that is flown from one pose, measured from its corner. Only what can be reached from it is coverable."""

    mark: Pose = (0.0, 0.0, 0.0)

    @property
    def mark_cell(self) -> tuple[int, int]:
        return int(self.mark[1] / CELL_M), int(self.mark[0] / CELL_M)


def clearance_m(free: NDArray[np.bool_], most_m: float = 2.0) -> NDArray[np.float64]:
    """From each cell's centre to the nearest point of a blocked cell, or `most_m` if that is less.

    A squared distance is a sum of one part for each axis, so the least is found one axis at a time. In half cells, the
    face of a cell n away is 2n − 1 off.
    """
    reach = math.ceil(most_m / CELL_M)
    squares = free * np.uint16((2 * reach) ** 2)
    for _ in range(2):
        padded = np.pad(squares, ((reach, reach), (0, 0)))
        for away in range(1, reach + 1):
            nearer = np.minimum(padded[reach - away : -reach - away], padded[reach + away :][: len(squares)])
            np.minimum(squares, nearer + np.uint16((2 * away - 1) ** 2), out=squares)
        squares = np.ascontiguousarray(squares.T)
    return np.minimum(np.sqrt(np.arange((2 * reach) ** 2 + 1)) * (CELL_M / 2), most_m)[squares]


@inlined
def cover(floor: Grid, x_m: float, y_m: float, footprint_m: float, wanted: int) -> tuple[int, int]:
    """Mark the `wanted` cells in sight within the footprint. Returns their number, and the outline's growth."""
    x, y = int(x_m * (ONE_CELL / CELL_M)), int(y_m * (ONE_CELL / CELL_M))
    roomy, new_cells, outline_change = cell(floor, address_at(floor, x_m, y_m)) & ROOMY, 0, 0
    west, east = max(index_of(x_m - footprint_m, CELL_M), 0), max(index_of(x_m + footprint_m, CELL_M), 0)
    for row in range(max(index_of(y_m - footprint_m, CELL_M), 0), index_of(y_m + footprint_m, CELL_M) + 1):
        uncovered = matches(floor, row * floor.stride + west, east - west + 1, BLOCKED | VISITED | wanted, wanted)
        while uncovered:
            across, uncovered = pop_lowest(uncovered)
            at = row * floor.stride + west + across
            east_m, north_m = centre_of(west + across) - x_m, centre_of(row) - y_m
            distance_m = length(east_m, north_m) + ROUNDING / 2
            if distance_m > footprint_m + ROUNDING:
                continue
            if (
                roomy
                or cast_ray(floor, x, y, ray_along(east_m / distance_m, north_m / distance_m, distance_m)) > distance_m
            ):
                mark(floor, at, VISITED, 0)
                new_cells += 1
                for side in (at + 1, at - 1, at + floor.stride, at - floor.stride):
                    outline_change += 1 if cell(floor, side) & (COVERABLE | VISITED) == COVERABLE else -1
    return new_cells, outline_change


@inlined
def gap_m(floor: Grid, x_m: float, y_m: float, sight_m: float) -> float:
    """The distance to the nearest blocked cell, or `sight_m` if that is less."""
    nearest = sight_m**2
    for row in range(index_of(y_m - sight_m, CELL_M), index_of(y_m + sight_m, CELL_M) + 1):
        for column in range(index_of(x_m - sight_m, CELL_M), index_of(x_m + sight_m, CELL_M) + 1):
            if cell(floor, row * floor.stride + column) & BLOCKED:
                east_m = max(math.fabs(centre_of(column) - x_m) - CELL_M / 2, 0.0)
                north_m = max(math.fabs(centre_of(row) - y_m) - CELL_M / 2, 0.0)
                nearest = min(nearest, east_m**2 + north_m**2)
    return math.sqrt(nearest)


@per_drone
def _cover_from(floor: Grid, points_m: Floats, footprint_m: float, wanted: int, counts: NDArray[np.int64]) -> None:
    for number in range(len(points_m)):
        counts[number] = cover(floor, points_m[number, 0], points_m[number, 1], footprint_m, wanted)[0]


def footprints(floor: Mask, walls: Mask, points_m: Floats, footprint_m: float) -> tuple[Mask, list[int]]:
    """The floor that footprints at these points (x, y) cover, and how many new cells each one does."""
    rim = int(footprint_m / CELL_M) + 1
    flags = np.pad(np.uint8(BLOCKED) * walls + np.uint8(COVERABLE) * floor, rim)
    grid = Grid(np.zeros(1 << flags.size.bit_length(), np.uint8), flags.shape[1])
    grid.cells[: flags.size] = flags.ravel()
    counts = np.zeros(len(points_m), np.int64)
    _cover_from(grid, np.ascontiguousarray(points_m + rim * CELL_M), float(footprint_m), COVERABLE, counts)
    return grid.cells[: flags.size].reshape(flags.shape)[rim:-rim, rim:-rim] & VISITED > 0, counts.tolist()


def centres_m(mask: Mask) -> Floats:
    """The x and y of each of its cells."""
    return np.ascontiguousarray((np.argwhere(mask)[:, ::-1] + 0.5) * CELL_M)


def covered_from(flags: Cells, centres: NDArray[np.bool_], footprint_m: float) -> NDArray[np.bool_]:
    """The cells under a footprint at the centre of any of these cells."""
    (layout,), cells, (ring,) = pack([flags], [0], drones=1)
    ring[:] = BLOCKED
    ring[: len(cells)] = cells
    points_m = centres_m(centres)
    _cover_from(Grid(ring, int(layout["stride"])), points_m, float(footprint_m), 0, np.zeros(len(points_m), np.int64))
    return np.asarray(ring[: len(cells)].reshape(layout["rows"], -1)[:-1, :-1] & VISITED > 0)


def floor_flags(plan: FloorPlan, drone: FlightDrone) -> Cells:
    known, size = _KNOWN.setdefault(plan, {}), (drone.radius_m, drone.footprint_m)
    if size not in known:
        known[size] = _floor_flags(plan, *size)
    return known[size]


def coverable_cells(plan: FloorPlan, drone: FlightDrone) -> int:
    return int(np.count_nonzero(floor_flags(plan, drone) & COVERABLE))


def ideal_s(cells: int, drone: FlightDrone) -> float:
    """The time to cover that many cells at full speed, never over the same floor twice."""
    return cells * CELL_M**2 / (2 * drone.footprint_m * drone.speed_mps)


def _routes(plan: FloorPlan, passable: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The passable region that is flown: the one round the mark, or else the largest."""
    from scipy import ndimage

    if not isinstance(plan, MarkedPlan):
        return FloorPlan.from_free(plan.name, passable).region
    passable[plan.mark_cell] = True
    labels, _ = ndimage.label(passable)
    return np.asarray(labels == labels[plan.mark_cell])


def _floor_flags(plan: FloorPlan, radius_m: float, footprint_m: float) -> Cells:
    route_m, start_m = radius_m + ROUTE_MARGIN_M, radius_m + START_MARGIN_M
    open_m = route_m + footprint_m + CELL_M  # from a cell with more clearance, all in sight is on a route itself
    clearance = clearance_m(plan.region, open_m + CELL_M)
    is_passable, is_start = clearance >= route_m - ROUNDING, clearance >= start_m - ROUNDING
    is_roomy, is_open = clearance > footprint_m + CELL_M - ROUNDING, clearance > open_m
    del clearance  # on the largest maps, it is most of the memory
    if isinstance(plan, MarkedPlan):
        is_start[plan.mark_cell] = True
    if not is_start.any():
        raise InputError(f"map {plan.name} has no place with the {start_m:g} m of clearance that a start needs")
    routes = _routes(plan, is_passable)
    if not (routes & is_start).any():
        raise InputError(f"map {plan.name} has no start with {start_m:g} m of clearance in its largest region")
    flags: Cells = np.zeros(plan.free.shape, np.uint8)
    flags[~plan.region] = BLOCKED
    flags[routes & is_start] = START
    flags[is_roomy] |= ROOMY
    flags[covered_from(flags, routes & ~is_open, footprint_m) | routes] |= COVERABLE
    flags[plan.free & ~plan.region] = 0  # out of the body's reach, but a ray gets there through glass
    return flags
