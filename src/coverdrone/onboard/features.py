"""The drone's map as seen from its heading, in a few numbers that mean the same in any building."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.grid import BLOCKED, ONE_CELL, UNIT_X, UNIT_Y, Grid, address, cell, is_refused
from coverdrone.core.jit import inlined, per_drone
from coverdrone.core.settings import LabRules
from coverdrone.onboard.memory import CLOSED, GUESSED
from coverdrone.onboard.options import NO_LIMIT, STEPS, forecast, nth_leg

_PATCH_RADIUS = 2
_PATCH_CELLS = (2 * _PATCH_RADIUS + 1) ** 2
_LANES = 4
_CELLS = np.arange(256)
_PATCH_VALUES = np.select([_CELLS & (BLOCKED | GUESSED) > 0, _CELLS & CLOSED > 0], [-1, 0], 1).astype(np.float32)


def feature_sizes(rules: LabRules) -> dict[str, int]:
    """The groups of features, in order. A leg is a unit move or a sweep; a lane is a sweep after a side step."""
    legs = STEPS + rules.headings
    return {
        "leg_new": legs,
        "leg_unseen": legs,
        "leg_tidiness": legs,
        "leg_length": legs,
        "lane_new": _LANES,
        "lane_tidiness": _LANES,
        "patch": _PATCH_CELLS,
        "squareness": 3,
        "progress": 4,
    }


@inlined
def _write_legs(grid: Grid, drone: Any, fixed: Any, out: NDArray[np.float32]) -> int:
    legs = STEPS + fixed.headings
    for number in range(legs):
        leg = nth_leg(fixed, number)
        ahead = forecast(grid, drone.x, drone.y, drone.heading_deg + leg.bearing_deg, leg.most_moves, NO_LIMIT)
        scale = 1.0 if number < STEPS else 1 / 16
        out[number] = (ahead.new_cells - ahead.unseen_cells) * scale
        out[legs + number] = ahead.unseen_cells * scale / 2
        out[2 * legs + number] = (ahead.closed_sides - 2 * ahead.new_cells) * scale / 2
        out[3 * legs + number] = ahead.moves * scale / 2
    return int(4 * legs)


@inlined
def _write_lanes(grid: Grid, drone: Any, fixed: Any, out: NDArray[np.float32]) -> int:
    for lane in range(_LANES):
        side_deg = drone.heading_deg + 90 + 180 * (lane & 1)
        moves = 0 if is_refused(grid, drone.x, drone.y, side_deg) else fixed.sweep_moves
        x, y = drone.x + UNIT_X[side_deg], drone.y + UNIT_Y[side_deg]
        ahead = forecast(grid, x, y, drone.heading_deg + 180 * (lane >> 1), moves, NO_LIMIT)
        out[lane] = ahead.new_cells / 16
        out[_LANES + lane] = (ahead.closed_sides - 2 * ahead.new_cells) / 32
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
    out = out[_write_legs(grid, drone, fixed, out) :]
    out = out[_write_lanes(grid, drone, fixed, out) :]
    out = out[_write_patch(grid, drone, out) :]
    askew_deg = drone.heading_deg % 90
    out[0], out[1], out[2] = UNIT_X[4 * askew_deg] / ONE_CELL, UNIT_Y[4 * askew_deg] / ONE_CELL, askew_deg == 0
    out[3], out[4] = drone.recent_pace / 4, drone.lasting_pace / 4
    out[5], out[6] = min(drone.idle_ticks / 16, 2.0), math.sqrt(min(drone.ticks / 1000, 2.0))
