"""Regions: squares of the drone's map, in a block that is centred on it. A policy may choose one to have it swept.

They are numbered from the south-west, row by row. A leg *sweeps* a region if it would enter an open cell of it.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.grid import FRACTION_BITS, UNIT_X, UNIT_Y, Grid, cell, slot
from coverdrone.core.jit import inlined, per_drone
from coverdrone.onboard.lab.cells import CLOSED, GUESSED, SEEN
from coverdrone.onboard.lab.greedy import LEAST_RATE, rate_of
from coverdrone.onboard.lab.options import REGIONS, REGIONS_ACROSS, STEPS, TRAVEL, nth_leg

REGION_CELLS = 16  # along a side: the block then spans an original map from its middle, and most of one from its edge
MOST_REGION_TICKS = 50  # enough for about six lanes

REGION_FEATURES = 4
_OPEN, _UNSEEN, _RATE, _DISTANCE = range(REGION_FEATURES)
_TYPICAL_RATE = 8
_HALF_BLOCK_CELLS = REGIONS_ACROSS * REGION_CELLS // 2


@inlined
def _corner_of(drone: Any, region: int) -> tuple[int, int]:
    """The column and row of its south-west cell."""
    west = (drone.x >> FRACTION_BITS) - _HALF_BLOCK_CELLS + region % REGIONS_ACROSS * REGION_CELLS
    south = (drone.y >> FRACTION_BITS) - _HALF_BLOCK_CELLS + region // REGIONS_ACROSS * REGION_CELLS
    return west, south


@inlined
def choose_region(drone: Any, region: int) -> None:
    drone.region_west, drone.region_south = _corner_of(drone, region)
    drone.region_ticks_left = MOST_REGION_TICKS


@inlined
def is_in_region(grid: Grid, drone: Any, at: int) -> bool:
    offset = np.int64(slot(grid, at - drone.region_south * grid.stride - drone.region_west))
    return bool(offset < REGION_CELLS * grid.stride and offset % grid.stride < REGION_CELLS)


@inlined
def _after(drone: Any, direction_deg: int, moves: int) -> tuple[int, int]:
    """The column and row."""
    x, y = drone.x + moves * UNIT_X[direction_deg], drone.y + moves * UNIT_Y[direction_deg]
    return x >> FRACTION_BITS, y >> FRACTION_BITS


@per_drone
def sweeps_region(grid: Grid, drone: Any, direction_deg: int, moves: int) -> bool:
    for move in range(1, moves + 1):
        column, row = _after(drone, direction_deg, move)
        at = row * grid.stride + column
        if not cell(grid, at) & CLOSED and is_in_region(grid, drone, at):
            return True
    return False


@per_drone
def best_sweep(grid: Grid, drone: Any, params: Any) -> int:
    """The frontier rule, among the legs that sweep the chosen region. `TRAVEL` if none is worth its ticks."""
    best, best_rate = TRAVEL, LEAST_RATE
    for number in range(STEPS + params.headings):
        leg = nth_leg(params, number)
        rate, moves = rate_of(grid, drone, leg)
        if rate > best_rate and sweeps_region(grid, drone, drone.heading_deg + leg.bearing_deg, moves):
            best, best_rate = leg.option, rate
    return best


@inlined
def _write_floor(grid: Grid, drone: Any, region: int, out: NDArray[np.float32]) -> None:
    west, south = _corner_of(drone, region)
    open_cells = known_cells = 0
    # Only within the box of known cells, since the map is a ring.
    for row in range(max(south, drone.south), min(south + REGION_CELLS, drone.north + 1)):
        for column in range(max(west, drone.west), min(west + REGION_CELLS, drone.east + 1)):
            flags = cell(grid, row * grid.stride + column)
            open_cells += flags & (SEEN | CLOSED) == SEEN
            known_cells += flags & (SEEN | CLOSED | GUESSED) != 0
    out[_OPEN * REGIONS + region] = open_cells / REGION_CELLS**2
    out[_UNSEEN * REGIONS + region] = 1 - known_cells / REGION_CELLS**2


@inlined
def _write_rates(grid: Grid, drone: Any, params: Any, rates: NDArray[np.float32]) -> None:
    """For each region, that of the leg which `best_sweep` would begin with, or 0."""
    west, south = _corner_of(drone, 0)
    for region in range(REGIONS):
        rates[region] = 0
    for number in range(STEPS + params.headings):
        leg = nth_leg(params, number)
        rate, moves = rate_of(grid, drone, leg)
        for move in range(1, moves * (rate > LEAST_RATE) + 1):
            column, row = _after(drone, drone.heading_deg + leg.bearing_deg, move)
            across, up = (column - west) // REGION_CELLS, (row - south) // REGION_CELLS
            if not (0 <= across < REGIONS_ACROSS and 0 <= up < REGIONS_ACROSS):
                break
            if not cell(grid, row * grid.stride + column) & CLOSED:
                region = up * REGIONS_ACROSS + across
                rates[region] = max(rates[region], rate / _TYPICAL_RATE)


@per_drone
def write_regions(grid: Grid, drone: Any, params: Any, out: NDArray[np.float32], mask: NDArray[np.bool_]) -> None:
    """A region is allowed if it has floor to cover. The choice after them is travel, for when none has."""
    _write_rates(grid, drone, params, out[_RATE * REGIONS :])
    middle = REGIONS_ACROSS // 2
    mask[REGIONS] = True
    for region in range(REGIONS):
        _write_floor(grid, drone, region, out)
        regions_away = abs(region % REGIONS_ACROSS - middle) + abs(region // REGIONS_ACROSS - middle)
        out[_DISTANCE * REGIONS + region] = regions_away / (2 * middle)
        mask[region] = out[_OPEN * REGIONS + region] > 0 or out[_RATE * REGIONS + region] > 0
        mask[REGIONS] &= not mask[region]
