"""Known surfaces, from a plan or from earlier flights, and how well a scan fits them.

A *surfel* is a point on a surface, with the side from which it is seen. Each is kept in the cell in front of it, so
the two faces of a thin wall are never mixed. A *scan* is a list of hits, each the point that a range names.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.grid import ONE_CELL, Grid
from coverdrone.core.jit import Records, inlined, per_drone, record
from coverdrone.core.plane import index_of, length
from coverdrone.core.rays import cast_ray, ray_along
from coverdrone.core.reading import RANGES_M, SERVO_DEG
from coverdrone.core.units import CELL_M
from coverdrone.onboard.flight.estimation.estimator import MOST_HITS, SENSOR_STRIDE
from coverdrone.onboard.flight.estimation.hits import hit_of, is_informative

SURFEL = record(x_m="f4", y_m="f4", facing_x="f4", facing_y="f4", hits="i2", stretch="i2")
"""`stretch` numbers the part of a flight that drew it. It is 0 for what was known at take-off."""
HIT = record(
    place_m="c16",
    ray="c16",  # a unit vector
    range_m="f8",
    variance_m2="f8",
    is_ray="?",  # and no cone
    residual_m="f8",  # in front of the nearest surface when it was last fitted, or `inf`
)

_SEARCH_CELLS = 4  # round a hit, for the nearest surfel
_LINE_CELLS = 2  # round that surfel, for the line through its neighbours
_LEAST_FACING = 0.15  # the cosine between a surfel's side and the way back along a ray
_SAME_SIDE = 0.3  # and between the sides of two surfels of one line
_LEAST_SPREAD_M = 0.04  # surfels that lie closer together than this give no direction
_OVERHANG_M = 0.25  # past the middle of the line
_LEAST_HEAD_ON, _LEAST_CONE_HEAD_ON = 0.25, 0.7
_ROUGHNESS_M = 0.03
_CONE_BLUR = 0.3  # of a cone's half width, since it blends all that lies across it
_CLUTTER_PER_M, _CLUTTER_IN_FRONT = 1.5, 2.0  # as in `estimation.matching`
_MOST_HITS_A_SURFEL = 20
_PAST_A_WALL_M = 0.4


@per_drone
def take_hits(
    scan: Records, taken: int, ekf: Any, sensors: Records, reading: NDArray[np.float64], usable: NDArray[np.bool_]
) -> int:
    """Append this tick's hits. Returns how many the scan then holds."""
    end = min(taken + MOST_HITS, len(scan))
    for turn in range(len(sensors)):
        number = (ekf.next_sensor + turn * SENSOR_STRIDE) % len(sensors)
        sensor, range_m = sensors[number], reading[RANGES_M + number]
        if taken < end and usable[number] and is_informative(sensor, range_m, reading[SERVO_DEG]):
            found, hit = hit_of(ekf, sensor, range_m, reading[SERVO_DEG]), scan[taken]
            hit.place_m = complex(found.x_m, found.y_m)
            hit.ray = complex(found.ray_x, found.ray_y)
            hit.range_m = range_m
            hit.variance_m2 = found.variance + (_CONE_BLUR * found.half_width_m) ** 2
            hit.is_ray = not sensor.cone_deg
            hit.residual_m = math.inf
            taken += 1
    return taken


@inlined
def _is_within(cells: NDArray[Any], column: int, row: int, rim: int) -> bool:
    return bool(rim <= row < cells.shape[0] - rim and rim <= column < cells.shape[1] - rim)


@inlined
def _nearest(surfels: Records, place_m: complex, ray: complex, stretch: int) -> tuple[int, int]:
    """The column and row of the nearest surfel that faces the ray and is not of that stretch, or zeros."""
    middle_column, middle_row = index_of(place_m.real, CELL_M), index_of(place_m.imag, CELL_M)
    best_column = best_row = 0
    least_m2 = math.inf
    reach = _SEARCH_CELLS if _is_within(surfels, middle_column, middle_row, _SEARCH_CELLS + _LINE_CELLS) else -1
    for row in range(middle_row - reach, middle_row + reach + 1):
        for column in range(middle_column - reach, middle_column + reach + 1):
            surfel = surfels[row, column]
            if surfel.hits and surfel.stretch != stretch:
                apart_m2 = (surfel.x_m - place_m.real) ** 2 + (surfel.y_m - place_m.imag) ** 2
                if apart_m2 < least_m2 and surfel.facing_x * ray.real + surfel.facing_y * ray.imag < -_LEAST_FACING:
                    least_m2 = apart_m2
                    best_column, best_row = column, row
    return best_column, best_row


@inlined
def _line_at(surfels: Records, middle_column: int, middle_row: int, stretch: int) -> tuple[complex, complex, float]:
    """A point of the least-squares line through a surfel and its neighbours, its normal, and the variance across it."""
    middle = surfels[middle_row, middle_column]
    origin_m, facing = complex(middle.x_m, middle.y_m), complex(middle.facing_x, middle.facing_y)
    count, total_m, squares_m2, spread_m2 = 0, 0j, 0j, 0.0
    for row in range(middle_row - _LINE_CELLS, middle_row + _LINE_CELLS + 1):
        for column in range(middle_column - _LINE_CELLS, middle_column + _LINE_CELLS + 1):
            surfel = surfels[row, column]
            is_same_side = surfel.facing_x * facing.real + surfel.facing_y * facing.imag > _SAME_SIDE
            if surfel.hits and surfel.stretch != stretch and is_same_side:
                offset_m = complex(surfel.x_m, surfel.y_m) - origin_m
                count += 1
                total_m += offset_m
                squares_m2 += offset_m * offset_m
                spread_m2 += offset_m.real**2 + offset_m.imag**2
    # The mean square of the offsets, as complex numbers, points along twice the angle of their principal axis.
    mean_m = total_m * (1 / count)
    doubled_m2 = squares_m2 * (1 / count) - mean_m * mean_m
    if length(doubled_m2.real, doubled_m2.imag) < _LEAST_SPREAD_M**2:
        return origin_m + mean_m, facing, _LEAST_SPREAD_M**2
    angle = math.atan2(doubled_m2.imag, doubled_m2.real) / 2
    across_m2 = (spread_m2 / count - mean_m.real**2 - mean_m.imag**2 - length(doubled_m2.real, doubled_m2.imag)) / 2
    return origin_m + mean_m, complex(-math.sin(angle), math.cos(angle)), across_m2


