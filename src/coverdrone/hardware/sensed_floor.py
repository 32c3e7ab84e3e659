"""The floor as a flight sensed it, and how much of that it covered. The rules' footprint is laid on the drone's map."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from coverdrone.core.grid import BLOCKED, VISITED, Grid
from coverdrone.core.units import CELL_M
from coverdrone.core.zones import Fence
from coverdrone.onboard.flight.computer import FlightComputer
from coverdrone.onboard.flight.memory import FREE, WALL
from coverdrone.world.flight.floor import ROUTE_MARGIN_M, clearance_m, cover

Mask = NDArray[np.bool_]
Floats = NDArray[np.float64]

_RIM_CELLS = 3


@dataclass(frozen=True)
class SensedFloor:
    """Masks are indexed [y, x]. What is neither free nor wall was never seen."""

    origin_m: tuple[float, float]
    free: Mask
    walls: Mask
    fenced_off: Mask
    covered: Mask
    missed: Mask  # the footprint could have reached it
    open_edge: Mask  # where the body could have flown on into the unseen
    covered_m2: Floats  # by each tick

    @property
    def out_of_reach(self) -> Mask:
        return self.free & ~(self.covered | self.missed | self.fenced_off)


def sensed_floor(computer: FlightComputer, path_m: Floats, covering_ticks: int, fence: Fence) -> SensedFloor:
    """Only the first `covering_ticks` of the path count, since a landing covers nothing."""
    drone, (flags, origin_m) = computer.settings.drone, _known_cells(computer, path_m)
    free, walls, path_m = flags & FREE > 0, flags & WALL > 0, path_m - origin_m
    fenced_off = np.zeros_like(free)
    fenced_off[free] = [not fence.allows(x_m, y_m) for x_m, y_m in _centres_m(free) + origin_m]
    floor = free & ~fenced_off
    covered, counts = _footprints(floor, walls, path_m[:covering_ticks], drone.footprint_m)

    flown = np.zeros_like(free)
    flown[tuple((path_m // CELL_M).astype(int).T[::-1])] = True
    fits = floor & (clearance_m(~(walls | fenced_off)) > drone.radius_m + ROUTE_MARGIN_M - 1e-9)
    routes = ndimage.binary_propagation(flown, mask=fits | flown)
    coverable, _ = _footprints(floor, walls, _centres_m(routes), drone.footprint_m)
    # A speck of unseen floor leads nowhere.
    unseen = ndimage.binary_opening(~(free | walls), np.ones((3, 3), bool))
    open_edge = routes & ndimage.binary_dilation(unseen)
    covered_m2 = np.cumsum(counts + [0] * (len(path_m) - len(counts))) * CELL_M**2
    corner_m = float(origin_m[0]), float(origin_m[1])
    return SensedFloor(corner_m, free, walls, fenced_off, covered, coverable & ~covered, open_edge, covered_m2)


def _known_cells(computer: FlightComputer, path_m: Floats) -> tuple[NDArray[np.uint8], Floats]:
    """The drone's map, cropped to the path and what was seen from it, and the corner of its first cell."""
    state, box = computer.state, computer.state.drones[0]
    rows, columns = np.arange(box["south"], box["north"] + 1), np.arange(box["west"], box["east"] + 1)
    flags = state.maps[0].take(rows[:, None] * state.params["stride"] + columns, mode="wrap") & (FREE | WALL)
    seen = np.argwhere(flags)[:, ::-1] + (columns[0], rows[0])
    cells = np.concatenate([seen, (path_m // CELL_M).astype(int)])
    low, high = cells.min(axis=0) - _RIM_CELLS, cells.max(axis=0) + _RIM_CELLS
    cropped = np.zeros((high - low + 1)[::-1], np.uint8)
    cropped[tuple((seen - low).T[::-1])] = flags[flags > 0]
    return cropped, low * CELL_M


def _centres_m(mask: Mask) -> Floats:
    return (np.argwhere(mask)[:, ::-1] + 0.5) * CELL_M


def _footprints(floor: Mask, walls: Mask, points_m: Floats, footprint_m: float) -> tuple[Mask, list[int]]:
    """The floor that footprints at these points cover, and how many new cells each one does."""
    rim = int(footprint_m / CELL_M) + 1
    flags = np.pad(BLOCKED * walls + FREE * floor, rim).astype(np.uint8)
    grid = Grid(np.zeros(1 << flags.size.bit_length(), np.uint8), flags.shape[1])
    grid.cells[: flags.size] = flags.ravel()
    counts = [cover(grid, x_m, y_m, float(footprint_m), FREE)[0] for x_m, y_m in (points_m + rim * CELL_M).tolist()]
    return grid.cells[: flags.size].reshape(flags.shape)[rim:-rim, rim:-rim] & VISITED > 0, counts
