"""What lies along straight lines through a mask. Every size here is in pixels."""

import math

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.numeric import Mask
from coverdrone.maps.drawing.morphology import grown, pooled, thick, unpooled

_FILLED_SHARE = 0.85
_RUN_ANGLES_RAD = np.radians(np.arange(0, 180, 3))


def straight_runs(mask: Mask, length_px: float) -> Mask:
    """The parts of a mask that a straight line of this length fits in, at any angle."""
    reach = math.ceil(length_px / 2)  # at half the size, which is eight times as quick
    padded = np.pad(pooled(mask, 2), reach)
    flat = padded.ravel()
    points = np.flatnonzero(flat)
    found = np.zeros_like(flat)
    for angle_rad in _RUN_ANGLES_RAD:
        steps = _steps(angle_rad, reach, padded)
        starts = points
        for step in steps[-1], steps[reach // 2], steps[reach // 4]:  # these rule most out
            starts = starts[flat[starts + step]]
        lines = starts[:, None] + steps
        found[lines[flat[lines].all(axis=1)]] = True
    return mask & unpooled(found.reshape(padded.shape)[reach:-reach, reach:-reach], 2, mask.shape)


def bridges(walls: Mask, wall_px: float, longest_px: float, fillings: tuple[Mask, Mask]) -> tuple[Mask, Mask]:
    """The gaps from the end of a wall straight on to another wall, and those of them that are filled.

    The first filling counts in any gap. The second counts only where the other wall carries on in the same line.
    """
    reach = math.ceil(longest_px + wall_px)
    padded = np.pad(walls, reach)
    flat = padded.ravel()
    anywhere, in_line = (np.pad(filling, reach).ravel() for filling in fillings)
    edges = np.flatnonzero(padded & grown(~padded, 1))
    found = np.zeros((2, flat.size), bool)
    for angle_rad in main_angle_rad(walls) + np.arange(4) * math.pi / 2:
        steps = _steps(angle_rad, math.floor(longest_px), padded)[1:]
        wall = steps[: round(wall_px)]
        ends = edges[~flat[edges + steps[0]]]
        ends = ends[flat[ends[:, None] - wall].all(axis=1)]
        lines = ends[:, None] + steps
        lengths = flat[lines].argmax(axis=1)  # 0 where no wall is met
        carries_on = flat[(ends + steps[lengths])[:, None] + wall].all(axis=1, keepdims=True)
        in_gap = np.arange(len(steps)) < lengths[:, None]
        filled_px = (in_gap & (anywhere[lines] | in_line[lines] & carries_on)).sum(axis=1)
        found[0, lines[in_gap]] = True
        found[1, lines[in_gap & (filled_px > _FILLED_SHARE * lengths)[:, None]]] = True
    every, filled = found.reshape(2, *padded.shape)[:, reach:-reach, reach:-reach]
    return thick(every, 2), thick(filled, 2)


def directions_met(mask: Mask) -> NDArray[np.uint8]:
    """For each pixel, in how many of the eight compass directions the mask lies."""
    met = np.zeros(mask.shape, np.uint8)
    for turns in range(4):
        straight = np.logical_or.accumulate(np.rot90(mask, turns))
        slanted = np.rot90(mask, turns).copy()
        for row in range(1, len(slanted)):
            slanted[row, 1:] |= slanted[row - 1, :-1]
        np.rot90(met, turns)[:] += straight.astype(np.uint8) + slanted
    return met


def _steps(angle_rad: float, count: int, image: Mask) -> NDArray[np.intp]:
    """Offsets in the flattened image, a pixel apart, from 0 on."""
    along = np.outer(np.arange(count + 1), [math.sin(angle_rad), math.cos(angle_rad)])
    steps: NDArray[np.intp] = np.rint(along).astype(np.intp) @ np.array([image.shape[1], 1])
    return steps


def main_angle_rad(mask: Mask) -> float:
    """The direction, give or take quarter turns, in which the mask's edges line up best."""
    edges = np.argwhere(mask & grown(~mask, 1))
    edges = edges[:: 1 + len(edges) // 5000]
    angles_rad = np.radians(np.arange(0, 90, 0.5))

    def alignment(angle_rad: float) -> int:
        sin, cos = math.sin(angle_rad), math.cos(angle_rad)
        offsets = np.rint(edges @ [[cos, sin], [-sin, cos]]).astype(np.intp) + sum(mask.shape)
        return sum(int((np.bincount(each) ** 2).sum()) for each in offsets.T)

    return float(max(angles_rad, key=alignment))