@per_drone
def fit_scan(
    surfels: Records,
    stretch: int,
    scan: Records,
    pivot_m: complex,
    move: NDArray[np.float64],
    covariance: NDArray[np.float64],
    equations: NDArray[np.float64],
) -> float:
    """The log-likelihood of a scan, against its all being clutter, once `move` has shifted it and turned it on a pivot.

    `move` is x_m, y_m and radians, with that `covariance`. `equations` gets the normal equations of a further move,
    as 3 rows of 4. Each hit counts as much as it is likely to be the surface, and not furniture or a person.
    """
    turn = complex(math.cos(move[2]), math.sin(move[2]))
    log_likelihood = 0.0
    for row in range(3):
        for column in range(4):
            equations[row, column] = 0.0
    for number in range(len(scan)):
        hit = scan[number]
        hit.residual_m = math.inf
        lever_m, ray = (hit.place_m - pivot_m) * turn, hit.ray * turn
        place_m = pivot_m + complex(move[0], move[1]) + lever_m
        column, row = _nearest(surfels, place_m, ray, stretch)
        if not column:
            continue
        point_m, normal, across_m2 = _line_at(surfels, column, row, stretch)
        head_on = -(normal * ray.conjugate()).real
        normal *= math.copysign(1.0, head_on)
        offset_m = (place_m - point_m) * normal.conjugate()
        if math.fabs(offset_m.imag) > _OVERHANG_M:
            continue
        hit.residual_m = offset_m.real
        if math.fabs(head_on) < (_LEAST_HEAD_ON if hit.is_ray else _LEAST_CONE_HEAD_ON):
            continue
        jacobian = (normal.real, normal.imag, (normal * lever_m.conjugate()).imag)
        noise_m2 = variance_m2 = hit.variance_m2 * head_on**2 + across_m2 + _ROUGHNESS_M**2
        for row in range(3):
            for column in range(3):
                variance_m2 += jacobian[row] * jacobian[column] * covariance[row, column]
        clutter = _CLUTTER_PER_M * (_CLUTTER_IN_FRONT if hit.residual_m > 0 else 1.0)
        odds = math.exp(-(hit.residual_m**2) / (2 * variance_m2)) / (math.sqrt(variance_m2) * clutter)
        log_likelihood += math.log(1 + odds)
        weight = odds / (1 + odds) / noise_m2
        for row in range(3):
            equations[row, 3] -= weight * jacobian[row] * hit.residual_m
            for column in range(3):
                equations[row, column] += weight * jacobian[row] * jacobian[column]
    return log_likelihood


@per_drone
def learn_surfaces(surfels: Records, stretch: int, scan: Records) -> None:
    """A surfel is the mean of its first stretch's hits. No later flight moves it, so the map cannot creep."""
    for number in range(len(scan)):
        hit = scan[number]
        before_m = hit.place_m - hit.ray * (CELL_M / 2)
        column, row = index_of(before_m.real, CELL_M), index_of(before_m.imag, CELL_M)
        if not _is_within(surfels, column, row, 0):
            continue
        surfel = surfels[row, column]
        if not surfel.hits or (surfel.stretch == stretch and surfel.hits < _MOST_HITS_A_SURFEL):
            surfel.hits += 1
            surfel.stretch = stretch
            surfel.x_m += (hit.place_m.real - surfel.x_m) / surfel.hits
            surfel.y_m += (hit.place_m.imag - surfel.y_m) / surfel.hits
            facing = complex(surfel.facing_x, surfel.facing_y) * (surfel.hits - 1) - hit.ray
            size = length(facing.real, facing.imag) + 1e-9
            surfel.facing_x, surfel.facing_y = facing.real / size, facing.imag / size


@per_drone
def count_piercing(walls: Grid, scan: Records) -> int:
    """How many hits lie well past a wall."""
    count = 0
    for number in range(len(scan)):
        hit = scan[number]
        start = (hit.place_m - hit.ray * hit.range_m) * (ONE_CELL / CELL_M)
        ray = ray_along(hit.ray.real, hit.ray.imag, hit.range_m - _PAST_A_WALL_M)
        count += cast_ray(walls, int(start.real), int(start.imag), ray) < math.inf
    return count


@per_drone
def tally_rays(tallies: NDArray[np.uint8], scan: Records) -> None:
    """For each cell, count the hits that ended in it, and the rays that crossed the middle of it."""
    for number in range(len(scan)):
        hit = scan[number]
        for step in range(-1, int(hit.range_m / CELL_M)):
            place_m = hit.place_m - hit.ray * ((step + 0.5) * CELL_M)
            column, row = index_of(place_m.real, CELL_M), index_of(place_m.imag, CELL_M)
            if _is_within(tallies, column, row, 0):
                kind = int(step >= 0)
                tallies[row, column, kind] = min(tallies[row, column, kind] + 1, 255)
