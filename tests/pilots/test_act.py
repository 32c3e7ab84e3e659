import math
from dataclasses import replace

import numpy as np
import pytest

from coverdrone import InputError, Reading, load_pilot
from coverdrone.evaluation.budget import Budget
from coverdrone.evaluation.episodes import fly, start
from coverdrone.evaluation.trial import Trial
from coverdrone.maps.generate import validation_maps
from coverdrone.maps.load import load_maps
from tests.support import box, plain_twin, reading_of

AT_REST = Reading((math.inf,) * 7, servo_deg=90.0, x_m=0.0, y_m=0.0, heading_deg=0.0, time_s=0.0)


def fly_by_readings(pilot, trial, plan, episode, ticks, shift_cells):
    """Through `act` alone, in the plain environment."""
    env, actions = plain_twin(start(pilot, trial, [(plan, episode)])), []
    pilot.reset(seed=episode)
    while len(actions) < ticks:
        actions.append(pilot.act(reading_of(env, shift_cells)))
        env.step(actions[-1])
    return actions, env.visited_cells / env.free_cells


def test_default_flown_through_act_from_a_shifted_origin_scores_what_eval_reports(cli):
    (reported,) = cli("eval", "default", "--episodes", 2, "--budget", 1000, "--json")
    pilot, trial = load_pilot("default", rules="lab"), Trial(load_maps(["lab"]))
    flown = [[fly_by_readings(pilot, trial, plan, n, 1000, (-1234, 567))[1] for n in range(2)] for plan in range(5)]
    assert np.mean(flown, axis=1) == pytest.approx([each["coverage"]["1000"] for each in reported["maps"]], abs=1e-12)
    assert reported["coverage"]["1000"] == pytest.approx(np.mean(flown))
    assert reported["coverage"]["1000"] > 0.88


@pytest.mark.parametrize(
    ("name", "settings"),
    [("frontier", {}), ("lookahead", {}), ("random", {}), ("default", {}), ("default", {"lookahead.width": 0})],
)
def test_act_takes_the_very_actions_of_the_batch_while_the_map_grows(name, settings):
    pilot = load_pilot(name, settings=settings)
    trial = Trial([validation_maps("rooms", 1)[0], box(12, 300)], 1, [Budget(2500)])
    for episode in fly(pilot, trial):
        actions, _ = fly_by_readings(pilot, trial, episode.plan_number, 0, len(episode.log), (70_000, -3))
        assert actions == episode.log["action"].tolist()
        assert {type(action) for action in actions} == {int}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"x_m": math.nan}, "not a place"),
        ({"y_m": 1e300}, "not a place"),
        ({"heading_deg": math.inf}, "not a place"),
        ({"ranges_m": (1.0,) * 6}, "has 7 ranges"),
        ({"x_m": 2000.0}, "span more than"),
    ],
)
def test_an_impossible_reading_is_refused_and_the_flight_goes_on(change, cause):
    pilot = load_pilot("frontier")
    pilot.act(AT_REST)
    with pytest.raises(InputError, match=cause):
        pilot.act(replace(AT_REST, **change))
    assert pilot.act(AT_REST) in range(8)


@pytest.mark.parametrize("name", ["default", "frontier"])
def test_nonsense_readings_still_give_an_action(name):
    pilot, rng = load_pilot(name), np.random.default_rng(0)
    for tick in range(1500):
        ranges = rng.choice([math.nan, math.inf, -math.inf, -1, 0, 0.05, 0.31, 1e30], 7)
        servo, heading = rng.choice([math.nan, -5, 90, 1e9]), rng.uniform(-1e4, 1e4)
        assert pilot.act(Reading(ranges, servo, *rng.normal(0, 1 + tick / 300, 2), heading, tick)) in range(8)


@pytest.mark.parametrize("name", ["search", "lawnmower"])
def test_a_known_map_planner_says_why_it_takes_no_readings(name):
    with pytest.raises(InputError, match="needs the true map"):
        load_pilot(name).act(AT_REST)
