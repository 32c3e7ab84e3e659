"""Doors that look like a window or a length of wall, as they are drawn with a threshold or with no gap at all."""

import math
from collections.abc import Iterator
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.cluster.hierarchy import DisjointSet

from coverdrone.core.numeric import Mask
from coverdrone.core.units import CELL_M
from coverdrone.maps.drawing.lines import main_angle_rad, straight_runs
from coverdrone.maps.drawing.morphology import Labels, counts, grown, pieces, spans_px, thick
from coverdrone.maps.drawing.walls import Walls

_NARROWEST_DOOR_M = 0.5
_WIDEST_LEAF_M = 1.2
_USUAL_DOOR_M = 0.85
_DEEPEST_DOOR_M = 0.6
_THICKEST_LEAF_M = 0.13
_STEP_M = 0.3  # from a threshold to its room, past any furniture against the wall
_SMALLEST_ROOM_M2 = 1.0
_OPEN_SIDE = 0.7  # of a side of a room, with no wall, makes it a terrace
_ARC_SHARE = 0.85
_BESIDE_ARC_M = 0.15
_INK_BESIDE_ARC = 0.35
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
    is_terrace = open_sides_m > np.maximum(_WIDEST_LEAF_M, _OPEN_SIDE * np.sqrt(areas_m2))
    is_room = (areas_m2 >= _SMALLEST_ROOM_M2) & (~is_terrace | (areas_m2 == areas_m2.max()))
    light = walls.all & walls.ink & ~grown(thick(walls.all, _THICKEST_LEAF_M / pixel_m), 1)
    solid = thick(walls.fabric & walls.ink, _THICKEST_LEAF_M / pixel_m)
    joined = DisjointSet(range(len(is_room)))
    doors = np.zeros_like(inside)
    strokes = grown(walls.ink & ~walls.all, 1)

    def cut(gap: _Gap, is_surely_door: bool, *, through_walls: bool) -> None:
        depth_px = np.hypot(*gap.across)
        outwards = np.outer(np.arange(depth_px, depth_px + _STEP_M / pixel_m), gap.across / depth_px)
        sides = gap.centre + np.array([outwards, -outwards])
        met = rooms[_indices(sides, rooms.shape)]
        first = [0, 1], (met > 0).argmax(axis=1)
        here, there = met[first]
        samples = 2 * math.ceil(gap.width_px + 2 * _STEP_M / pixel_m)
        near, far = sides[first]
        through = np.linspace(near, far, samples)
        if not through_walls and solid[_indices(through, solid.shape)].any():
            return
        is_way_in = is_room[here] and is_room[there] and joined.merge(here, there)
        if is_way_in or (is_surely_door and here and there):
            points = through + np.linspace(-gap.along, gap.along, samples)[:, None]
            doors[_indices(points, doors.shape)] = True

    for gap, is_surely_door in _likeliest_first(walls, light, strokes, pixel_m):
        cut(gap, is_surely_door, through_walls=False)
    false_barriers = _false_barriers(walls, light, rooms * is_room[rooms], joined, pixel_m)
    suites = np.array([joined[room] for room in range(len(is_room))])
    is_shut_off = is_room & (suites != np.bincount(suites, areas_m2).argmax())
    for gap in _under_arcs(walls, strokes, grown(is_shut_off[rooms], _DEEPEST_DOOR_M / pixel_m), pixel_m):
        cut(gap, False, through_walls=True)
    return doors & walls.all | false_barriers


def _false_barriers(walls: Walls, light: Mask, rooms: Labels, joined: "DisjointSet[int]", pixel_m: float) -> Mask:
    """What still shuts off a room, and is lightly drawn, is a bold arc, a wardrobe's front or a dimension line."""
    short = pieces(light & ~straight_runs(light, _WIDEST_LEAF_M / pixel_m))
    arcs = np.take(spans_px(short).min(axis=1) * pixel_m > _NARROWEST_DOOR_M, short)
    barriers = pieces(walls.partitions | arcs)
    beside = grown(barriers > 0, 2) & (rooms > 0)
    touching = np.unique(np.column_stack([grown(barriers, 2)[beside], rooms[beside]]), axis=0)
    false = [one for (one, here), (other, there) in pairwise(touching) if one == other and joined.merge(here, there)]
    return np.isin(barriers, false)


