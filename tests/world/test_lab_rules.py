import math

import numba
import numpy as np
import pytest
from scipy import stats

from coverdrone import InputError
from coverdrone.core.grid import ONE_CELL
from coverdrone.core.reading import HEADING_DEG, RANGES_M, SERVO_DEG, X_M
from coverdrone.maps.plan import FloorPlan
from coverdrone.onboard.lab.settings import NOTHING_OBSERVED, LabSettings
from coverdrone.task.batch import EpisodeConfig
from coverdrone.task.lab import LabTask
from tests.support import box, plain_twin, reading_of, speckled

BLIND = LabSettings(observation=NOTHING_OBSERVED)


@pytest.mark.parametrize("seed", range(4))
def test_a_mixed_batch_agrees_with_the_plain_reference(seed):
    plans = [speckled(10 * seed + number) for number in range(7)] + [box(5, 150)]
    task = LabTask(LabSettings(), plans, range(seed, seed + 8), EpisodeConfig(10**6, plan_numbers=range(8)))
    twins, rng = [plain_twin(task, i) for i in range(8)], np.random.default_rng(seed)
    for _ in range(400):
        actions, flying = rng.integers(8, size=8), np.flatnonzero(~task.episodes["ended"])
        task.step(actions)
        for i in flying:
            observation, reward, *_ = twins[i].step(int(actions[i]))
            np.testing.assert_allclose(task.computer.state.readings[i], reading_of(twins[i]).as_row(), atol=1e-5)
            assert task.rewards[i] == reward
            assert task.coverage[i] == twins[i].visited_cells / twins[i].free_cells
            expected = np.concatenate([part.ravel() for part in observation.values()])
            assert np.abs(task.computer.state.observations[i] - expected).max() < 1e-5


def placed(plan, x, y, heading_deg, settings=BLIND):
    task = LabTask(settings, [plan], [0], EpisodeConfig(100, log=True))
    task.world.bodies[["x", "y", "heading_deg"]] = int(x * ONE_CELL), int(y * ONE_CELL), heading_deg
    return task


def after(task, *actions):
    for action in actions:
        task.step(np.array([action]))
    return task.computer.state.readings[0]


def test_ranges_are_metres_to_the_face_of_the_wall():
    # Walls at x = 1 and 31 and at y = 1 and 11, in cells. The scan turns the TF-Luna to 30°.
    slant = math.sin(math.radians(60))
    expected = [math.inf, 0.7 / slant, 0.7 / slant, 0.45, 0.3 / slant, 0.3 / slant, 1.4]
    np.testing.assert_allclose(after(placed(box(10, 30), 5.5, 4, 0), 6)[RANGES_M:], expected)


def test_a_sweep_stops_after_64_moves_without_a_bump_or_at_a_wall_with_one():
    task = placed(box(3, 100), 1.5, 2.5, 0)
    after(task, 7, 7)
    assert task.state.logs[0, :2][["moves", "bumped"]].tolist() == [(64, False), (35, True)]


@pytest.mark.parametrize(("side_is_free", "moves"), [(False, 0), (True, 1)])
def test_a_diagonal_move_needs_one_free_side(side_is_free, moves):
    free = np.ones((4, 4), bool)
    free[1, 2], free[2, 1] = False, side_is_free
    task = placed(FloorPlan.from_free("corner", free), 1.5, 1.5, 45)
    after(task, 0)
    assert task.state.logs[0, 0]["moves"] == moves


def test_the_numbers_of_the_rules_and_the_drone_are_settings():
    changes = {"lab.turn_deg": 30, "lab.scan_deg": 45, "lab.sweep_moves": 5, "drone.tof_angles_deg": [150, 22.5]}
    settings = BLIND.changed(changes | {"drone.tof_reach_m": 3, "drone.luna_reach_m": 0.1})
    reading = after(placed(box(10, 30), 5.5, 4, 0, settings), 7, 4, 6)
    assert reading[[X_M, HEADING_DEG, SERVO_DEG]] == pytest.approx([1.05, 30, 135])
    assert reading[RANGES_M:] == pytest.approx([0.95, 0.7 / math.sin(math.radians(52.5)), math.inf])


def test_starts_are_uniform_over_the_main_region_and_the_headings():
    free = np.ones((3, 7), bool)
    free[:, 4] = False
    bodies = LabTask(BLIND, [FloorPlan.from_free("split", free)], range(2400), EpisodeConfig(1)).world.bodies
    x, y = bodies["x"] / ONE_CELL, bodies["y"] / ONE_CELL
    assert x.max() < 4
    assert stats.chisquare(np.bincount((y // 1 * 4 + x // 1).astype(int), minlength=12)).pvalue > 0.001
    assert stats.chisquare(np.bincount(bodies["heading_deg"])[::15]).pvalue > 0.001
    assert set(bodies["heading_deg"]) == set(range(0, 360, 15))
    assert stats.kstest(np.concatenate([x, y]) % 1, "uniform", (0.1, 0.8)).pvalue > 0.001


def test_results_depend_on_neither_the_thread_count_nor_the_batch():
    plans = [speckled(seed) for seed in range(5)]

    def last_readings(threads, drones):
        numba.set_num_threads(threads)
        task = LabTask(BLIND, plans, range(drones), EpisodeConfig(40))
        for actions in np.random.default_rng(0).integers(8, size=(150, 16)):
            task.step(actions[:drones].copy())
            task.reset(np.flatnonzero(task.episodes["ended"]))
        return task.computer.state.readings[:5]

    np.testing.assert_array_equal(last_readings(1, 5), last_readings(numba.config.NUMBA_NUM_THREADS, 16))


@pytest.mark.parametrize("options", [[99], [-2], [0, 0]])
def test_an_option_that_does_not_exist_is_refused(options):
    with pytest.raises(InputError, match="one option from"):
        LabTask(BLIND, [box(3, 3)], [0], EpisodeConfig(10)).step(np.array(options))
