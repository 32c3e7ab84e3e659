import numpy as np
import pytest
from scipy import ndimage

from coverdrone.onboard.lab.settings import NOTHING_OBSERVED, LabSettings
from coverdrone.task.batch import OPTION_TICKS, TERMINATED, TERMS, TRUNCATED, EpisodeConfig
from coverdrone.task.lab import LabTask
from coverdrone.task.lab_rewards import Reward
from tests.support import box, plain_twin, speckled

BLIND = LabSettings(observation=NOTHING_OBSERVED)


def measures(env, plan):
    rows, columns = plan.free.shape
    visited = env.visited[:rows, :columns] > 0
    kinds = visited + 2 * (plan.region & ~visited)
    outline = sum((pair[1:] + pair[:-1] == 3).sum() for pair in (kinds, kinds.T))
    gap = ndimage.distance_transform_cdt(kinds != 2, "taxicab")[int(env.y), int(env.x)]
    return visited.sum(), outline, gap


@pytest.mark.parametrize("seed", range(5))
def test_each_term_agrees_with_a_count_over_the_whole_floor(seed):
    plan = speckled(seed + 20)
    task = LabTask(BLIND, [plan], [seed], EpisodeConfig(10**6, stop_coverage=0.9), Reward(approach=1))
    env = plain_twin(task)
    for action in np.random.default_rng(seed).integers(8, size=300):
        cells, outline, gap = measures(env, plan)
        env.step(action)
        task.step(np.array([action]))
        if task.episodes["ended"][0]:
            break
        cells_now, outline_now, gap_now = measures(env, plan)
        terms = dict(zip(Reward.model_fields, task.state.outcomes[0, TERMS:], strict=True))
        assert not terms.pop("useless") or (env.bumped and not env.moves)
        assert terms == pytest.approx(
            {
                "new_cell": cells_now - cells,
                "late_cell": (cells_now - cells) / (1.15 - cells_now / plan.region_cells),
                "bump": int(env.bumped),
                "outline": outline_now - outline,
                "approach": gap - gap_now,
                "nearness": 1 / gap_now,
                "seen_cell": 0,
            }
        )


@pytest.mark.parametrize(("option", "actions"), [(7 + 3, [4, 4, 4, 7]), (7 + 22, [5, 5, 7])])
def test_an_option_pays_every_tick_and_is_discounted_by_them(option, actions):
    task = LabTask(BLIND, [box(40, 40)], [1], EpisodeConfig(100, discount=0.5, log=True))
    env = plain_twin(task)
    expected = sum(0.5**tick * env.step(action)[1] for tick, action in enumerate(actions))
    task.step(np.array([option]))
    assert task.state.outcomes[0, OPTION_TICKS] == len(actions)
    assert task.state.logs["action"][0, : len(actions)].tolist() == actions
    assert task.rewards[0] == pytest.approx(expected)


def test_the_budget_cuts_an_option_short():
    task = LabTask(BLIND, [box(40, 40)], [1], EpisodeConfig(5))
    task.step(np.array([7 + 12]))
    assert task.state.outcomes[0, [OPTION_TICKS, TRUNCATED, TERMINATED]].tolist() == [5, True, False]
