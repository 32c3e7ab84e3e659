"""Data association: find the wall that a hit lies on, and correct the filter by the distance between them."""

import math
from typing import Any

from coverdrone.core.jit import Records, inlined, per_drone
from coverdrone.onboard.flight.estimation.directions import align
from coverdrone.onboard.flight.estimation.hits import SIGHTING, Hit, sighting_jacobian
from coverdrone.onboard.flight.estimation.kalman import fuse, variance_of
from coverdrone.onboard.flight.estimation.segments import along_and_out, head_on, states_of
from coverdrone.onboard.flight.estimation.state import TRACKED_WALLS

GATE_SIGMAS = 3.0
WIDEST_GATE_M = 0.6
OVERHANG_M = 0.5
"""A hit this far past a wall's end may still lie on it, and lengthens it."""
LEAST_HEAD_ON = 0.3
"""The cosine of the most glancing hit that is used."""
ROUGHNESS_M = 0.03
"""How far a flat wall's face strays from its line."""
NOISE_INFLATION = 2.0
"""Hits on one wall share their errors, so each is worth less than it seems."""
INLIER_SIGMAS = 1.5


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
    normal_x, normal_y = -wall.sin - ekf.mean[slope] * wall.cos, wall.cos - ekf.mean[slope] * wall.sin
    jacobian = sighting_jacobian(ekf, hit.x_m, hit.y_m, normal_x, normal_y) + (-1.0, -along_m)  # noqa: RUF005
    noise_m2 = hit.variance * head_on(wall, hit.ray_x, hit.ray_y) ** 2 + ROUGHNESS_M**2
    return SIGHTING + (offset, slope), jacobian, noise_m2  # noqa: RUF005 - Numba cannot unpack into a tuple


@per_drone
def match(ekf: Any, walls: Records, hit: Hit) -> bool:
    """Whether any wall explains the hit. If two could, it corrects nothing."""
    best, matches, best_sigmas, best_cost = 0, 0, 0.0, math.inf
    for slot in range(TRACKED_WALLS):
        wall = walls[slot]
        along_m, residual_m = _residual_m(ekf, wall, slot, hit)
        is_near = (abs(residual_m) < WIDEST_GATE_M) & (wall.hits > 0)
        is_near &= (along_m > wall.start_m - OVERHANG_M) & (along_m < wall.end_m + OVERHANG_M)
        if not (is_near & (head_on(wall, hit.ray_x, hit.ray_y) > LEAST_HEAD_ON)):
            continue
        states, jacobian, noise_m2 = _linearise(ekf, wall, slot, hit, along_m)
        variance = variance_of(ekf, states, jacobian) + noise_m2
        sigmas = abs(residual_m) / math.sqrt(variance)
        if sigmas < GATE_SIGMAS:
            matches += 1
            cost = sigmas**2 + math.log(variance) + 10 * max(wall.start_m - along_m, along_m - wall.end_m, 0.0)
            if cost < best_cost:
                best, best_sigmas, best_cost = slot, sigmas, cost
    if matches:
        wall = walls[best]
        along_m, residual_m = _residual_m(ekf, wall, best, hit)
        states, jacobian, noise_m2 = _linearise(ekf, wall, best, hit, along_m)
        fuse(
            ekf, states, jacobian, -residual_m, noise_m2 * NOISE_INFLATION * max(1.0, best_sigmas / INLIER_SIGMAS) ** 2
        )
        wall.hits += 1
        wall.seen_s = ekf.time_s
        if best_sigmas < INLIER_SIGMAS and matches == 1:
            wall.start_m, wall.end_m = min(wall.start_m, along_m), max(wall.end_m, along_m)
        if not wall.aligned:
            align(ekf, wall, best)
    return matches > 0
