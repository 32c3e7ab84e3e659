"""Doors that are drawn with a threshold, and so look like a window or a length of hollow wall."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.cluster.hierarchy import DisjointSet

from coverdrone.core.units import CELL_M
from coverdrone.maps.drawing.morphology import Mask, counts, grown, pieces, spans_px, thick
from coverdrone.maps.drawing.lines import straight_runs
from coverdrone.maps.drawing.walls import Walls

_NARROWEST_DOOR_M = 0.5
_WIDEST_LEAF_M = 1.2
_USUAL_DOOR_M = 0.85
_DEEPEST_DOOR_M = 0.6
_THICKEST_LEAF_M = 0.13
_STEP_M = 0.2  # from a threshold, to see which room it gives on to
_SMALLEST_ROOM_M2 = 1.0
_LINE_M = 0.08  # on each side of a threshold, with its blur
_SWING_RAD = np.radians(np.linspace(15, 75, 13))


class _Gap(NamedTuple):
    """A rectangle in a wall. Points are (row, column), and `along` and `across` reach from its centre to its sides."""

    centre: NDArray[np.float64]
    along: NDArray[np.float64]
    across: NDArray[np.float64]

    @property
    def width_px(self) -> float:
        return 2 * float(np.hypot(*self.along))


def doorways(walls: Walls, inside: Mask, pixel_m: float) -> Mask:
    """A gap is a door if a leaf swings from it, or if it is the likeliest way into a room that has no other."""
    rooms = pieces(thick(inside & ~walls.all, CELL_M / pixel_m), corners_join=False)
    areas_m2 = counts(rooms) * pixel_m**2
    open_sides_m = counts(rooms, grown(~inside & ~grown(walls.all, _LINE_M / pixel_m), 1)) * pixel_m
    is_terrace = (open_sides_m > np.maximum(_WIDEST_LEAF_M, 0.7 * np.sqrt(areas_m2))) & (areas_m2 < areas_m2.max())
    is_room = (areas_m2 >= _SMALLEST_ROOM_M2) & ~is_terrace
    light = walls.all & walls.ink & ~grown(thick(walls.all, _THICKEST_LEAF_M / pixel_m), 1)
    joined = DisjointSet(range(len(is_room)))
    doors = np.zeros_like(inside)
    for gap, is_surely_door in _likeliest_first(walls, light, pixel_m):
        beyond = gap.across * (1 + _STEP_M / pixel_m / np.hypot(*gap.across))
        here, there = rooms[_indices(gap.centre + np.array([beyond, -beyond]), rooms.shape)]
        is_way_in = is_room[here] and is_room[there] and joined.merge(here, there)
        if is_way_in or (is_surely_door and here and there):
            along, across = (np.linspace(-side, side, 4 * int(np.hypot(*side)) + 2) for side in (gap.along, gap.across))
            doors[_indices(gap.centre + along[:, None] + across, doors.shape)] = True

    # What still shuts off a room, and is lightly drawn, is a bold arc, a wardrobe's front or a dimension line.
    short = pieces(light & ~straight_runs(light, _WIDEST_LEAF_M / pixel_m))
    arcs = np.take(spans_px(short).min(axis=1) * pixel_m > _NARROWEST_DOOR_M, short)
    barriers = pieces(walls.partitions | arcs)
    beside = grown(barriers > 0, 2) & is_room[rooms]
    touching = np.unique(np.column_stack([grown(barriers, 2)[beside], rooms[beside]]), axis=0)
    false = [one for (one, here), (other, there) in pairwise(touching) if one == other and joined.merge(here, there)]
    return doors | np.isin(barriers, false)


def _likeliest_first(walls: Walls, light: Mask, pixel_m: float) -> list[tuple[_Gap, bool]]:
    """Each gap that may be a door, and whether it surely is."""
    strokes = grown(walls.ink & ~walls.all, 1)
    blanks = (walls.all if walls.style == "hollow" else walls.windows | walls.partitions) & ~walls.ink
    gaps = [(gap, _has_swing(gap, strokes)) for mask in (walls.windows, blanks) for gap in _gaps(mask, pixel_m)]
    gaps += [(gap, False) for gap in _gaps(light, pixel_m) if _has_swing(gap, strokes)]  # a leaf drawn shut
    return sorted(gaps, key=lambda each: (not each[1], abs(each[0].width_px * pixel_m - _USUAL_DOOR_M)))


def _gaps(mask: Mask, pixel_m: float) -> Iterator[_Gap]:
    labels, _ = ndimage.label(mask)
    for label, box in enumerate(ndimage.find_objects(labels), 1):
        if not 0.7 * _NARROWEST_DOOR_M < max(side.stop - side.start for side in box) * pixel_m < 2 * _WIDEST_LEAF_M:
            continue
        points = np.argwhere(labels[box] == label) + np.array([box[0].start, box[1].start])
        variances, axes = np.linalg.eigh(np.cov(points.T))
        depth_px, width_px = np.sqrt(12 * variances.clip(0))  # of an evenly filled rectangle
        if depth_px * pixel_m < _DEEPEST_DOOR_M and _NARROWEST_DOOR_M < width_px * pixel_m < 2 * _WIDEST_LEAF_M:
            yield _Gap(
                points.mean(axis=0), axes[:, 1] * (width_px / 2 + 0.5), axes[:, 0] * (depth_px / 2 + _LINE_M / pixel_m)
            )


def _has_swing(gap: _Gap, strokes: Mask) -> bool:
    """Whether an arc is drawn about either end, for one leaf or for one of a pair."""
    along = gap.along / np.hypot(*gap.along)
    across = gap.across / np.hypot(*gap.across)
    for end in -1, 1:
        for side in -1, 1:
            arc = -end * np.outer(np.cos(_SWING_RAD), along) + side * np.outer(np.sin(_SWING_RAD), across)
            hinges = gap.centre + end * gap.along + side * np.outer(np.linspace(-0.5, 1, 5), gap.across)
            for leaves in 1, 2:
                radii_px = gap.width_px / leaves * np.linspace(0.7, 1.15, 10)
                inked = strokes[_indices(hinges[:, None, None] + radii_px[:, None, None] * arc, strokes.shape)].mean(
                    axis=2
                )
                if inked.max() > 0.85 and np.median(inked) < 0.5:  # and not a patterned floor
                    return True
    return False


def _indices(points: NDArray[np.float64], shape: tuple[int, ...]) -> tuple[NDArray[np.intp], ...]:
    return tuple(np.moveaxis(np.rint(points).astype(np.intp).clip(0, np.array(shape) - 1), -1, 0))
