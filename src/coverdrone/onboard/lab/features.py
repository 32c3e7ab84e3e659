"""The drone's map as seen from its heading, in a few numbers that mean the same in any building."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.grid import BLOCKED, ONE_CELL, UNIT_X, UNIT_Y, Grid, address, cell, is_refused
from coverdrone.core.jit import inlined, per_drone
from coverdrone.core.settings import LabRules
from coverdrone.onboard.lab.memory import CLOSED, CLOSED_SIDES, GUESSED
from coverdrone.onboard.lab.options import forecast

SWEEP_FEATURES = 4
_PATCH_RADIUS = 2
_PATCH_CELLS = (2 * _PATCH_RADIUS + 1) ** 2
_LANES = 4
_MOST_UNSEEN = 8  # any further, and a forecast is mere hope
_CELLS = np.arange(256)
_PATCH_VALUES = np.select(
    [_CELLS & (BLOCKED | GUESSED) > 0, _CELLS & CLOSED > 0], [-1, 0], 0.6 + 0.2 * (_CELLS & CLOSED_SIDES)
).astype(np.float32)


def feature_sizes(rules: LabRules) -> dict[str, int]:
    """The groups of features, in order. Sweeps go left from the heading; a lane is a sweep after a side step."""
    return {
        "sweep_new": rules.headings,
        "sweep_unseen": rules.headings,
        "sweep_tidiness": rules.headings,
        "sweep_length": rules.headings,
        "lane_new": _LANES,
        "lane_tidiness": _LANES,
        "patch": _PATCH_CELLS,
        "squareness": 3,
        "progress": 4,
    }


@inlined
def _rotate(values: NDArray[np.float32], toward_first: bool) -> None:
    carried = values[0] if toward_first else values[len(values) - 1]
    for count in range(len(values)):
        place = np.uint64(len(values) - 1 - count if toward_first else count)
        values[place], carried = carried, values[place]


@inlined
def _write_sweeps(grid: Grid, drone: Any, fixed: Any, out: NDArray[np.float32]) -> int:
    x, y, direction_deg, headings = drone.x, drone.y, drone.heading_deg, fixed.headings
    turned_deg, has_news = (direction_deg - drone.featured_deg) % 360, drone.has_news
    drone.featured_deg, drone.has_news = direction_deg, False
    if not has_news and turned_deg in (0, fixed.turn_deg, 360 - fixed.turn_deg):
        # The same forecasts as last time, one place along after a turn.
        for first in range(0, SWEEP_FEATURES * headings * (turned_deg != 0), headings):
            _rotate(out[first : first + headings], turned_deg < 180)
        return int(SWEEP_FEATURES * headings)
    for turns in range(headings):
        ahead = forecast(grid, x, y, direction_deg + turns * fixed.turn_deg, fixed.sweep_moves, _MOST_UNSEEN)
        out[turns] = ahead.new_cells / 16
        out[headings + turns] = ahead.unseen_cells / 8
        out[2 * headings + turns] = ahead.tidiness / 32
        out[3 * headings + turns] = ahead.moves / 32
    return int(SWEEP_FEATURES * headings)


@inlined
def _write_lanes(grid: Grid, drone: Any, fixed: Any, out: NDArray[np.float32]) -> int:
    for lane in range(_LANES):
        side_deg = drone.heading_deg + 90 + 180 * (lane & 1)
        moves = 0 if is_refused(grid, drone.x, drone.y, side_deg) else fixed.sweep_moves
        x, y = drone.x + UNIT_X[side_deg], drone.y + UNIT_Y[side_deg]
        ahead = forecast(grid, x, y, drone.heading_deg + 180 * (lane >> 1), moves, _MOST_UNSEEN)
        out[lane] = ahead.new_cells / 16
        out[_LANES + lane] = ahead.tidiness / 32
    return 2 * _LANES


@inlined
def _write_patch(grid: Grid, drone: Any, out: NDArray[np.float32]) -> int:
    unit_x, unit_y = UNIT_X[drone.heading_deg], UNIT_Y[drone.heading_deg]
    written = 0
    for ahead in range(-_PATCH_RADIUS, _PATCH_RADIUS + 1):
        for left in range(-_PATCH_RADIUS, _PATCH_RADIUS + 1):
            at = address(grid, drone.x + ahead * unit_x - left * unit_y, drone.y + ahead * unit_y + left * unit_x)
            out[written] = _PATCH_VALUES[cell(grid, at)]
            written += 1
    return written


@per_drone
def write_features(grid: Grid, drone: Any, fixed: Any, out: NDArray[np.float32]) -> None:
    out = out[_write_sweeps(grid, drone, fixed, out) :]
    out = out[_write_lanes(grid, drone, fixed, out) :]
    out = out[_write_patch(grid, drone, out) :]
    askew_deg = drone.heading_deg % 90
    out[0], out[1], out[2] = (
        UNIT_X[4 * askew_deg] / ONE_CELL,
        UNIT_Y[4 * askew_deg] / ONE_CELL,
        askew_deg == 0,
    )
    out[3], out[4] = drone.recent_pace / 4, drone.lasting_pace / 4
    out[5], out[6] = min(drone.idle_ticks / 16, 2.0), math.sqrt(min(drone.ticks / 1000, 2.0))
