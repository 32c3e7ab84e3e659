"""Find a straight run among the hits that no wall explains: RANSAC through the newest, then a least-squares fit."""

import math
from typing import Any

from coverdrone.core.jit import Records, inlined, per_drone
from coverdrone.core.plane import length
from coverdrone.onboard.flight.estimation.hits import Hit
from coverdrone.onboard.flight.estimation.segments import Segment, along_and_out, head_on
from coverdrone.onboard.flight.estimation.state import LOOSE_HITS

LIFETIME_S = 10.0
"""An older hit was placed from a pose that has drifted since."""
SAME_SPOT_M = 0.08
NEIGHBOURHOOD_M = 1.8
SHORTEST_BASE_M = 0.35
"""Two hits nearer together than this give no direction."""
MOST_TRIALS = 6
BAND_M = 0.06
FEWEST_INLIERS = 5
SHORTEST_LINE_M = 0.6
LEAST_FACING = 0.3
WIDEST_SPACING_M = 0.45
CLUTTER_M = 0.3
CLUTTER_COST = 1.0

NO_LINE = Segment(0.0, 0.0, 1.0, 0.0, 0.0, 0.0)


@per_drone
def remember(ekf: Any, loose_hits: Records, hit: Hit) -> int:
    """Keep a hit in place of any on the same spot. Lists its neighbours, itself first, and returns their number."""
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
    kept.time_s = ekf.time_s
    ekf.neighbours[0] = ekf.next_hit
    ekf.next_hit = (ekf.next_hit + 1) % LOOSE_HITS
    return neighbours


@inlined
def _lies_on(line: Segment, hit: Any) -> bool:
    _, out_m = along_and_out(line, hit.x_m, hit.y_m)
    return bool((out_m**2 < BAND_M**2 + hit.variance) & (head_on(line, hit.ray_x, hit.ray_y) > LEAST_FACING))


@inlined
def _facing(x_m: float, y_m: float, cos: float, sin: float, hit: Any) -> Segment:
    """The line through a point, directed so that its free side is the one that `hit` was seen from."""
    sign = math.copysign(1.0, hit.ray_x * sin - hit.ray_y * cos)
    return Segment(x_m, y_m, sign * cos, sign * sin, 0.0, 0.0)


@per_drone
def _consensus(ekf: Any, loose_hits: Records, neighbours: int) -> tuple[Segment, int]:
    """The line from the newest hit to a neighbour that the most others lie on, and their number."""
    newest = loose_hits[ekf.neighbours[0]]
    best, most, trials = NO_LINE, 0, 0
    for partner in range(1, neighbours):
        other = loose_hits[ekf.neighbours[partner]]
        x_m, y_m = other.x_m - newest.x_m, other.y_m - newest.y_m
        base_m = length(x_m, y_m)
        if base_m < SHORTEST_BASE_M:
            continue
        line = _facing(newest.x_m, newest.y_m, x_m / base_m, y_m / base_m, newest)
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
    """The least-squares line through the hits that lie on `guess`, from the first of them to the last."""
    count = sum_along = sum_out = sum_squares = sum_products = 0.0
    start_m, end_m = math.inf, -math.inf
    for each in range(neighbours):
        hit = loose_hits[ekf.neighbours[each]]
        if _lies_on(guess, hit):
            along_m, out_m = along_and_out(guess, hit.x_m, hit.y_m)
            count += 1
            sum_along += along_m
            sum_out += out_m
            sum_squares += along_m**2
            sum_products += along_m * out_m
            start_m, end_m = min(start_m, along_m), max(end_m, along_m)
    if not SHORTEST_LINE_M < end_m - start_m < WIDEST_SPACING_M * (count - 1):
        return NO_LINE
    along_m, out_m = sum_along / count, sum_out / count
    slope = (sum_products - sum_along * out_m) / (sum_squares - sum_along * along_m)
    scale = (1 + slope**2) ** -0.5
    return Segment(
        guess.x_m + along_m * guess.cos - out_m * guess.sin,
        guess.y_m + along_m * guess.sin + out_m * guess.cos,
        scale * (guess.cos - slope * guess.sin),
        scale * (guess.sin + slope * guess.cos),
        start_m - along_m,
        end_m - along_m,
    )


@per_drone
def find_line(ekf: Any, loose_hits: Records, hit: Hit) -> Segment:
    """Take in a hit. If it completes a line, that uses up its hits. Otherwise the result has no length."""
    neighbours = remember(ekf, loose_hits, hit)
    if neighbours < FEWEST_INLIERS:
        return NO_LINE
    guess, inliers = _consensus(ekf, loose_hits, neighbours)
    if inliers < FEWEST_INLIERS:
        return NO_LINE
    line = _fitted(ekf, loose_hits, neighbours, guess)
    support = 0.0
    for each in range(neighbours):
        other = loose_hits[ekf.neighbours[each]]
        along_m, out_m = along_and_out(line, other.x_m, other.y_m)
        if _lies_on(line, other):
            support += 1
        elif line.start_m < along_m < line.end_m and abs(out_m) < CLUTTER_M:
            support -= CLUTTER_COST * (head_on(line, other.ray_x, other.ray_y) > LEAST_FACING)
    if support < FEWEST_INLIERS or line.end_m == line.start_m:
        return NO_LINE
    for each in range(neighbours):
        other = loose_hits[ekf.neighbours[each]]
        if _lies_on(line, other):
            other.time_s = -math.inf
    return line
