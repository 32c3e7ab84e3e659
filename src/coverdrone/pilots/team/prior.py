"""A plan as a belief: what it puts on the atlas before any sensor has looked."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from coverdrone.core.grid import BLOCKED
from coverdrone.core.jit import Records
from coverdrone.core.numeric import Mask
from coverdrone.core.units import CELL_M
from coverdrone.onboard.flight.glass import LOOKED_THROUGH_FROM_AFAR, one_close_echo
from coverdrone.onboard.flight.mapping import FENCED, FREE, SEEN_CLOSELY, STRUCK, WALL
from coverdrone.pilots.team.atlas import Atlas
from coverdrone.pilots.team.brief import Mark

_WALL_DEPTH_CELLS = 4  # of a solid block, only so much is drawn
_PANE_CELLS = 7  # a shorter run of thin wall is no pane
_SIDES = np.array([1, 1j, -1, -1j])
_SMOOTHING_CELLS, _LEAST_SLOPE = 1.5, 0.05  # for the direction of a wall that is drawn in steps
_LEAST_AGREEMENT = 0.3  # 1 if every wall follows the two axes
_BLUR_M = 0.07


def draw_plan(atlas: Atlas, marks: Sequence[Mark]) -> None:
    """Only on what is still blank, since an earlier sortie's map has the plan in it as the sensors corrected it."""
    if not (atlas.plan and atlas.plan_box):
        return
    box = atlas.plan_box.widened(1)
    free = np.pad(atlas.plan.free, 1)
    labels, _ = ndimage.label(free)
    cells = [(atlas.from_job(mark).shift_m - box.corner_m) / CELL_M for mark in marks]
    floor = free & np.isin(labels, [labels[int(cell.imag), int(cell.real)] for cell in cells])
    walls = ~free & ndimage.maximum_filter(floor, 2 * _WALL_DEPTH_CELLS + 1)
    # What a ray struck on another day may have been a person, so it is worth a second look when all else is done.
    atlas.flags[box.cells][floor] &= ~np.uint16(STRUCK)
    is_blank = atlas.flags[box.cells] & (FREE | WALL) == 0
    # A wall counts as closely seen, so that a distant look through a dark one does not erase it.
    flags = (FREE * floor + (WALL | SEEN_CLOSELY | STRUCK) * walls) * is_blank
    atlas.draw(box, flags | np.pad(np.zeros(atlas.plan.free.shape, int), 1, constant_values=FENCED))
    # A plan shows where glass could be, so on its floor a drone need not fly as if a pane might end anywhere.
    glass = np.where(floor, LOOKED_THROUGH_FROM_AFAR, _possible_panes(walls, free))
    atlas.square(atlas.glass)[box.cells][is_blank] = glass[is_blank]
    atlas.square(atlas.planned_walls.cells)[box.cells] = BLOCKED * ~free
    atlas.closeness[box.cells] = _closeness(free)
    atlas.axis = atlas.axis or _first_axis(free)
    _lay_surfels(atlas.surfels[box.cells], free, box.corner_m)


def _possible_panes(walls: Mask, free: Mask) -> NDArray[np.int8]:
    """A thin wall counts as having echoed, so that it is known for glass as soon as slanted looks pass through it."""
    echoes = np.zeros(free.shape, np.int8)
    for axis, run in enumerate([(1, _PANE_CELLS), (_PANE_CELLS, 1)]):
        is_thin = walls & np.roll(free, 1, axis) & np.roll(free, -1, axis)
        echoes[ndimage.binary_opening(is_thin, np.ones(run, bool))] = one_close_echo(faces_second_axis=axis == 0)
    return echoes


def _lay_surfels(surfels: Records, free: Mask, corner_m: complex) -> None:
    """One in each free cell that touches a wall, at the middle of the faces that it touches."""
    faces = [free & ~np.roll(free, (-int(side.imag), -int(side.real)), (0, 1)) for side in _SIDES]
    rows, columns = np.nonzero((faces[0] ^ faces[2]) | (faces[1] ^ faces[3]))
    touched = np.array([face[rows, columns] for face in faces])
    toward = _SIDES @ touched
    places_m = corner_m + (columns + 0.5 + 1j * (rows + 0.5) + toward / touched.sum(axis=0) / 2) * CELL_M
    facing = -toward / abs(toward)
    surfels["x_m"][rows, columns], surfels["y_m"][rows, columns] = places_m.real, places_m.imag
    surfels["facing_x"][rows, columns], surfels["facing_y"][rows, columns] = facing.real, facing.imag
    surfels["hits"][rows, columns] = 1


def _first_axis(free: Mask) -> complex:
    """A unit vector that most walls follow or are square to, or 0 if they agree on none."""
    east, north = (
        ndimage.gaussian_filter(free.astype(np.float32), _SMOOTHING_CELLS, order) for order in ((0, 1), (1, 0))
    )
    is_steep = np.hypot(east, north) > _LEAST_SLOPE
    agreement = np.exp(4j * np.arctan2(north[is_steep], east[is_steep])).sum() / max(is_steep.sum(), 1)
    return complex(np.exp(1j * np.angle(agreement) / 4)) if abs(agreement) > _LEAST_AGREEMENT else 0j


def _closeness(free: Mask) -> NDArray[np.float32]:
    """1 in the cells on both sides of a wall's face, and falling away from them."""
    is_face = ndimage.maximum_filter(free, 3) & ~ndimage.minimum_filter(free, 3)
    apart_m = ndimage.distance_transform_edt(~is_face) * CELL_M
    return np.exp(-((apart_m / _BLUR_M) ** 2) / 2).astype(np.float32)
