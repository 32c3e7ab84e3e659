"""The drone's map as seen from its heading, in a few numbers that mean the same in any building."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.grid import BLOCKED, ONE_CELL, UNIT_X, UNIT_Y, Grid, address, cell, is_refused
from coverdrone.core.jit import inlined, per_drone
from coverdrone.core.settings import LabRules
from coverdrone.onboard.lab.cells import CLOSED, CLOSED_SIDES, GUESSED
from coverdrone.onboard.lab.options import forecast

SWEEP_FEATURES = 4
_NEW, _UNSEEN, _TIDINESS, _LENGTH = range(SWEEP_FEATURES)
_SQUARENESS_FEATURES = 3
_SQUARE_COS, _SQUARE_SIN, _IS_SQUARE = range(_SQUARENESS_FEATURES)
_PROGRESS_FEATURES = 4
_RECENT_PACE, _LASTING_PACE, _IDLE_TIME, _FLIGHT_TIME = range(_PROGRESS_FEATURES)
_PATCH_RADIUS = 2
_PATCH_CELLS = (2 * _PATCH_RADIUS + 1) ** 2
_LANES = 4  # step left or right, then sweep ahead or back
_MOST_UNSEEN = 8  # any further, and a forecast is mere hope

# Typical sizes, which bring each feature to about 1. Stored policies were trained with these.
_TYPICAL_NEW_CELLS = 16
_TYPICAL_TIDINESS = 32
_TYPICAL_MOVES = 32
_TYPICAL_CELLS_PER_TICK = 4
_TYPICAL_IDLE_TICKS = 16
_TYPICAL_FLIGHT_TICKS = 1000
_LONGEST_TIME = 2.0  # in typical times, so that a long flight shows the network nothing that training did not

# A wall is −1 and a visited cell 0. An open cell counts for more with each closed side, as it is then nearer to stray.
_OPEN_VALUE = 0.6
_CLOSED_SIDE_VALUE = 0.2
_CELLS = np.arange(256)
_PATCH_VALUES = np.select(
    [_CELLS & (BLOCKED | GUESSED) > 0, _CELLS & CLOSED > 0],
    [-1, 0],
    _OPEN_VALUE + _CLOSED_SIDE_VALUE * (_CELLS & CLOSED_SIDES),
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
        "squareness": _SQUARENESS_FEATURES,
        "progress": _PROGRESS_FEATURES,
    }


@inlined
def _scaled(value: float, typical: int) -> np.float32:
    """In single precision throughout, which saves converting twice."""
    return np.float32(value) / np.float32(typical)


@inlined
def _turn_sweeps(out: NDArray[np.float32], headings: int, to_the_left: bool) -> None:
    """The same forecasts as last time, one place along."""
    for feature in range(SWEEP_FEATURES):
        values = out[feature * headings :]
        if to_the_left:
            carried = values[0]
            for place in range(headings - 1):
                values[place] = values[place + 1]
            values[headings - 1] = carried
        else:
            carried = values[headings - 1]
            for place in range(headings - 1):
                values[np.uint64(headings - 1 - place)] = values[np.uint64(headings - 2 - place)]
            values[0] = carried


@inlined
def _write_sweeps(grid: Grid, drone: Any, params: Any, out: NDArray[np.float32]) -> None:
    x, y, direction_deg = drone.x, drone.y, drone.heading_deg
    headings, turn_deg, sweep_moves = params.headings, params.turn_deg, params.sweep_moves
    for turns in range(headings):
        ahead = forecast(grid, x, y, direction_deg + turns * turn_deg, sweep_moves, _MOST_UNSEEN)
        out[_NEW * headings + turns] = _scaled(ahead.new_cells, _TYPICAL_NEW_CELLS)
        out[_UNSEEN * headings + turns] = _scaled(ahead.unseen_cells, _MOST_UNSEEN)
        out[_TIDINESS * headings + turns] = _scaled(ahead.tidiness, _TYPICAL_TIDINESS)
        out[_LENGTH * headings + turns] = _scaled(ahead.moves, _TYPICAL_MOVES)


@inlined
def _write_lanes(grid: Grid, drone: Any, params: Any, out: NDArray[np.float32]) -> None:
    for lane in range(_LANES):
        side_deg = drone.heading_deg + 90 + 180 * (lane & 1)
        moves = 0 if is_refused(grid, drone.x, drone.y, side_deg) else params.sweep_moves
        x, y = drone.x + UNIT_X[side_deg], drone.y + UNIT_Y[side_deg]
        ahead = forecast(grid, x, y, drone.heading_deg + 180 * (lane >> 1), moves, _MOST_UNSEEN)
        out[lane] = _scaled(ahead.new_cells, _TYPICAL_NEW_CELLS)
        out[_LANES + lane] = _scaled(ahead.tidiness, _TYPICAL_TIDINESS)


@inlined
def _write_patch(grid: Grid, drone: Any, out: NDArray[np.float32]) -> None:
    unit_x, unit_y = UNIT_X[drone.heading_deg], UNIT_Y[drone.heading_deg]
    written = 0
    for ahead in range(-_PATCH_RADIUS, _PATCH_RADIUS + 1):
        for left in range(-_PATCH_RADIUS, _PATCH_RADIUS + 1):
            at = address(grid, drone.x + ahead * unit_x - left * unit_y, drone.y + ahead * unit_y + left * unit_x)
            out[written] = _PATCH_VALUES[cell(grid, at)]
            written += 1


@inlined
def _write_squareness(drone: Any, out: NDArray[np.float32]) -> None:
    """The heading against the grid's axes, as an angle that goes round once in a quarter turn."""
    askew_deg = drone.heading_deg % 90
    out[_SQUARE_COS] = UNIT_X[4 * askew_deg] / ONE_CELL
    out[_SQUARE_SIN] = UNIT_Y[4 * askew_deg] / ONE_CELL
    out[_IS_SQUARE] = askew_deg == 0


@inlined
def _write_progress(drone: Any, out: NDArray[np.float32]) -> None:
    out[_RECENT_PACE] = drone.recent_pace / _TYPICAL_CELLS_PER_TICK
    out[_LASTING_PACE] = drone.lasting_pace / _TYPICAL_CELLS_PER_TICK
    out[_IDLE_TIME] = min(drone.idle_ticks / _TYPICAL_IDLE_TICKS, _LONGEST_TIME)
    out[_FLIGHT_TIME] = math.sqrt(min(drone.ticks / _TYPICAL_FLIGHT_TICKS, _LONGEST_TIME))


@per_drone
def write_features(grid: Grid, drone: Any, params: Any, turned_deg: int, out: NDArray[np.float32]) -> None:
    """`out` holds the last features, since when the drone has turned by `turned_deg`."""
    lanes = SWEEP_FEATURES * params.headings
    patch = lanes + 2 * _LANES
    squareness = patch + _PATCH_CELLS
    if drone.has_news or turned_deg not in (0, params.turn_deg, 360 - params.turn_deg):
        _write_sweeps(grid, drone, params, out)
    elif turned_deg:
        _turn_sweeps(out, params.headings, turned_deg < 180)
    if drone.has_news or turned_deg:
        _write_lanes(grid, drone, params, out[lanes:])
        _write_patch(grid, drone, out[patch:])
    _write_squareness(drone, out[squareness:])
    _write_progress(drone, out[squareness + _SQUARENESS_FEATURES :])
