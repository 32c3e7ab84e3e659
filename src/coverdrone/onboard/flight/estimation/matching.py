"""Probabilistic data association: find the wall that a hit lies on, and correct the filter by their distance.

A hit may also be clutter: a table leg, a person, or the blend that a cone reads in a corner. So it counts only as much
as it is likely to be the wall.
"""

import math
from typing import Any

from coverdrone.core.jit import Records, inlined, per_drone
from coverdrone.onboard.flight.estimation.hits import SIGHTING, Hit, sighting_jacobian
from coverdrone.onboard.flight.estimation.kalman import assign, fuse, variance_of
from coverdrone.onboard.flight.estimation.segments import along_and_out, head_on, states_of
from coverdrone.onboard.flight.estimation.state import TRACKED_WALLS, X, Y

GATE_SIGMAS = 3.5
CONE_GATE_SIGMAS = 2.5
"""Narrower, since much of what a cone reads just short of a wall is a blend with something nearer."""
WIDEST_GATE_M = 0.6
"""However lost the filter is, a hit further from a wall than this is something else."""
OVERHANG_M = 0.9
"""A hit this far past a wall's end may still lie on it, as across a door."""
GROWING_SIGMAS = 1.5
"""A hit that is this near to one wall, and matches no other, lengthens it."""

# The cosines of the most glancing hits that are used.
LEAST_HEAD_ON = 0.3
LEAST_CONE_HEAD_ON = 0.6

ROUGHNESS_M = 0.025
"""How far a flat wall's face strays from its line."""
NOISE_INFLATION = 2.0
"""Hits on one wall share some of their errors, so each is worth less than it seems."""

# The density of clutter, beside a Gaussian's exp(-sigmas² / 2) / sigma, and what multiplies it.
RAY_CLUTTER_PER_M = 0.6
CONE_CLUTTER_PER_M = 4.0
CLUTTER_IN_FRONT = 2.0  # things stand in front of walls, not behind them
CLUTTER_PAST_END = 6.0
CLUTTER_UNALIGNED = 2.0  # a wall that follows no dominant direction may be no wall


@inlined
def _residual_m(ekf: Any, wall: Any, slot: int, hit: Hit) -> tuple[float, float]:
    """Where along the wall the hit is, and how far in front of it."""
    offset, slope = states_of(slot)
    along_m, out_m = along_and_out(wall, hit.x_m, hit.y_m)
    return along_m, out_m - ekf.mean[offset] - ekf.mean[slope] * along_m


@inlined
def _linearise(ekf: Any, wall: Any, slot: int, hit: Hit, along_m: float) -> tuple[Any, Any, float]:
    """The residual's states, its Jacobian and its noise variance."""
    offset, slope = states_of(slot)
    normal_x, normal_y = -wall.sin - wall.linear_slope * wall.cos, wall.cos - wall.linear_slope * wall.sin
    jacobian = (*sighting_jacobian(ekf, hit.x_m, hit.y_m, normal_x, normal_y), -1.0, -along_m)
    return (*SIGHTING, offset, slope), jacobian, hit.variance * head_on(wall, hit) ** 2 + ROUGHNESS_M**2


@inlined
def _relinearise(ekf: Any, wall: Any, slot: int) -> None:
    """Turn the wall's normal to its latest slope, and the covariance of its offset with it.

    Shifting the drone and the map together must change no residual. If the normal were left behind, or turned alone,
    the walls of a corridor would seem to tell how far along it the drone is.
    """
    offset, slope = states_of(slot)
    turn = ekf.mean[slope] - wall.linear_slope
    assign(ekf, offset, ekf.mean[offset], (offset, X, Y), (1.0, -turn * wall.cos, -turn * wall.sin), 0.0)
    wall.linear_slope = ekf.mean[slope]


@inlined
def _clutter_per_m(wall: Any, hit: Hit, residual_m: float, past_end_m: float) -> float:
    density = CONE_CLUTTER_PER_M if hit.half_width_m else RAY_CLUTTER_PER_M
    density *= CLUTTER_IN_FRONT if residual_m > 0 else 1.0
    density *= CLUTTER_PAST_END if past_end_m + hit.half_width_m > 0 else 1.0
    return density * (1.0 if wall.aligned else CLUTTER_UNALIGNED)


@per_drone
def associate(ekf: Any, walls: Records, hit: Hit) -> tuple[int, float, bool]:
    """The slot of the likeliest wall or -1, the probability that the hit is on it, and whether it has no rival."""
    best, matches = -1, 0
    best_odds = all_odds = 0.0
    for slot in range(TRACKED_WALLS):
        wall = walls[slot]
        along_m, residual_m = _residual_m(ekf, wall, slot, hit)
        past_end_m = max(wall.start_m - along_m, along_m - wall.end_m)
        is_near = (wall.hits > 0) & (abs(residual_m) < WIDEST_GATE_M) & (past_end_m < OVERHANG_M)
        if not is_near & (head_on(wall, hit) > LEAST_HEAD_ON):
            continue
        states, jacobian, noise_m2 = _linearise(ekf, wall, slot, hit, along_m)
        sigma_m = math.sqrt(variance_of(ekf, states, jacobian) + noise_m2)
        sigmas = residual_m / sigma_m
        if abs(sigmas) < (CONE_GATE_SIGMAS if hit.half_width_m else GATE_SIGMAS):
            odds = math.exp(-sigmas * sigmas / 2) / (sigma_m * _clutter_per_m(wall, hit, residual_m, past_end_m))
            matches += 1
            all_odds += odds
            if odds > best_odds:
                best, best_odds = slot, odds
    return best, best_odds / (1 + all_odds), matches == 1


@per_drone
def correct(ekf: Any, wall: Any, slot: int, hit: Hit, probability: float, has_no_rival: bool) -> None:
    if hit.half_width_m and head_on(wall, hit) < LEAST_CONE_HEAD_ON:
        return
    _relinearise(ekf, wall, slot)
    along_m, residual_m = _residual_m(ekf, wall, slot, hit)
    states, jacobian, noise_m2 = _linearise(ekf, wall, slot, hit, along_m)
    predicted_m2 = variance_of(ekf, states, jacobian)
    # This much noise scales the Kalman gain by the probability.
    fuse(ekf, states, jacobian, -residual_m, (predicted_m2 + NOISE_INFLATION * noise_m2) / probability - predicted_m2)

    wall.hits += 1
    wall.seen_s = ekf.time_s
    sigmas = residual_m / math.sqrt(predicted_m2 + noise_m2)
    if has_no_rival and abs(sigmas) < GROWING_SIGMAS:
        wall.start_m, wall.end_m = min(wall.start_m, along_m), max(wall.end_m, along_m)
