"""Porches, balconies, gardens and parts of the page that lie within the outline.

A building's outer wall is its heaviest. So a space is outdoors if its front, which parts it from the outside, is far
lighter than the walls that part it from the other rooms, or only somewhat lighter and it opens onto such a space.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, sparse
from scipy.sparse import csgraph

from coverdrone.core.numeric import Mask
from coverdrone.maps.drawing.lines import bridges
from coverdrone.maps.drawing.morphology import Labels, counts, grown, pieces, thick, unpooled
from coverdrone.maps.drawing.walls import Walls

_STEP_PX = 2
_BLUR_PX = 4
_JAMB_M = 0.3
_WIDEST_DOOR_M = 2.0
_NARROWEST_SPACE_M = 0.5
_SHORTEST_FRONT_M = 1.3  # a front door is narrower
_PIER_PERCENTILE = 75  # of a front's thickness, so a room with a wide window is judged by the wall beside it
_PARTITION_PERCENTILE = 25  # of its inner walls' thickness, so a room with one partition is judged by that
_THICKEST_WALL_M = 0.5  # what is thicker may be a chimney, or dark furniture
_LIGHTER = 0.9
_FAR_LIGHTER = 0.6
_BLANK_SHARE = 0.25  # of a front, with nothing drawn along it
_MOST = 0.8
_OUTSIDE = 0


class _Borders(NamedTuple):
    """Each step along the middle of each wall, once from either side."""

    here: Labels
    there: Labels
    thickness_m: NDArray[np.float64]
    is_window: Mask
    is_blank: Mask

    @property
    def is_open(self) -> Mask:
        return np.asarray((self.thickness_m == 0) & (self.here != _OUTSIDE) & (self.there != _OUTSIDE))


def outdoors(walls: Walls, floor: Mask, doors: Mask, pixel_m: float) -> Mask:
    """The parts of the floor that are outdoors."""
    if walls.style == "single lines":  # which all weigh the same
        return np.zeros_like(floor)
    doorways, _ = bridges(walls.fabric, _JAMB_M / pixel_m, _WIDEST_DOOR_M / pixel_m, (walls.ink, walls.ink))
    between = doors | doorways | walls.openings & grown(walls.ink, 1)
    cores = pieces(thick(floor & ~between, _NARROWEST_SPACE_M / pixel_m)[::_STEP_PX, ::_STEP_PX])
    nearest = ndimage.distance_transform_edt(cores == 0, return_distances=False, return_indices=True)
    spaces = cores[tuple(nearest)] * floor[::_STEP_PX, ::_STEP_PX]
    step_m = _STEP_PX * pixel_m
    borders = _borders(spaces, walls, floor, pixel_m)
    areas = counts(spaces)
    may_be, plainly = np.zeros((2, len(areas)), bool)
    fronts_m = np.bincount(borders.here[borders.there == _OUTSIDE], minlength=len(areas)) * step_m
    for space in np.flatnonzero(fronts_m > _SHORTEST_FRONT_M):
        own = borders.here == space
        may_be[space], plainly[space] = _evidence(_Borders(*(each[own] for each in borders)), step_m)
    suites = _suites(may_be, borders)
    is_out = np.isin(suites, suites[plainly])
    suites = _suites(is_out, borders)
    for suite in np.unique(suites[is_out]):
        is_out[suites == suite] = not _is_needed(suites == suite, suites, borders, areas, step_m)
    return floor & grown(unpooled(is_out[spaces], _STEP_PX, floor.shape), 1)


def _borders(spaces: Labels, walls: Walls, floor: Mask, pixel_m: float) -> _Borders:
    glazed = walls.openings & grown(walls.openings & walls.ink & ~grown(walls.all, 2), _JAMB_M / pixel_m)
    masks = walls.all | walls.bands, grown(walls.windows & ~floor, 1), grown(walls.ink | walls.all | glazed, _BLUR_PX)
    built, window, drawn = (mask[::_STEP_PX, ::_STEP_PX] for mask in masks)
    built = ndimage.binary_fill_holes(built | (spaces > 0)) & (spaces == 0)
    steps, nearest = ndimage.distance_transform_edt(built, return_indices=True)
    owners = spaces[tuple(nearest)]
    cells = np.arange(owners.size).reshape(owners.shape)
    south, west = cells[:-1][owners[:-1] != owners[1:]], cells[:, :-1][owners[:, :-1] != owners[:, 1:]]
    near = np.concatenate([south, west])
    far = np.concatenate([south + owners.shape[1], west + 1])
    near, far = np.concatenate([near, far]), np.concatenate([far, near])
    thickness_m = (steps.flat[near] + steps.flat[far]) * _STEP_PX * pixel_m
    return _Borders(owners.flat[near], owners.flat[far], thickness_m, window.flat[near], ~drawn.flat[near])


def _evidence(own: _Borders, step_m: float) -> tuple[bool, bool]:
    """Whether a space may be outdoors, and whether it plainly is."""
    outer = own.there == _OUTSIDE
    inner = ~outer & (own.thickness_m > 0) & (own.thickness_m < _THICKEST_WALL_M)
    if np.count_nonzero(inner) * step_m < _SHORTEST_FRONT_M:
        return True, False
    usual_m, pier_m = np.percentile(own.thickness_m[outer], [50, _PIER_PERCENTILE])
    inner_m = np.percentile(own.thickness_m[inner], _PARTITION_PERCENTILE)
    blank = own.is_blank[outer]
    is_open = blank.mean() > _BLANK_SHARE and blank.sum() * step_m > _WIDEST_DOOR_M
    is_lighter = bool(usual_m < _LIGHTER * inner_m)
    return is_lighter, is_lighter and bool(is_open or pier_m < _FAR_LIGHTER * inner_m)


def _suites(kinds: Mask, borders: _Borders) -> Labels:
    """By space: a number that it shares with all of its kind that it opens onto."""
    linked = borders.is_open & (kinds[borders.here] == kinds[borders.there])
    links = sparse.coo_array((np.ones(linked.sum()), (borders.here[linked], borders.there[linked])), (len(kinds),) * 2)
    return np.asarray(csgraph.connected_components(links)[1])


def _is_needed(suite: Mask, suites: Labels, borders: _Borders, areas: NDArray[np.intp], step_m: float) -> bool:
    """Whether this is the only way between two parts of the floor, or a glazed hall round a core with no windows."""
    leaving = suite[borders.here] & ~suite[borders.there]
    served = np.bincount(suites, areas)[np.unique(suites[borders.there[leaving & borders.is_open]])]
    overlooked_m = np.count_nonzero(leaving & borders.is_window & (borders.there != _OUTSIDE)) * step_m
    blank_m = np.count_nonzero(leaving & borders.is_blank & (borders.there == _OUTSIDE)) * step_m
    is_hall = 2 * areas[suite].sum() > areas.sum() and max(overlooked_m, blank_m) < _WIDEST_DOOR_M
    return bool(is_hall or served.max(initial=0) < _MOST * served.sum())
