import math

import numpy as np
import pytest
from scipy import ndimage

from coverdrone.core.grid import BLOCKED, VISITED
from coverdrone.onboard.lab.cells import CLOSED_SIDES, GUESSED, SEEN
from coverdrone.onboard.lab.computer import LabComputer
from coverdrone.onboard.lab.settings import NOTHING_OBSERVED, LabSettings
from coverdrone.task.batch import EpisodeConfig, Muting
from coverdrone.task.lab import LabTask
from tests.support import box, known_cells, plain_twin, reading_of, speckled

BLIND = LabSettings(observation=NOTHING_OBSERVED)
RANGES = tuple(BLIND.drone.sensor_names)
MARGIN = 20


def wander(task, ticks, seed=0):
    env = plain_twin(task)
    for action in np.random.default_rng(seed).integers(8, size=ticks):
        if not task.episodes["ended"][0]:
            env.step(action)
            task.step(np.array([action]))
    return env


@pytest.mark.parametrize("muting", [Muting(), Muting(RANGES, 0), Muting(RANGES, math.nan)], ids=str)
@pytest.mark.parametrize("seed", range(6))
def test_the_map_holds_only_what_is_true(seed, muting):
    plan = speckled(seed)
    task = LabTask(BLIND, [plan], [seed], EpisodeConfig(10**6, muting=muting))
    env = wander(task, 600, seed)
    cells, free = known_cells(task.computer, 0, plan.free.shape, MARGIN), np.pad(plan.region, MARGIN)
    visited = np.pad(env.visited[: env.rows, : env.columns] > 0, MARGIN)
    np.testing.assert_array_equal(cells & VISITED > 0, visited)
    assert (cells & BLOCKED).any()
    assert not (cells[free] & BLOCKED).any()
    assert not (cells[~free] & SEEN).any()
    assert not (cells[cells & SEEN > 0] & GUESSED).any()
    shut = (cells & (VISITED | BLOCKED | GUESSED) > 0).astype(int)
    np.testing.assert_array_equal(cells & CLOSED_SIDES, ndimage.convolve(shut, [[0, 1, 0], [1, 0, 1], [0, 1, 0]]))
    if muting.channels:
        np.testing.assert_array_equal(cells & SEEN > 0, visited)


def test_one_reading_finds_the_walls_within_reach():
    task = LabTask(BLIND, [box(5, 5)], [3], EpisodeConfig(10))
    assert 4 <= np.count_nonzero(task.computer.state.maps & BLOCKED) <= 6


def test_the_map_grows_with_the_flight_and_loses_nothing():
    plan = box(2, 900)
    task = LabTask(BLIND, [plan], [0], EpisodeConfig(10**6))
    computer, env = LabComputer(BLIND, 1), plain_twin(task)
    computer.restart(0)
    first_size = computer.state.maps.size
    for action in [4] * (-env.heading // 15 % 24) + [7] * 15 + [4] * 12 + [7] * 15 + [6]:
        computer.state.readings[0] = reading_of(env).as_row()
        computer.perceive(0)
        computer.make_room()
        env.step(computer.command(0, action))
    assert computer.state.maps.size > first_size
    assert env.visited_cells >= 900
    np.testing.assert_array_equal(known_cells(computer, 0, plan.free.shape) & VISITED > 0, env.visited[:4])


def test_a_reset_leaves_nothing_of_the_last_flight():
    used, fresh = (LabTask(BLIND, [speckled(2)], [0], EpisodeConfig(10**6)) for _ in range(2))
    wander(used, 300)
    for task in used, fresh:
        task.reset(np.array([0]))
    np.testing.assert_array_equal(used.computer.state.maps, fresh.computer.state.maps)


def test_muting_the_visited_map_leaves_it_empty():
    task = LabTask(LabSettings(), [speckled(1)], [0], EpisodeConfig(10**6, muting=Muting(("visited",))))
    assert wander(task, 100).visited_cells > 5
    assert not task.computer.state.observations[0, 8:].any()
