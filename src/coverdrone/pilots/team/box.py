"""A rectangle of a team's map."""

from typing import NamedTuple

import numpy as np

from coverdrone.core.units import CELL_M
from coverdrone.onboard.flight.routes import BLOCK_CELLS
from coverdrone.pilots.team.stages import Points

BLOCK_MIDDLES = np.s_[BLOCK_CELLS // 2 :: BLOCK_CELLS, BLOCK_CELLS // 2 :: BLOCK_CELLS]
"""Picks the middle cell of each block from an array of cells."""


class Box(NamedTuple):
    """In cells. The east and north ends are not part of it."""

    west: int
    south: int
    east: int
    north: int

    @classmethod
    def at(cls, west: int, south: int, shape: tuple[int, ...]) -> "Box":
        return cls(west, south, west + shape[1], south + shape[0])

    @property
    def cells(self) -> tuple[slice, slice]:
        return np.s_[self.south : self.north, self.west : self.east]

    @property
    def blocks(self) -> tuple[slice, slice]:
        return Box(*(side // BLOCK_CELLS for side in self)).cells

    def widened(self, cells: int) -> "Box":
        return Box(self.west - cells, self.south - cells, self.east + cells, self.north + cells)

    def near(self, place_m: complex, reach_m: float) -> "Box":
        """The part of it that is so near."""
        low, high = ((place_m + way * reach_m * (1 + 1j)) / CELL_M for way in (-1, 1))
        west, south = max(self.west, int(low.real)), max(self.south, int(low.imag))
        return Box(west, south, min(self.east, int(high.real)), min(self.north, int(high.imag)))

    @property
    def corner_m(self) -> complex:
        return complex(self.west, self.south) * CELL_M

    @property
    def centres_m(self) -> Points:
        rows, columns = np.ogrid[self.cells]
        return np.asarray((columns + 0.5 + 1j * (rows + 0.5)) * CELL_M)
