import math

import numpy as np
import pytest

from coverdrone import InputError, load_pilot
from coverdrone.evaluation.budget import Budget, parse_budgets
from coverdrone.evaluation.episodes import fly, start
from coverdrone.evaluation.replay import replay
from coverdrone.evaluation.score import score
from coverdrone.evaluation.trial import Trial
from tests.support import box, plain_twin, speckled


def test_a_score_is_what_the_plain_environment_counts():
    pilot, trial = load_pilot("frontier"), Trial([box(20, 30)], 1, [Budget(50), Budget(2, "/cell")])
    env, rows = plain_twin(start(pilot, trial, [(0, 0)])), []
    for action in next(fly(pilot, trial)).log["action"].tolist():
        env.step(action)
        rows.append((env.visited_cells / 600, env.moves / 10, env.bumped))
    (coverage, metres, bumps), result = np.transpose(rows), score(pilot, trial)
    assert result.coverage.ravel() == pytest.approx([coverage[49], 1])
    assert result.metres.ravel() == pytest.approx([metres[:50].sum(), metres.sum()])
    assert result.bumps.ravel() == pytest.approx([bumps[:50].sum(), bumps.sum()])
    assert result.t95.item() == 1 + np.argmax(coverage >= 0.95)
    assert score(pilot, Trial(trial.plans, 1, [Budget(50)])).t95.item() == math.inf


def test_pilots_share_starts_whatever_else_is_scored():
    plans = [speckled(1), speckled(2)]
    starts = [
        start(load_pilot(name), trial, [(number, 3)]).computer.state.readings[0].tolist()
        for name, trial, number in [
            ("random", Trial(plans), 1),
            ("default", Trial(plans[1:]), 0),
            ("random", Trial(plans, seed=1), 1),
        ]
    ]
    assert starts[0] == starts[1] != starts[2]


@pytest.mark.parametrize("name", ["frontier", "lawnmower"])
def test_the_original_protocol_stops_on_the_first_tick_above_95_percent(name):
    (episode,) = fly(load_pilot(name), Trial([box(20, 20)], 1, stop_coverage=0.95))
    assert episode.coverage[-2] <= 0.95 < episode.coverage[-1]


@pytest.mark.parametrize("name", ["default", "search", "lawnmower"])
def test_a_replay_paints_the_cells_that_were_scored(name):
    flight = replay(load_pilot(name), Trial([speckled(4, longest=15)], 1))
    ticks = flight.first_visits[flight.episode.plan.region].astype(int)
    np.testing.assert_array_equal(np.bincount(ticks)[1:], flight.episode.log["new_cells"])


def test_budgets_are_ticks_or_ticks_per_free_cell():
    budgets = parse_budgets(["3000,1000", "0.5/cell", "1000"])
    assert [(str(each), each.ticks(box(10, 30))) for each in budgets] == [
        ("1000", 1000),
        ("3000", 3000),
        ("0.5/cell", 150),
    ]


@pytest.mark.parametrize("text", ["0", "-5", "1.5", "1,000", "2/room", "", "999999999"])
def test_a_bad_budget_is_refused(text):
    with pytest.raises(InputError, match="budget"):
        parse_budgets([text])[0].ticks(box(2, 2))
