"""The cells of the evidence window that one reading says something of, and what it says."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.grid import FRACTION_BITS, ONE_CELL
from coverdrone.core.jit import inlined, per_drone
from coverdrone.core.plane import index_of
from coverdrone.core.range_sensor import CONE_RAYS
from coverdrone.onboard.flight.evidence import (
    ARC,
    BAND_SHIFT,
    CLOSE_BAND,
    FINE_M,
    IS_CLEAR,
    IS_FIRM,
    IS_SEEN_CLOSELY,
    IS_SOLID,
    PLACE_MASK,
    SURE,
    WINDOW_SIGHTS,
    Window,
    evidence_at,
    is_solid,
)
from coverdrone.onboard.flight.sight import THINNEST_M

_CELL_BLUR_M = 0.75 * FINE_M
_NEAR_BLUR_SHARE = 0.3  # an arc is thinner on its near side, or walls would close doors
_EDGE_M = 0.03  # inside a cone's edge
_GRAZING_SHARE = 0.9  # of a ray's range: beside the ray, a slanted wall is nearer
_ROW_SHIFT, _COLUMN_MASK = 16, 0xFFFF
_STEPS = np.arange(1024, dtype=np.uint32)  # more than the cells of any row
_TALLY = 1 << 15  # more than the cells of any wedge

SPARE_CELLS = 32
"""A list of cells needs so many more than it holds. Rows are written in runs of this length, each over the excess of
the last, since the processor would mispredict the end of every row."""


class Aim(NamedTuple):
    """Where a sensor was, and the unit vector along its axis."""

    x_m: float
    y_m: float
    x: float
    y: float


class Bands(NamedTuple):
    """Up to where a wedge is surely clear, probably clear, and holds what was hit."""

    edge_m: float  # beside the wedge's edges, where a leg may catch only one ray
    sure_m: float
    probable_m: float
    end_m: float


class Findings(NamedTuple):
    """What the window held where a reading says something."""

    seen_through: int  # firm cells that the reading, from close by, says are surely clear
    unverified_on_arc: int
    solid_on_arc: int


@inlined
def bands_of(sensor: Any, range_m: float) -> Bands:
    """A cone reads the mean of its rays, weighted by 1/d², so a thin leg before a wall is nearer than it says.

    If n of its N rays hit the leg, the reading is at most (1 + √(N/n)) / 2 times the leg's distance.
    """
    furthest_m = sensor.sight_m - FINE_M
    if range_m == math.inf:
        return Bands(furthest_m, furthest_m, furthest_m, furthest_m)
    blur_m = _CELL_BLUR_M + sensor.noise_m + sensor.noise_share * range_m
    if not sensor.cone_deg:
        clear_m = min(_GRAZING_SHARE * range_m, range_m - blur_m, furthest_m)
        return Bands(clear_m, clear_m, clear_m, clear_m)
    rays = min(max(THINNEST_M / (range_m * sensor.ray_step), 1.0), CONE_RAYS)
    sure_m = min(2 * range_m / (1 + math.sqrt(CONE_RAYS / rays)), range_m - blur_m, furthest_m)
    edge_m = min(2 * range_m / (1 + math.sqrt(CONE_RAYS)), sure_m)
    if range_m > sensor.sight_m:
        return Bands(edge_m, sure_m, furthest_m, furthest_m)
    end_m = min(range_m + blur_m, WINDOW_SIGHTS * sensor.sight_m)
    return Bands(edge_m, sure_m, range_m - _NEAR_BLUR_SHARE * blur_m, end_m)


@inlined
def _between(edge_x: float, edge_y: float, north_m: float, west_m: float, east_m: float) -> tuple[float, float]:
    """Cut a stretch of a row to what lies on the left of an edge through the origin."""
    crossing_m = north_m * (edge_x / (edge_y + math.copysign(1e-9, edge_y)))
    if math.copysign(1.0, edge_y) > 0:
        return west_m, min(east_m, crossing_m)
    return max(west_m, crossing_m), east_m


@inlined
def _edges_of(sensor: Any, aim: Aim) -> tuple[float, float, float, float]:
    """The unit vectors along a wedge's right edge and its left one."""
    cos, sin = sensor.half_cos, sensor.half_sin
    return aim.x * cos + aim.y * sin, aim.y * cos - aim.x * sin, aim.x * cos - aim.y * sin, aim.y * cos + aim.x * sin


