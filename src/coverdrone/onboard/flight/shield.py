"""The safety shield between every pilot and the motors.

It keeps the point where the body would come to rest inside the space that has been seen to be clear.
Unseen space counts as solid, so nothing can hide in the gaps between the cones.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.jit import inlined, per_drone
from coverdrone.core.plane import clipped, length
from coverdrone.onboard.flight.evidence import CLEAR_AT, FINE_M, SOLID_AT, Window, votes_at
from coverdrone.onboard.flight.state import FlightState

SECTORS = 24
X, Y, DISTANCE_M, SOLID, LIMIT_MPS = range(5)
"""For each sector: the direction of its nearest unclear cell, and the fastest that may be asked for that way."""
CLOSING_S = 0.25  # the stopping point may use up its room in no less than this
_PUSH_PER_S, _RETREAT_PER_S, _ANTICIPATION, _UNSEEN_PUSH = 2.5, 3.0, 0.8, 0.5
_SLACK_MPS = 0.02


@inlined
def _sector(x: float, y: float) -> int:
    slope = y / (math.fabs(x) + math.fabs(y) + 1e-9)
    return int((slope + 1 if x > 0 else 3 - slope) * (SECTORS / 4)) % SECTORS


@inlined
def _look_round(window: Window, drone: Any, sight_m: float, nearest: NDArray[np.float64]) -> None:
    for sector in range(SECTORS):
        nearest[sector, X], nearest[sector, Y], nearest[sector, DISTANCE_M] = 0.0, 0.0, sight_m**2
    reach = min(int(sight_m / FINE_M) + 1, window.side // 2 - 1)
    for row in range(drone.window_row - reach, drone.window_row + reach + 1):
        for column in range(drone.window_column - reach, drone.window_column + reach + 1):
            votes = votes_at(window, column, row)
            if votes > CLEAR_AT:
                x_m, y_m = (column + 0.5) * FINE_M - drone.x_m, (row + 0.5) * FINE_M - drone.y_m
                found = nearest[_sector(x_m, y_m)]
                if x_m**2 + y_m**2 < found[DISTANCE_M]:
                    found[X], found[Y], found[DISTANCE_M], found[SOLID] = x_m, y_m, x_m**2 + y_m**2, votes >= SOLID_AT
    for sector in range(SECTORS):
        found = nearest[sector]
        found[DISTANCE_M] = math.sqrt(found[DISTANCE_M]) + 1e-9
        found[X], found[Y] = found[X] / found[DISTANCE_M], found[Y] / found[DISTANCE_M]


@inlined
def _excess(found: NDArray[np.float64], x_mps: float, y_mps: float) -> float:
    return float(found[X] * x_mps + found[Y] * y_mps - found[LIMIT_MPS])


@per_drone
def shielded(state: FlightState, i: int, x_mps: float, y_mps: float) -> tuple[float, float]:
    """The safe velocity nearest to the one wished for, which is also nudged away from anything close."""
    drone, params, nearest = state.drones[i], state.params[0], state.nearest[i]
    coast_x_m, coast_y_m = drone.stop_x_m - drone.x_m, drone.stop_y_m - drone.y_m
    sight_m = (
        params.radius_m
        + max(params.margin_m + params.speed_mps * CLOSING_S, params.comfort_m)
        + length(coast_x_m, coast_y_m)
    )
    _look_round(Window(state.evidence[i], params.window_side), drone, sight_m, nearest)
    push_x = push_y = most_push = back_x_mps = back_y_mps = 0.0
    for sector in range(SECTORS):
        found = nearest[sector]
        gap_m, coast_m = found[DISTANCE_M] - params.radius_m, found[X] * coast_x_m + found[Y] * coast_y_m
        found[LIMIT_MPS] = (max(gap_m - params.margin_m, 0.0) - coast_m) / CLOSING_S
        retreat_mps = max(params.margin_m - gap_m, 0.0) * found[SOLID] * _RETREAT_PER_S
        back_x_mps, back_y_mps = back_x_mps - retreat_mps * found[X], back_y_mps - retreat_mps * found[Y]
        push = max(params.comfort_m - gap_m + _ANTICIPATION * coast_m, 0.0) * max(found[SOLID], _UNSEEN_PUSH)
        push_x, push_y, most_push = push_x - push**2 * found[X], push_y - push**2 * found[Y], most_push + push
    gain = _PUSH_PER_S / max(most_push, 1e-9)
    x_mps, y_mps = clipped(x_mps + gain * push_x, y_mps + gain * push_y, params.speed_mps)
    wished_x_mps, wished_y_mps = x_mps, y_mps

    for _ in range(4):
        worst = 0
        for sector in range(SECTORS):
            worst = sector if _excess(nearest[sector], x_mps, y_mps) > _excess(nearest[worst], x_mps, y_mps) else worst
        excess = max(_excess(nearest[worst], x_mps, y_mps), 0.0)
        x_mps, y_mps = clipped(x_mps - excess * nearest[worst, X], y_mps - excess * nearest[worst, Y], params.speed_mps)
    # Braking to a halt where the body is now meets every limit, so go toward that as far as is still needed.
    brake_x_mps, brake_y_mps, share = -coast_x_m / CLOSING_S, -coast_y_m / CLOSING_S, 1.0
    for sector in range(SECTORS):
        excess, spare = _excess(nearest[sector], x_mps, y_mps), -_excess(nearest[sector], brake_x_mps, brake_y_mps)
        if excess > _SLACK_MPS:
            share = min(share, max(spare + _SLACK_MPS, 0.0) / (spare + excess))
    x_mps, y_mps = brake_x_mps + share * (x_mps - brake_x_mps), brake_y_mps + share * (y_mps - brake_y_mps)
    drone.shielded = length(x_mps - wished_x_mps, y_mps - wished_y_mps) > 0.1 * params.speed_mps
    # The limits only stop the body closing in. If a draught has carried it inside the margin, it must back out.
    return clipped(x_mps + back_x_mps, y_mps + back_y_mps, params.speed_mps)


@inlined
def is_close(state: FlightState, i: int) -> bool:
    """Whether the shield's last look found anything unclear near enough to lean away from."""
    params, least_m = state.params[0], math.inf
    for sector in range(SECTORS):
        least_m = min(least_m, state.nearest[i, sector, DISTANCE_M])
    return bool(least_m < params.radius_m + params.comfort_m)
