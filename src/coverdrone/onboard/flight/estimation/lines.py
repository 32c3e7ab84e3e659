"""Find a straight run among the hits that no wall explains: RANSAC through the newest, then a least-squares fit."""

import math
from typing import Any

from coverdrone.core.jit import Records, inlined, per_drone
from coverdrone.core.plane import length
from coverdrone.onboard.flight.estimation.hits import Hit
from coverdrone.onboard.flight.estimation.segments import Segment, adjusted, along_and_out, head_on
from coverdrone.onboard.flight.estimation.state import LOOSE_HITS

LIFETIME_S = 10.0
"""An older hit was placed from a pose that has drifted since."""
SAME_SPOT_M = 0.08
"""Hits this close together count once, so that a post cannot outvote a wall."""
NEIGHBOURHOOD_M = 2.5
"""It holds enough hits of a far wall, which a spinning ray meets only every half metre or so."""

MOST_TRIALS = 6
"""Of lines for one hit. The next hit on the same wall brings as many again."""
SHORTEST_BASE_M = 0.35
"""Two hits that are nearer together give no direction to try."""
BAND_M = 0.06
"""A hit lies on a line within this, and its own noise."""
# The cosines of the most glancing hits that can lie on a line.
LEAST_FACING = 0.3
LEAST_CONE_FACING = 0.6

# A line's support is its inliers, less the hits just beside it. A ray's hit counts 1.
LEAST_SUPPORT = 4.0
CONE_SUPPORT = 0.5
BESIDE_M = 0.3
SHORTEST_LINE_M = 0.5
WIDEST_SPACING_M = 0.7
"""Between its inliers, on average. Table legs line up too, but far apart."""

_NO_LINE = Segment(0.0, 0.0, 1.0, 0.0, 0.0, 0.0)


@per_drone
def _remember(ekf: Any, loose_hits: Records, hit: Hit) -> int:
    """Keep a hit in place of any on the same spot. List it and its neighbours, newest first, and count them."""
    ekf.neighbours[0] = ekf.next_hit
    neighbours = 1
    for back in range(1, LOOSE_HITS):
        number = (ekf.next_hit - back) % LOOSE_HITS
        other = loose_hits[number]
        apart_m2 = (other.x_m - hit.x_m) ** 2 + (other.y_m - hit.y_m) ** 2
        if apart_m2 < SAME_SPOT_M**2:
            other.time_s = -math.inf
        ekf.neighbours[neighbours] = number
        neighbours += (apart_m2 < NEIGHBOURHOOD_M**2) & (other.time_s > ekf.time_s - LIFETIME_S)
    kept = loose_hits[ekf.next_hit]
    kept.x_m, kept.y_m = hit.x_m, hit.y_m
    kept.ray_x, kept.ray_y = hit.ray_x, hit.ray_y
    kept.variance = hit.variance
    kept.half_width_m = hit.half_width_m
    kept.time_s = ekf.time_s
    ekf.next_hit = (ekf.next_hit + 1) % LOOSE_HITS
    return neighbours


@inlined
def _lies_on(line: Segment, hit: Any) -> bool:
    _, out_m = along_and_out(line, hit.x_m, hit.y_m)
    least_facing = LEAST_CONE_FACING if hit.half_width_m else LEAST_FACING
    return bool((out_m**2 < BAND_M**2 + hit.variance) & (head_on(line, hit) > least_facing))


@per_drone
def _consensus(ekf: Any, loose_hits: Records, neighbours: int) -> tuple[Segment, int]:
    """The line from the newest hit to a neighbour that the most hits lie on, and their number."""
    newest = loose_hits[ekf.neighbours[0]]
    best = _NO_LINE
    most = trials = 0
    for partner in range(1, neighbours):
        other = loose_hits[ekf.neighbours[partner]]
        x_m, y_m = other.x_m - newest.x_m, other.y_m - newest.y_m
        if length(x_m, y_m) < SHORTEST_BASE_M:
            continue
        # The sign puts free space on the side that the hit was seen from.
        scale = math.copysign(1 / length(x_m, y_m), newest.ray_x * y_m - newest.ray_y * x_m)
        line = Segment(newest.x_m, newest.y_m, scale * x_m, scale * y_m, 0.0, 0.0)
        inliers = 0
        for each in range(neighbours):
            inliers += _lies_on(line, loose_hits[ekf.neighbours[each]])
        if inliers > most:
            best, most = line, inliers
        trials += 1
        if trials == MOST_TRIALS:
            break
    return best, most


@per_drone
def _fitted(ekf: Any, loose_hits: Records, neighbours: int, guess: Segment) -> Segment:
    """The least-squares line through the hits that lie on `guess`, unless they are too bunched or too sparse."""
    count = sum_along = sum_out = sum_squares = sum_products = 0.0
    start_m, end_m = math.inf, -math.inf
    for each in range(neighbours):
        hit = loose_hits[ekf.neighbours[each]]
        if _lies_on(guess, hit):
            along_m, out_m = along_and_out(guess, hit.x_m, hit.y_m)
            count += 1
            sum_along += along_m
            sum_out += out_m
            sum_squares += along_m * along_m
            sum_products += along_m * out_m
            # A cone smears a post over its own width, so only what is longer than that counts.
            start_m, end_m = min(start_m, along_m + hit.half_width_m), max(end_m, along_m - hit.half_width_m)
    if not SHORTEST_LINE_M < end_m - start_m < WIDEST_SPACING_M * (count - 1):
        return _NO_LINE
    slope = (count * sum_products - sum_along * sum_out) / (count * sum_squares - sum_along * sum_along)
    return adjusted(guess, (sum_out - slope * sum_along) / count, slope, start_m, end_m)


@per_drone
def _support(ekf: Any, loose_hits: Records, neighbours: int, line: Segment) -> float:
    support = 0.0
    for each in range(neighbours):
        hit = loose_hits[ekf.neighbours[each]]
        along_m, out_m = along_and_out(line, hit.x_m, hit.y_m)
        if _lies_on(line, hit):
            support += CONE_SUPPORT if hit.half_width_m else 1.0
        elif line.start_m < along_m < line.end_m and abs(out_m) < BESIDE_M and head_on(line, hit) > LEAST_FACING:
            support -= 1
    return support


@per_drone
def find_line(ekf: Any, loose_hits: Records, hit: Hit) -> Segment:
    """Take in a hit. If it completes a line, that uses up its inliers. Otherwise the result has no length."""
    neighbours = _remember(ekf, loose_hits, hit)
    if neighbours < LEAST_SUPPORT:
        return _NO_LINE
    guess, inliers = _consensus(ekf, loose_hits, neighbours)
    if inliers < LEAST_SUPPORT:
        return _NO_LINE
    line = _fitted(ekf, loose_hits, neighbours, guess)
    if line.end_m == line.start_m or _support(ekf, loose_hits, neighbours, line) < LEAST_SUPPORT:
        return _NO_LINE
    for each in range(neighbours):
        other = loose_hits[ekf.neighbours[each]]
        if _lies_on(line, other):
            other.time_s = -math.inf
    return line