@inlined
def _list_offsets(sensor: Any, aim: Aim, end_m: float, west: int, south: int, cells: NDArray[np.uint32]) -> int:
    """Each cell of the wedge, as its rows north of `south` above its columns east of `west`."""
    right_x, right_y, left_x, left_y = _edges_of(sensor, aim)
    top = 1.0 if right_x > 0 > left_x else max(right_y, left_y, 0.0)
    bottom = -1.0 if right_x < 0 < left_x else min(right_y, left_y, 0.0)
    count = 0
    for row in range(index_of(aim.y_m + bottom * end_m, FINE_M), index_of(aim.y_m + top * end_m, FINE_M) + 1):
        north_m = (row + 0.5) * FINE_M - aim.y_m
        half_m = math.sqrt(max(end_m**2 - north_m**2, 0.0))
        west_m, east_m = _between(right_x, right_y, north_m, -half_m, half_m)
        west_m, east_m = _between(-left_x, -left_y, north_m, west_m, east_m)
        west_m = min(west_m, end_m)
        column = index_of(aim.x_m + west_m + FINE_M / 2, FINE_M)
        width = index_of(aim.x_m + max(east_m, west_m) + FINE_M / 2, FINE_M) - column
        first = np.uint32(((row - south) << _ROW_SHIFT) + column - west)
        for step in range((width | SPARE_CELLS - 1) + 1):
            cells[np.uint64(count + step)] = first + _STEPS[step]
        count += width
    return count


@inlined
def _single(x: float, y: float) -> tuple[np.float32, np.float32]:
    return np.float32(x), np.float32(y)


@inlined
def _squared_cells(length_m: float) -> np.float32:
    cells = np.float32(max(length_m, 0.0) * (1 / FINE_M))
    return cells * cells


@inlined
def _wrapped(window: Window, index: int) -> np.int32:
    return np.int32(np.int32(index) & window.side - 1)


@per_drone
def list_cells(window: Window, sensor: Any, aim: Aim, bands: Bands, cells: NDArray[np.uint32]) -> int:
    """Fill `cells` with those whose centres are in the wedge, row by row. Returns their number."""
    west, south = index_of(aim.x_m, FINE_M) - window.side, index_of(aim.y_m, FINE_M) - window.side
    count = _list_offsets(sensor, aim, max(bands.end_m, 0.0), west, south, cells)
    edges = _edges_of(sensor, aim)
    (right_x, right_y), (left_x, left_y) = _single(edges[0], edges[1]), _single(edges[2], edges[3])
    first_x, first_y = _single(west + 0.5 - aim.x_m / FINE_M, south + 0.5 - aim.y_m / FINE_M)
    sure, probable = _squared_cells(bands.sure_m), _squared_cells(bands.probable_m)
    close, edge = _squared_cells(sensor.close_m), _squared_cells(bands.edge_m)
    for number in range((count | 7) + 1):  # with no branch, and all in 32 bits, so that it takes eight cells at once
        east, north = np.int32(cells[number] & _COLUMN_MASK), np.int32(cells[number] >> _ROW_SHIFT)
        x, y = first_x + np.float32(east), first_y + np.float32(north)
        squared = x * x + y * y
        is_inside = min(y * right_x - x * right_y, x * left_y - y * left_x) > np.float32(_EDGE_M / FINE_M)
        is_unsure = (squared >= sure) | ((squared >= edge) & (not is_inside))
        band = np.float32(is_unsure) + np.float32(squared >= probable) + np.float32(CLOSE_BAND * (squared < close))
        place = np.int32(_wrapped(window, south + int(north)) * window.side) + _wrapped(window, west + int(east))
        cells[number] = np.int32(place) | np.int32(np.int32(band) << BAND_SHIFT)
    return count


@inlined
def excess_m(window: Window, sensor: Any, aim: Aim, range_m: float) -> float:
    """How much further a range is than the first solid cell on its axis. With none up to there, it is `-inf`."""
    x, y = index_of(aim.x_m, FINE_M / ONE_CELL), index_of(aim.y_m, FINE_M / ONE_CELL)
    unit_x, unit_y = int(aim.x * ONE_CELL), int(aim.y * ONE_CELL)
    for step in range(1, int(min(range_m + 2 * FINE_M, sensor.sight_m - 2 * FINE_M) / FINE_M) + 1):
        if is_solid(evidence_at(window, x + step * unit_x >> FRACTION_BITS, y + step * unit_y >> FRACTION_BITS)):
            return range_m - step * FINE_M
    return -math.inf


def _tallies() -> NDArray[np.uint32]:
    """By the band and the cell's byte: what a cell adds to each of the `Findings`, packed into one number."""
    band = np.arange(2 * CLOSE_BAND)[:, None]
    on_arc = band % CLOSE_BAND == ARC
    seen_through = (band == CLOSE_BAND + SURE) & IS_FIRM
    unverified_on_arc = on_arc & ~(IS_CLEAR & IS_SEEN_CLOSELY)
    solid_on_arc = on_arc & IS_SOLID
    return np.asarray(seen_through + _TALLY * (unverified_on_arc + _TALLY * solid_on_arc), np.uint32)


_TALLIES = _tallies()


@inlined
def survey(window: Window, cells: NDArray[np.uint32]) -> Findings:
    total = 0
    for number in range(len(cells)):
        each = cells[number]
        total += int(np.int64(_TALLIES[each >> BAND_SHIFT, np.uint8(window.cells[each & PLACE_MASK])]))
    return Findings(total % _TALLY, total // _TALLY % _TALLY, total // _TALLY // _TALLY)
