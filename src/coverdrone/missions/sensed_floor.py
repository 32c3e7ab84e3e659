"""The floor as a flight sensed it, and how much of that it covered. The rules' footprint is laid on the drone's map."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from coverdrone.core.drone import FlightDrone
from coverdrone.core.numeric import EIGHT_CONNECTED, Floats, Mask
from coverdrone.core.units import CELL_M, ROUNDING
from coverdrone.core.zones import Fence
from coverdrone.onboard.flight.computer import KnownMap
from coverdrone.world.flight.floor import ROUTE_MARGIN_M, centres_m, footprints

_RIM_CELLS = 3  # of unseen floor round the map, which is as wide as a speck is not
_DOORWAY_M = 0.5  # the narrowest gap that counts as a way on, as sensed: a cone makes a door look narrower
_LEAST_EDGE_M = 0.5  # of open edge, beyond an opening
_LEAST_AREA_M2 = 1.5  # or else of floor
_MOST_NAMED = 4  # openings, in a sentence


class Opening(NamedTuple):
    """A way on that the drone did not take, at the point nearest to its path."""

    x_m: float
    y_m: float
    seen_m2: float  # beyond it
    open_edge_m: float
    too_narrow: bool  # for the body and its margin, as sensed


@dataclass(frozen=True)
class SensedFloor:
    """Masks are indexed [y, x]. What is neither free nor wall was never seen."""

    origin_m: tuple[float, float]
    free: Mask
    walls: Mask
    fenced_off: Mask
    covered: Mask
    missed: Mask  # the footprint could have reached it, or it is beyond an opening
    open_edge: Mask  # where the floor goes on unseen
    openings: list[Opening]  # the largest first
    covered_m2: Floats  # by each tick

    @property
    def out_of_reach(self) -> Mask:
        return self.free & ~(self.covered | self.missed | self.fenced_off)

    @property
    def share(self) -> float:
        """Of the floor that it covered or missed. Whatever it never saw is not counted."""
        return int(self.covered.sum()) / max(int((self.covered | self.missed).sum()), 1)


def describe_openings(openings: Sequence[Opening]) -> str:
    named = openings[:_MOST_NAMED]
    places = [f"({each.x_m:.1f}, {each.y_m:.1f}) m" + ", too narrow for it" * each.too_narrow for each in named]
    count = f"{len(openings)} opening" + "s" * (len(openings) > 1)
    more = f"; and {len(openings) - _MOST_NAMED} more" * (len(openings) > _MOST_NAMED)
    return f"More floor lies beyond {count} that it did not go through, near {'; '.join(places)}{more}."


def sensed_floor(
    known: KnownMap, drone: FlightDrone, path_m: Floats, covering_ticks: int, fence: Fence | None
) -> SensedFloor:
    """Only the first `covering_ticks` of the path count, since a landing covers nothing."""
    origin_m, free, walls = _cropped(known, path_m)
    path_m = path_m - origin_m
    fenced_off = _outside(fence, free, origin_m) if fence else np.zeros_like(free)
    floor = free & ~fenced_off
    covered, counts = footprints(floor, walls, path_m[:covering_ticks], drone.footprint_m)
    covered_m2 = np.cumsum(counts + [0] * (len(path_m) - len(counts))) * CELL_M**2

    flown = np.zeros_like(free)
    flown[tuple((path_m // CELL_M).astype(int).T[::-1])] = True
    body_m = drone.radius_m + ROUTE_MARGIN_M
    routes = _reachable(flown, floor, walls | fenced_off, body_m)
    ways = _reachable(flown, floor, walls | fenced_off, min(_DOORWAY_M / 2, body_m))
    coverable, _ = footprints(floor, walls, centres_m(routes), drone.footprint_m)
    unseen = ndimage.binary_opening(~(free | walls), EIGHT_CONNECTED)  # a speck of unseen floor leads nowhere
    open_edge = ways & ndimage.binary_dilation(unseen)
    openings, beyond = _openings(ways & ~covered, open_edge, routes, path_m, origin_m)
    # Sensed walls are ragged, and shade cells at the rim of a footprint that the true wall does not.
    in_range, _ = footprints(floor, np.zeros_like(walls), path_m[:covering_ticks], drone.footprint_m)
    shaded = in_range & ndimage.binary_dilation(covered)
    missed = (coverable | beyond) & ~(covered | shaded)
    return SensedFloor(origin_m, free, walls, fenced_off, covered, missed, open_edge, openings, covered_m2)


def _cropped(known: KnownMap, path_m: Floats) -> KnownMap:
    """To the path and what was seen from it."""
    corner = np.round(np.array(known.origin_m) / CELL_M).astype(int)
    is_seen = known.free | known.walls
    seen = np.argwhere(is_seen)[:, ::-1] + corner
    cells = np.concatenate([seen, (path_m // CELL_M).astype(int)])
    low = cells.min(axis=0) - _RIM_CELLS
    free, walls = np.zeros((2, *(cells.max(axis=0) + _RIM_CELLS - low + 1)[::-1]), bool)
    places = tuple((seen - low).T[::-1])
    free[places] = known.free[is_seen]
    walls[places] = known.walls[is_seen]
    return KnownMap((float(low[0] * CELL_M), float(low[1] * CELL_M)), free, walls)


def _outside(fence: Fence, free: Mask, origin_m: tuple[float, float]) -> Mask:
    outside = np.zeros_like(free)
    outside[free] = ~fence.allows(*(centres_m(free) + origin_m).T)
    return outside


def _reachable(flown: Mask, floor: Mask, blocked: Mask, clearance_m: float) -> Mask:
    """The floor that is joined to the path by cells whose centres are that far from every blocked cell."""
    cells = int(clearance_m / CELL_M) + 1
    sides_m = np.maximum(abs(np.arange(-cells, cells + 1)) - 0.5, 0) * CELL_M
    too_near = np.hypot(sides_m[:, None], sides_m) < clearance_m - ROUNDING
    fits = floor & ~ndimage.binary_dilation(blocked, too_near, mask=floor)
    return np.asarray(ndimage.binary_propagation(flown, mask=fits | flown))


def _openings(
    unvisited: Mask, open_edge: Mask, routes: Mask, path_m: Floats, origin_m: tuple[float, float]
) -> tuple[list[Opening], Mask]:
    """One for each patch of unvisited floor that is large or goes on unseen, and those patches."""
    labels, _ = ndimage.label(unvisited, EIGHT_CONNECTED)
    path = KDTree(path_m)
    openings = []
    beyond = np.zeros_like(unvisited)
    for label, box in enumerate(ndimage.find_objects(labels), 1):
        patch = labels[box] == label
        area_m2 = round(float(patch.sum()) * CELL_M**2, 2)
        edge_m = round(float((patch & open_edge[box]).sum()) * CELL_M, 1)
        if edge_m >= _LEAST_EDGE_M or area_m2 >= _LEAST_AREA_M2:
            points_m = centres_m(patch) + np.array([box[1].start, box[0].start]) * CELL_M
            x_m, y_m = (points_m[np.argmin(path.query(points_m)[0])] + origin_m).round(2).tolist()
            openings.append(Opening(x_m, y_m, area_m2, edge_m, not (patch & routes[box]).any()))
            beyond[box] |= patch
    return sorted(openings, key=lambda opening: -opening.seen_m2), beyond
