"""A plan as a belief: what it puts on a drone's map before any sensor has looked."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from coverdrone.core.jit import Records
from coverdrone.core.units import CELL_M
from coverdrone.onboard.flight.glass import one_close_echo
from coverdrone.onboard.flight.mapping import FREE, SEEN_CLOSELY, STRUCK, WALL
from coverdrone.pilots.team.survey import Mask

_WALL_DEPTH_CELLS = 4  # of a solid block, only so much is drawn
_PANE_CELLS = 7  # a shorter run of thin wall is no pane
_SIDES = (1, 1j, -1, -1j)
ECHOES = 1
_SMOOTHING_CELLS, _LEAST_SLOPE, _LEAST_AGREEMENT = 1.5, 0.05, 0.3
_BLUR_M = 0.07


def floor_round(free: Mask, places_m: Sequence[complex]) -> Mask:
    """The free cells that are joined to one of the places."""
    labels, _ = ndimage.label(free)
    return np.isin(labels, [labels[int(place.imag / CELL_M), int(place.real / CELL_M)] for place in places_m]) & free


def planned_flags(floor: Mask, free: Mask) -> tuple[NDArray[np.uint16], NDArray[np.int8]]:
    """For the map, and for its layer of glass.

    A wall counts as closely seen, so that a distant look through a dark one does not erase it. A thin one also counts
    as having echoed, so that it is known for glass as soon as slanted looks pass through it.
    """
    walls = ~free & ndimage.maximum_filter(floor, 2 * _WALL_DEPTH_CELLS + 1)
    flags = (FREE * floor + (WALL | SEEN_CLOSELY | STRUCK) * walls).astype(np.uint16)
    echoes = np.zeros(free.shape, np.int8)
    for axis in (0, 1):
        is_thin = walls & np.roll(free, 1, axis) & np.roll(free, -1, axis)
        run = np.ones((1, _PANE_CELLS) if axis == 0 else (_PANE_CELLS, 1), bool)
        echoes[ndimage.binary_opening(is_thin, run)] = one_close_echo(faces_second_axis=axis == 0) * ECHOES
    return flags, echoes


def lay_surfels(surfels: Records, free: Mask, corner_m: complex) -> None:
    """One in each free cell that touches a wall, at the middle of the faces that it touches."""
    blocked = np.pad(~free, 1, constant_values=True)
    faces = [free & np.roll(blocked, (-int(side.imag), -int(side.real)), (0, 1))[1:-1, 1:-1] for side in _SIDES]
    rows, columns = np.nonzero((faces[0] ^ faces[2]) | (faces[1] ^ faces[3]))
    touched = np.array([face[rows, columns] for face in faces])
    toward = np.array(_SIDES) @ touched
    places_m = corner_m + (columns + 0.5 + 1j * (rows + 0.5) + toward / touched.sum(axis=0) / 2) * CELL_M
    facing = -toward / abs(toward)
    surfels["x_m"][rows, columns], surfels["y_m"][rows, columns] = places_m.real, places_m.imag
    surfels["facing_x"][rows, columns], surfels["facing_y"][rows, columns] = facing.real, facing.imag
    surfels["hits"][rows, columns] = 1


def first_axis(free: Mask) -> complex:
    """A unit vector that most walls follow or are square to, or 0 if they agree on none."""
    floor = free.astype(np.float32)
    slopes = sum(
        side * ndimage.gaussian_filter(floor, _SMOOTHING_CELLS, order, mode="constant")
        for side, order in ((1, (0, 1)), (1j, (1, 0)))
    )
    slopes = np.asarray(slopes)[abs(slopes) > _LEAST_SLOPE]
    agreement = np.mean((slopes / abs(slopes)) ** 4)
    return complex(np.exp(1j * np.angle(agreement) / 4)) if abs(agreement) > _LEAST_AGREEMENT else 0j


def closeness(free: Mask) -> NDArray[np.float32]:
    """For each cell: 1 on a surface, and falling away to either side."""
    is_face = ndimage.maximum_filter(free, 3) & ~ndimage.minimum_filter(free, 3, mode="constant")
    apart_m = ndimage.distance_transform_edt(~is_face) * CELL_M
    return np.exp(-((apart_m / _BLUR_M) ** 2) / 2).astype(np.float32)
