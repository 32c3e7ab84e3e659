"""Where the building ends.

Floor has walls on most sides of it, and a building's outline follows walls where it can, thin lines where it must, and
blank paper only across an open door. The outline that suits both best is a minimum cut.
"""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, sparse
from scipy.sparse import csgraph

from coverdrone.core.numeric import Mask
from coverdrone.maps.drawing.lines import directions_met
from coverdrone.maps.drawing.morphology import grown, pooled, unpooled
from coverdrone.maps.drawing.walls import Walls

_BLOCK_M = 0.16
_RECESS_M = 0.4
_MOST_BLOCKS = 40_000  # the cut's time grows faster than their number
# What a metre of outline costs, in square metres of floor that has walls all round it.
_ALONG_WALL = 0.02
_ALONG_WINDOW = 0.08
_ALONG_OPENING = 0.25
_ALONG_LINE = 0.5
_ACROSS_PAPER = 1.5
_NEUTRAL_DIRECTIONS = 4.75  # of eight with a wall: a balcony in a corner has this many
_OPEN_SIDE_WEIGHT = 1.5  # against a wall, for a direction in which nothing at all is drawn
_SLIGHT_GAIN = 0.05  # in a large building, a small room may have a wall in each of its blocks
_UNITS = 1000  # the solver takes whole numbers


def inside(walls: Walls, pixel_m: float) -> Mask:
    """All that is within an outline, with parts of the outer walls."""
    step = max(round(_BLOCK_M / pixel_m), math.ceil(math.sqrt(walls.ink.size / _MOST_BLOCKS)))
    masks = walls.fabric, walls.all, walls.ink | walls.all, walls.openings
    fabric, wall, ink, opening = (pooled(mask, step) for mask in masks)
    walled = directions_met(fabric | ink & opening).astype(float)
    open_sides = 8.0 - directions_met(ink)
    gain = (walled - _NEUTRAL_DIRECTIONS - _OPEN_SIDE_WEIGHT * open_sides) / (8 - _NEUTRAL_DIRECTIONS)
    gain[opening] = 0
    gain[wall] = _SLIGHT_GAIN
    costs = [_ALONG_WALL, _ALONG_WINDOW, _ALONG_OPENING, _ALONG_LINE]
    cost = np.select([fabric, wall, opening & ink, ink | opening], costs, _ACROSS_PAPER)
    blocks = ndimage.binary_fill_holes(_minimum_cut(gain * step * pixel_m, cost))

    # Blocks are coarse. In those that the outline follows, the floor ends at what is drawn.
    sure = unpooled(blocks & ~((ink | opening) & grown(~blocks & ~wall, 1)), step, walls.ink.shape)
    beyond = unpooled(~blocks & ~ink & ~opening, step, walls.ink.shape)
    near_wall = unpooled(wall, step, walls.ink.shape)
    passable = ~walls.all & ~beyond & (near_wall | ~(walls.ink | walls.openings))
    within = ndimage.binary_dilation(sure & ~walls.all, iterations=2 * step, mask=passable)
    # A window or a door in the outline takes up the wall's whole thickness.
    passable = (walls.openings | ~within) & ~walls.all
    recesses = ndimage.binary_dilation(beyond, iterations=step + round(_RECESS_M / pixel_m), mask=passable)
    return np.asarray(within & ~recesses)


def _minimum_cut(gain: NDArray[np.float64], cost: NDArray[np.float64]) -> Mask:
    """The blocks whose gains, less the cheaper block's cost along each side of their outline, add up to the most."""
    source, sink = gain.size, gain.size + 1
    blocks = np.arange(gain.size).reshape(gain.shape)
    gain = np.pad(gain[1:-1, 1:-1], 1, constant_values=-4 * _ACROSS_PAPER).ravel()
    first = np.concatenate([blocks[:-1].ravel(), blocks[:, :-1].ravel()])
    second = np.concatenate([blocks[1:].ravel(), blocks[:, 1:].ravel()])
    side = np.minimum(cost.ravel()[first], cost.ravel()[second])
    tails = np.concatenate([first, second, np.where(gain > 0, source, blocks.ravel())])
    heads = np.concatenate([second, first, np.where(gain > 0, blocks.ravel(), sink)])
    capacities = np.rint(_UNITS * np.concatenate([side, side, abs(gain)])).astype(np.int32)
    graph = sparse.csr_array((capacities, (tails, heads)), shape=(sink + 1, sink + 1))
    spare = graph - csgraph.maximum_flow(graph, source, sink).flow
    reached = np.zeros(sink + 1, bool)
    reached[csgraph.breadth_first_order(spare > 0, source, return_predecessors=False)] = True
    return reached[:source].reshape(blocks.shape)
