"""How far each block of the building is from a drone and from its mark."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.grid import Grid
from coverdrone.core.numeric import Float32s, Mask
from coverdrone.onboard.flight.routes import BLOCK_CELLS, STEP_COST
from coverdrone.onboard.flight.state import FlightState
from coverdrone.onboard.team.distances import BLOCK_M, SHUT_TOLL, extend_ways, read_blocks
from coverdrone.pilots.team.atlas import Atlas
from coverdrone.pilots.team.box import BLOCK_MIDDLES, Box
from coverdrone.pilots.team.chores import BLOCKS_A_SPELL, Chore, bands
from coverdrone.pilots.team.stages import Points

# The toll of each kind of block.
_ANY_FLOOR = np.array([SHUT_TOLL, 1, 1], np.int32)
_RETRACING = np.array([SHUT_TOLL, 20, 1], np.int32)  # the way home trusts no door or gap that it has not passed
_FAR = 1 << 36


class Ways(NamedTuple):
    """Arrays have the blocks of `box`."""

    box: Box
    appeals: Float32s
    from_here_m: Float32s
    is_joined: Mask  # to the drone, by a way that crosses nothing shut
    from_home_m: Float32s
    retraced_m: Float32s  # from home too, but over covered floor where there is any

    @property
    def centres_m(self) -> Points:
        return self.box.centres_m[BLOCK_MIDDLES]

    def block_at(self, place_m: complex) -> tuple[int, int]:
        return _block_at(self.box, self.appeals.shape, place_m)

    def blocks_at(self, places_m: Points) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        blocks, (rows, columns) = (places_m - self.box.corner_m) / BLOCK_M, self.appeals.shape
        return blocks.imag.astype(int) % rows, blocks.real.astype(int) % columns


def measure(atlas: Atlas, state: FlightState, place_m: complex, home_m: complex) -> Chore[Ways]:
    box = atlas.box
    shape = atlas.flags[box.blocks].shape
    kinds, appeals = np.empty(shape, np.uint8), np.empty(shape, np.float32)
    grid, terrain = Grid(atlas.maps[0], atlas.stride), state.params[0]["terrain"]
    for rows in bands(shape):
        read_blocks(grid, terrain, box.west, box.south + BLOCK_CELLS * rows.start, kinds[rows], appeals[rows])
        yield kinds[rows].size
    here, home = _block_at(box, shape, place_m), _block_at(box, shape, home_m)
    from_here_m, costs = yield from ways_from(_ANY_FLOOR[kinds], *here)
    is_joined = costs < from_here_m * (STEP_COST / BLOCK_M) + SHUT_TOLL
    from_home_m, _ = yield from ways_from(_ANY_FLOOR[kinds], *home)
    retraced_m, _ = yield from ways_from(_RETRACING[kinds], *home)
    return Ways(box, appeals, from_here_m, is_joined, from_home_m, retraced_m)


def _block_at(box: Box, shape: tuple[int, ...], place_m: complex) -> tuple[int, int]:
    """Its row and column, within the rim."""
    block = (place_m - box.corner_m) / BLOCK_M
    return min(max(int(block.imag), 1), shape[0] - 2), min(max(int(block.real), 1), shape[1] - 2)


def ways_from(tolls: NDArray[np.int32], row: int, column: int) -> Chore[tuple[Float32s, NDArray[np.int64]]]:
    """The length and the cost of the cheapest way from one block to each."""
    tolls[[0, -1]] = tolls[:, [0, -1]] = 0
    costs, lengths_m = np.full(tolls.shape, _FAR), np.full(tolls.shape, _FAR, np.float32)
    costs[row, column] = lengths_m[row, column] = 0
    heap, queued = np.empty(2 * tolls.size, np.int64), 1
    heap[0] = row * tolls.shape[1] + column
    while queued:
        queued = extend_ways(tolls, costs, lengths_m, heap, queued, BLOCKS_A_SPELL)
        yield min(tolls.size, BLOCKS_A_SPELL)
    return lengths_m, costs
