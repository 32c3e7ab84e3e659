import numpy as np
import pytest

from coverdrone import load_pilot
from coverdrone.evaluation.budget import Budget
from coverdrone.evaluation.episodes import fly, start
from coverdrone.evaluation.score import score
from coverdrone.evaluation.trial import Trial
from coverdrone.maps.generate import validation_maps
from coverdrone.maps.plan import FloorPlan
from coverdrone.onboard.lab.route import FLOOD_CELLS_PER_TICK
from coverdrone.task.batch import Muting
from tests.support import box, speckled

AMPLE = [Budget(30, "/cell"), Budget(500)]


def serpent():
    free = np.ones((21, 30), bool)
    free[1::4, 1:] = free[3::4, :-1] = False
    return FloorPlan.from_free("serpent", free)


@pytest.mark.parametrize("name", ["frontier", "lookahead", "default", "lawnmower"])
def test_it_finishes_every_connected_map(name):
    plans = [serpent(), box(1, 1), box(1, 2), *(speckled(seed) for seed in range(30))]
    assert score(load_pilot(name), Trial(plans, 2, AMPLE)).coverage.max(axis=0).min() == 1


def test_frontier_finishes_by_touch_with_every_range_dead():
    trial = Trial(
        [speckled(seed) for seed in range(10)], 1, AMPLE, muting=Muting((*map("tof{}".format, range(6)), "luna"))
    )
    assert score(load_pilot("frontier"), trial).coverage.max(axis=0).min() == 1


def test_frontier_finishes_a_hall_that_takes_several_ticks_to_search():
    hall = box(230, 230)
    assert hall.region_cells > 2 * FLOOD_CELLS_PER_TICK
    assert score(load_pilot("frontier"), Trial([hall], 2, AMPLE[:1])).coverage.min() == 1


def test_more_foresight_covers_more():
    trial = Trial(validation_maps("all", 2), 1, [Budget(500)])
    names = ["random", "lawnmower", "frontier", "lookahead", "search"]
    coverage = [score(load_pilot(name), trial).coverage.mean() for name in names]
    assert coverage == sorted(set(coverage))


@pytest.mark.parametrize("name", ["lookahead", "default"])  # which plans through guessed walls
def test_planning_leaves_the_map_as_it_was(name):
    pilot = load_pilot(name)
    task = start(pilot, Trial([speckled(3), *validation_maps("rooms", 1)]), [(0, 0), (1, 0)])
    decide = pilot.take_control(task.computer, [0, 1])
    for _ in range(80):
        before = task.computer.state.maps.copy()
        options = decide(np.arange(2))
        np.testing.assert_array_equal(task.computer.state.maps, before)
        task.step(options)


def test_the_lawnmower_runs_back_and_forth():
    path = load_pilot("lawnmower").path(box(3, 3), 1, 1, 100)
    assert path.tolist() == [[1, 1], [1, 2], [1, 3], [2, 3], [2, 2], [2, 1], [3, 1], [3, 2], [3, 3]]


@pytest.mark.parametrize("seed", range(5))
def test_the_lawnmower_moves_one_free_cell_a_tick(seed):
    plan = speckled(seed)
    path = load_pilot("lawnmower").path(plan, *np.argwhere(plan.region)[-1].tolist(), 10**5)
    assert (np.abs(np.diff(path, axis=0)).sum(axis=1) == 1).all()
    assert {tuple(cell) for cell in path} == {tuple(cell) for cell in np.argwhere(plan.region)}


def test_random_takes_each_action_about_as_often():
    (episode,) = fly(load_pilot("random"), Trial([box(100, 100)], 1, [Budget(4000)]))
    assert np.bincount(episode.log["action"]) == pytest.approx([500] * 8, abs=80)