def _likeliest_first(walls: Walls, light: Mask, strokes: Mask, pixel_m: float) -> list[tuple[_Gap, bool]]:
    """Each gap that may be a door, and whether it surely is."""
    blanks = (walls.all if walls.style == "hollow" else walls.windows | walls.partitions) & ~walls.ink
    gaps = [(gap, _has_swing(gap, strokes)) for mask in (walls.windows, blanks) for gap in _gaps(mask, pixel_m)]
    gaps = [(gap, swings) for gap, swings in gaps if swings or gap.width_px * pixel_m < _WIDEST_LEAF_M]
    gaps += [(gap, False) for gap in _gaps(light, pixel_m) if _has_swing(gap, strokes)]  # a leaf drawn shut
    return sorted(gaps, key=lambda each: (not each[1], abs(each[0].width_px * pixel_m - _USUAL_DOOR_M)))


def _under_arcs(walls: Walls, strokes: Mask, where: Mask, pixel_m: float) -> Iterator[_Gap]:
    """Each length of wall from which a leaf swings, whatever is drawn there."""
    faces = where & grown(walls.all, _LINE_M / pixel_m) & grown(~walls.all, _LINE_M / pixel_m)
    every_hinge = 2 * np.argwhere(faces[::2, ::2])
    if not len(every_hinge):
        return
    lines = grown(walls.ink & ~grown(walls.all, 2), 1)
    angles_rad = main_angle_rad(walls.fabric) + np.arange(4) * math.pi / 2
    radii_px = np.arange(_WIDEST_LEAF_M / pixel_m, _NARROWEST_DOOR_M / pixel_m, -2)
    for angle_rad, side in product(angles_rad, (-1, 1)):
        along = np.array([math.sin(angle_rad), math.cos(angle_rad)])
        across = side * np.array([along[1], -along[0]])
        arc = np.outer(np.cos(_SWING_RAD), along) + np.outer(np.sin(_SWING_RAD), across)
        leaf = np.outer(np.linspace(_STEP_M, _NARROWEST_DOOR_M, 5) / pixel_m, across)  # which a corner shower lacks
        with_leaf = every_hinge[lines[_indices(every_hinge[:, None] + leaf, where.shape)].all(axis=1)]
        for radius_px in radii_px:
            hinges = with_leaf
            for point in radius_px * arc:
                hinges = hinges[strokes[_indices(hinges + point, where.shape)]]
            beside = (radius_px + np.array([-1, 1]) * _BESIDE_ARC_M / pixel_m)[:, None, None] * arc
            inked = strokes[_indices(hinges[:, None, None] + beside, where.shape)].mean(axis=2)
            for hinge in hinges[inked.max(axis=1) < _INK_BESIDE_ARC]:  # and not a patterned floor
                yield _Gap(hinge + along * radius_px / 2, along * radius_px / 2, across * _STEP_M / 2 / pixel_m)


def _gaps(mask: Mask, pixel_m: float) -> Iterator[_Gap]:
    labels = pieces(mask, corners_join=False)
    for label, box in enumerate(ndimage.find_objects(labels), 1):
        if not _NARROWEST_DOOR_M < math.hypot(*labels[box].shape) * pixel_m < 3 * _WIDEST_LEAF_M:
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
                points = hinges[:, None, None] + radii_px[:, None, None] * arc
                inked = strokes[_indices(points, strokes.shape)].mean(axis=2)
                if inked.max() > _ARC_SHARE and np.median(inked) < 0.5:  # and not a patterned floor
                    return True
    return False


def _indices(points: NDArray[np.float64], shape: tuple[int, ...]) -> tuple[NDArray[np.intp], ...]:
    return tuple(np.moveaxis(np.rint(points).astype(np.intp).clip(0, np.array(shape) - 1), -1, 0))
