"""The part of a map's upkeep that allocates. A drone does not know the building's size, so its map grows."""

import mmap
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.errors import InputError
from coverdrone.core.grid import Grid, slot
from coverdrone.core.jit import Records, inlined, per_drone
from coverdrone.core.units import CELL_M, LONGEST_SIDE_M

RIM_CELLS = 15
"""How far past its box of known cells a drone may write to its map."""
BOX = {"west": "i8", "east": "i8", "south": "i8", "north": "i8", "ticks": "i8"}

_ASKEW_M = 100  # more, for a plan's diagonal and the odometry's drift
_WIDEST_CELLS = round((LONGEST_SIDE_M + _ASKEW_M) / CELL_M)  # with its headroom, within a side of 2¹⁴
_DENSE_BYTES = 16 * 2**20
STAGGER_CELLS = 8  # rows a power of two apart would all fall in the same few cache sets


@per_drone
def _widest_cells(drones: Records) -> int:
    widest = 0
    for i in range(len(drones)):
        widest = max(widest, drones[i].east - drones[i].west, drones[i].north - drones[i].south)
    return widest + 1


@inlined
def widen(drone: Any, column: int, row: int) -> None:
    drone.west, drone.east = min(drone.west, column), max(drone.east, column)
    drone.south, drone.north = min(drone.south, row), max(drone.north, row)


@inlined
def wipe(layer: NDArray[Any], grid: Grid, drone: Any) -> None:
    """Zero an array that is laid out as the map, touching only what may have been written."""
    for row in range(drone.south - RIM_CELLS, drone.north + RIM_CELLS + 1):
        for column in range(drone.west - RIM_CELLS, drone.east + RIM_CELLS + 1):
            layer[slot(grid, row * grid.stride + column)] = 0


def sparse_zeros(shape: tuple[int, int], dtype: np.dtype[Any]) -> NDArray[Any]:
    """Most of a large map is never touched. NumPy would ask for huge pages, which makes all of it resident."""
    size = shape[0] * shape[1] * dtype.itemsize
    if size <= _DENSE_BYTES:
        return np.zeros(shape, dtype)
    return np.frombuffer(mmap.mmap(-1, size, access=mmap.ACCESS_COPY), dtype).reshape(shape)


class MapKeeper:
    """Owns a `state` whose `layers` are rings of cells, one for each drone, and grows them between kernel calls."""

    state: Any
    layers: tuple[str, ...]
    may_grow = True

    def __init__(self, headroom_cells: int, first_cells: int) -> None:
        self._headroom_cells, self._room_cells = headroom_cells + 2 * RIM_CELLS, 0
        self.make_room(first_cells)

    @property
    def boxes(self) -> Records:
        """A row for each drone, with the fields of `BOX`."""
        return self.state.drones  # type: ignore[no-any-return]

    @property
    def layout(self) -> Records:
        """One row, with the `stride`."""
        return self.state.params  # type: ignore[no-any-return]

    def span_with(self, x_m: float, y_m: float) -> int:
        """How wide the first drone's box of known cells would be if it held this point."""
        drone, column, row = self.boxes[0], int(x_m // CELL_M), int(y_m // CELL_M)
        reaches = column - drone["west"], drone["east"] - column, row - drone["south"], drone["north"] - row
        return int(max(reaches)) if drone["ticks"] else 0

    def fix_room(self, cells: int, headroom_cells: int) -> None:
        """For a simulator, which knows the widest that a box of known cells can get. Small rings are quicker."""
        self._headroom_cells, self._room_cells, self.may_grow = headroom_cells + 2 * RIM_CELLS, 0, False
        self.make_room(cells)

    def make_room(self, cells: int = 0) -> None:
        """Grow the maps if the next option could outrun them, or if they cannot hold a box this wide."""
        old = self.state
        cells = max(cells, _widest_cells(self.boxes))
        if cells <= self._room_cells:
            return
        if cells > _WIDEST_CELLS:
            raise InputError(f"the readings span more than {_WIDEST_CELLS * CELL_M:.0f} m, the most that a map holds")
        side = 1 << (cells + self._headroom_cells + STAGGER_CELLS - 1).bit_length()
        stride, drones = side - STAGGER_CELLS, len(self.boxes)
        grown = {name: sparse_zeros((drones, side * side), getattr(old, name).dtype) for name in self.layers}
        for i in np.flatnonzero(self.boxes["ticks"]):
            drone = self.boxes[i]
            rows = np.arange(drone["south"] - RIM_CELLS, drone["north"] + RIM_CELLS + 1)[:, None]
            columns = np.arange(drone["west"] - RIM_CELLS, drone["east"] + RIM_CELLS + 1)
            sources = (rows * self.layout["stride"] + columns) % old.maps.shape[1]
            targets = (rows * stride + columns) % side**2
            for name, layer in grown.items():
                kept = getattr(old, name)[i, sources]
                layer[i, targets[kept != 0]] = kept[kept != 0]
            self._readdress(drone, sources, targets)
        self.state = old._replace(**grown, **self._scratch(side))
        self.layout["stride"], self._room_cells = stride, stride - self._headroom_cells

    def _scratch(self, side: int) -> dict[str, NDArray[Any]]:
        """Any other arrays whose size goes with the maps' side."""
        return {}

    def _readdress(self, drone: Any, sources: NDArray[np.int64], targets: NDArray[np.int64]) -> None:
        """Mend any addresses that a drone keeps, now that its cells have moved."""
