"""Where a building differs from its plan. What may be noise, a wall drawn thick or a passer-by is left out."""

from typing import Literal, NamedTuple

import numpy as np
import shapely
from scipy import ndimage

from coverdrone.core.numeric import Floats, Mask
from coverdrone.core.units import CELL_M
from coverdrone.maps.cells import Patch, mask_at, near, patches
from coverdrone.maps.plan import FloorPlan
from coverdrone.pilots.team.survey import Survey
from coverdrone.reports.job.floor import WALL_BLUR_M, added_obstacles

_PERSON_M = 0.65  # across, as cones draw one
_PERSON_M2 = 0.225  # and the most that one leaves behind who has stood still
_THICKEST_WALL_M = 0.3  # that long cones add to a wall
_LEAST_M2 = 0.035  # anything smaller is noise
_DOOR_M = 1.8, 0.6  # the longest and the thickest
_ROOM_CELLS = 15  # either side of a door, in which to look for the floor that it parts
_LEAST_SIDE_M2 = 0.8  # of that floor, on each side

Kind = Literal["obstacle added", "door shut", "wall or obstacle gone"]


class Change(NamedTuple):
    kind: Kind
    patch: Patch
    length_m: float
    width_m: float


def find_changes(survey: Survey, plan: FloorPlan, flown_m: Floats) -> list[Change]:
    """The longest first. `flown_m` are points of the paths: glass may look like a gap, but cannot be flown through."""
    changes = []
    is_by_a_wall = near(~plan.free, _THICKEST_WALL_M)
    for patch in patches(plan.frame, added_obstacles(survey, plan), _LEAST_M2):
        sides_m = _sides_m(patch)
        if np.less_equal(sides_m, _DOOR_M).all() and _parts_the_floor(patch, plan):
            changes.append(Change("door shut", patch, *sides_m))
        elif (sides_m[0] > _PERSON_M or patch.area_m2 > _PERSON_M2) and not is_by_a_wall[patch.cells].all():
            changes.append(Change("obstacle added", patch, *sides_m))
    flown = mask_at(plan.frame, plan.free.shape, flown_m)
    for patch in patches(plan.frame, survey.seen & survey.floor & ~plan.free, _LEAST_M2):
        if flown[patch.cells].any():
            changes.append(Change("wall or obstacle gone", patch, *_sides_m(patch)))
    return sorted(changes, key=lambda change: -change.length_m)


def _sides_m(patch: Patch) -> tuple[float, float]:
    """The length and the width of the smallest rectangle round it."""
    rows, columns = patch.cells
    corners = np.concatenate([np.column_stack([rows + up, columns + across]) for up in (0, 1) for across in (0, 1)])
    rectangle = shapely.get_coordinates(shapely.oriented_envelope(shapely.multipoints(corners)))
    width_m, length_m = sorted(np.linalg.norm(np.diff(rectangle[:3], axis=0), axis=1) * CELL_M)
    return float(length_m), float(width_m)


def _parts_the_floor(patch: Patch, plan: FloorPlan) -> bool:
    """Whether it runs from wall to wall, with floor on both sides."""
    box = tuple(slice(max(each.min() - _ROOM_CELLS, 0), each.max() + _ROOM_CELLS) for each in patch.cells)
    own = np.zeros_like(plan.free[box])
    own[tuple(cells - side.start for cells, side in zip(patch.cells, box, strict=True))] = True
    before: Mask = ndimage.binary_propagation(own, mask=plan.free[box])
    labels, _ = ndimage.label(before & ~near(own, WALL_BLUR_M))
    return int(np.count_nonzero(np.bincount(labels.ravel())[1:] * CELL_M**2 >= _LEAST_SIDE_M2)) > 1
