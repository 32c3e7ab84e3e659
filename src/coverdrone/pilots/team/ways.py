"""How far each block of the building is from a drone and from its mark."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.grid import Grid
from coverdrone.core.numeric import Mask
from coverdrone.onboard.flight.routes import STEP_COST
from coverdrone.onboard.flight.state import FlightState
from coverdrone.onboard.team.distances import BLOCK_M, SHUT_TOLL, measure_ways, read_blocks
from coverdrone.pilots.team.atlas import Atlas
from coverdrone.pilots.team.box import BLOCK_MIDDLES, Box
from coverdrone.pilots.team.stages import Points

Float32s = NDArray[np.float32]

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


def measure(atlas: Atlas, state: FlightState, place_m: complex, home_m: complex) -> Ways:
    box = atlas.box
    shape = atlas.flags[box.blocks].shape
    kinds, appeals = np.empty(shape, np.uint8), np.empty(shape, np.float32)
    read_blocks(Grid(atlas.maps[0], atlas.stride), state.params[0]["terrain"], box.west, box.south, kinds, appeals)
    here, home = _block_at(box, shape, place_m), _block_at(box, shape, home_m)
    from_here_m, costs = _from_block(_ANY_FLOOR[kinds], *here)
    is_joined = costs < from_here_m * (STEP_COST / BLOCK_M) + SHUT_TOLL
    from_home_m, retraced_m = (_from_block(tolls[kinds], *home)[0] for tolls in (_ANY_FLOOR, _RETRACING))
    return Ways(box, appeals, from_here_m, is_joined, from_home_m, retraced_m)


def _block_at(box: Box, shape: tuple[int, ...], place_m: complex) -> tuple[int, int]:
    """Its row and column, within the rim."""
    block = (place_m - box.corner_m) / BLOCK_M
    return min(max(int(block.imag), 1), shape[0] - 2), min(max(int(block.real), 1), shape[1] - 2)


def _from_block(tolls: NDArray[np.int32], row: int, column: int) -> tuple[Float32s, NDArray[np.int64]]:
    tolls[[0, -1]] = tolls[:, [0, -1]] = 0
    costs, lengths_m = np.full(tolls.shape, _FAR), np.full(tolls.shape, _FAR, np.float32)
    measure_ways(tolls, column, row, costs, np.empty(2 * tolls.size, np.int64), lengths_m)
    return lengths_m, costs
