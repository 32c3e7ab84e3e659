import math

import numpy as np
import pytest

from coverdrone.core.drone import FlightDrone
from coverdrone.onboard.flight import health
from coverdrone.onboard.flight.sight import sight_table
from coverdrone.onboard.flight.wedges import Findings

TOF, LUNA = sight_table(FlightDrone())[[0, -1]]
# What the window held, the range, and how far that lies past a known wall.
THROUGH_A_WALL = Findings(seen_through=10, unverified_on_arc=0, solid_on_arc=0), math.inf, math.inf
PAST_A_WALL = Findings(seen_through=0, unverified_on_arc=10, solid_on_arc=0), 1.1, 0.3
FROM_NOTHING = Findings(seen_through=0, unverified_on_arc=0, solid_on_arc=0), 0.5, -math.inf
FROM_A_WALL = Findings(seen_through=0, unverified_on_arc=10, solid_on_arc=10), 0.5, 0.05
OPEN_SPACE = Findings(seen_through=0, unverified_on_arc=0, solid_on_arc=0), math.inf, -math.inf


def verdict(record):
    why = health.why_set_aside(record)
    assert health.is_working(record) == (not why)
    return why


def after_ranges(sensor, ranges_m):
    record = health.HEALTH.copy()[0]
    for range_m in map(float, ranges_m):
        health.take_range(record, sensor, range_m)
    return verdict(record)


def after_looks(ring, ticks, *looks):
    """Each cone finds the same on every tick."""
    for _ in range(ticks):
        usual = health.usual_doubt(ring)
        for record, look in zip(ring, looks, strict=True):
            health.take_range(record, TOF, math.inf)
            health.judge_cone(record, TOF, *look, usual)
    return [verdict(record) for record in ring]


@pytest.mark.parametrize("range_m", [math.nan, 0, -1, -math.inf, 0.02])
def test_four_impossible_ranges_in_a_row_set_a_sensor_aside_until_it_gives_a_valid_one(range_m):
    assert after_ranges(TOF, [range_m] * 3 + [0.5] + [range_m] * 3) == ""
    assert after_ranges(TOF, [range_m] * 4) == "no valid readings"
    assert after_ranges(TOF, [range_m] * 100 + [0.5]) == ""


def test_a_sensor_that_is_blank_on_far_dark_walls_may_be_so_for_a_turn_of_the_body():
    assert after_ranges(LUNA, [math.nan] * 39) == ""
    assert after_ranges(LUNA, [math.nan] * 40) == "no valid readings"


def test_a_range_that_repeats_is_frozen_unless_it_is_clear_or_the_sensor_has_no_noise():
    assert after_ranges(TOF, [0.5] * 6) == ""
    assert after_ranges(TOF, [0.5] * 8) == "frozen"
    assert after_ranges(TOF, [0.5, math.nan] * 8) == "frozen"
    assert after_ranges(TOF, [math.inf] * 100) == ""
    assert after_ranges(sight_table(FlightDrone(tof_noise_m=0, tof_noise_share=0))[0], [0.5] * 100) == ""


@pytest.mark.parametrize("sensor", [TOF, LUNA], ids=["cone", "ray"])
def test_a_sensor_is_trusted_as_it_sweeps_a_room_and_not_when_it_gives_garbage(sensor):
    bearings = np.radians(9 * np.arange(400) + 1)
    to_walls_m = np.minimum(0.6 / abs(np.sin(bearings)), 2 / abs(np.cos(bearings)))
    assert after_ranges(sensor, to_walls_m) == ""
    assert after_ranges(sensor, np.random.default_rng(0).uniform(0.05, 1.2, 100)) == "reads at random"


@pytest.mark.parametrize("lie", [THROUGH_A_WALL, PAST_A_WALL, FROM_NOTHING])
def test_a_cone_that_alone_contradicts_the_evidence_is_set_aside_and_only_true_echoes_bring_it_back(lie):
    ring, aside = np.repeat(health.HEALTH, 4), ["contradicted the other sensors", "", "", ""]
    assert after_looks(ring, 7, lie, *[FROM_A_WALL] * 3) == [""] * 4
    assert [health.may_erase(record, health.usual_doubt(ring)) for record in ring] == [False, True, True, True]
    assert after_looks(ring, 13, lie, *[FROM_A_WALL] * 3) == aside
    assert after_looks(ring, 1000, *[OPEN_SPACE] * 4) == aside
    assert after_looks(ring, 100, *[FROM_A_WALL] * 4) == [""] * 4


def test_no_cone_is_blamed_when_all_of_them_see_through_the_same_wall():
    assert after_looks(np.repeat(health.HEALTH, 4), 100, *[THROUGH_A_WALL] * 4) == [""] * 4
