import math

import numpy as np
import pytest

from coverdrone.missions.altimeter import Altimeter
from coverdrone.vehicles.vehicle import VehicleState

TIMES_S = np.arange(600) / 10


def block(start_s, end_s, edge_s):
    return np.interp(TIMES_S, [start_s, start_s + edge_s, end_s, end_s + edge_s], [0, 1, 1, 0])


def errors_m(true_m, climb_mps, floor_m, ceiling_m, random):
    altimeter = Altimeter(VehicleState(-0.1, height_m=true_m[0]))
    altimeter.is_cruising = True
    downs_m, ups_m = np.array([true_m - floor_m, ceiling_m - true_m]) + random.normal(0, 0.01, (2, len(TIMES_S)))
    heights_m = []
    for time_s, climb, down_m, up_m in zip(TIMES_S, climb_mps, downs_m, ups_m, strict=True):
        altimeter.update(VehicleState(time_s, height_m=down_m, climb_mps=climb, down_m=down_m, up_m=up_m))
        heights_m.append(altimeter.height_m)
    return abs(heights_m - true_m)


@pytest.mark.parametrize("ceiling_m", [2.5, math.nan, math.inf])
@pytest.mark.parametrize("seed", range(5))
def test_tables_stairs_and_lintels_do_not_move_the_height(seed, ceiling_m):
    random = np.random.default_rng(seed)
    true_m = 1 + 0.1 * np.sin(TIMES_S)
    floor_m = random.uniform(0.25, 0.75) * block(5, 9, random.uniform(0.1, 1)) - 0.4 * block(20, 23, 0.5)
    climb_mps = 0.1 * np.cos(TIMES_S) + random.uniform(-0.015, 0.015)
    errors = errors_m(true_m, climb_mps, floor_m, ceiling_m - 0.5 * block(40, 41, 0.5), random)
    assert (errors.max() < 0.15, errors[-1] < 0.04) == (True, True)


def test_a_rise_that_the_estimator_misses_is_seen_by_both_ranges():
    errors = errors_m(1 + 0.4 * block(5, 30, 2), 0 * TIMES_S, 0, 2.5, np.random.default_rng(0))
    assert errors.max() < 0.08


@pytest.mark.parametrize("ceiling_m", [2.5, math.nan])
def test_a_rate_of_climb_that_a_barometer_has_biased_is_not_taken_for_furniture(ceiling_m):
    climb_mps = np.where(TIMES_S < 4, -0.11, -0.03)
    errors = errors_m(1 + 0 * TIMES_S, climb_mps, 0.4 * block(20, 23, 0.5), ceiling_m, np.random.default_rng(0))
    assert (errors.max() < 0.12, errors[100:].max() < 0.05) == (True, True)


@pytest.mark.parametrize("hidden_mps", [0.13, 0.3])
def test_after_a_sharp_edge_a_rise_that_the_estimator_hides_is_not_taken_for_more_edges(hidden_mps):
    true_m = 1 + 3 * hidden_mps * block(5.5, 20, 3)
    errors = errors_m(true_m, 0 * TIMES_S, 0.4 * block(5, 10, 0.1), math.nan, np.random.default_rng(0))
    assert (errors.max() < 0.1, errors[-1] < 0.04) == (True, True)


def test_a_wild_range_does_not_pass_for_a_sharp_edge():
    floor_m = 0.4 * block(10, 14, 1) + 0.5 * (TIMES_S == 5)
    assert errors_m(1 + 0 * TIMES_S, 0 * TIMES_S, floor_m, math.nan, np.random.default_rng(0)).max() < 0.15


def test_a_noisy_ceiling_does_not_pull_the_height_off_a_level_floor():
    random = np.random.default_rng(0)
    errors = errors_m(0.4 + 0 * TIMES_S, 0 * TIMES_S, 0, 2.5 + random.normal(0, 0.04, len(TIMES_S)), random)
    assert errors.max() < 0.03
