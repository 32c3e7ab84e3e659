import math

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats

from coverdrone import InputError
from coverdrone.core.actions import SCAN
from coverdrone.core.reading import RANGES_M
from coverdrone.onboard.lab.settings import NOTHING_OBSERVED, LabSettings
from coverdrone.task.batch import EpisodeConfig
from coverdrone.task.lab import LabTask
from coverdrone.training.recipes import resolve
from coverdrone.world.faults import Fault
from coverdrone.world.lab_errors import RangeErrors
from tests.support import box

BLIND = LabSettings(observation=NOTHING_OBSERVED)


def ranges(errors, drones=40, ticks=50, side=12):
    """The exact ranges and those with errors, of the same flights: (ticks, drones, sensors) each."""
    flown = []
    for each in RangeErrors(), errors:
        task = LabTask(BLIND, [box(side, side)], range(drones), EpisodeConfig(10**6), errors=each)
        flown.append([task.computer.state.readings.copy()])
        for actions in np.random.default_rng(0).integers(SCAN + 1, size=(ticks, drones)):
            task.step(actions)
            flown[-1].append(task.computer.state.readings.copy())
    exact, wrong = np.array(flown)
    np.testing.assert_array_equal(wrong[..., :RANGES_M], exact[..., :RANGES_M])
    return exact[..., RANGES_M:], wrong[..., RANGES_M:]


@pytest.mark.parametrize(
    ("errors", "times"),
    [
        (RangeErrors(noise=1), [1] * 7),
        (RangeErrors(Fault("noisy", "all")), [5] * 7),
        (RangeErrors(Fault("noisy", "tof2"), noise=2), [2, 2, 5, 2, 2, 2, 2]),
    ],
)
def test_noise_is_so_many_times_that_of_the_flight_rules(errors, times):
    exact, wrong = ranges(errors)
    np.testing.assert_array_equal(np.isinf(wrong), np.isinf(exact))
    assert wrong.min() >= 0
    for sensor in range(7):
        true_m, read_m = exact[..., sensor], wrong[..., sensor]
        kept = (true_m > 0.4) & (true_m < math.inf)  # where the floor of 0 cuts nothing off
        spread_m = times[sensor] * (0.02 if sensor == 6 else 0.005 + 0.03 * true_m[kept])
        assert stats.kstest((read_m[kept] - true_m[kept]) / spread_m, "norm").pvalue > 0.001


@pytest.mark.parametrize("kind", ["dark", "zero", "clear", "frozen", "biased"])
def test_a_fault_strikes_its_sensor_from_the_first_reading_and_no_other(kind):
    exact, wrong = ranges(RangeErrors(Fault(kind, "tof1")), ticks=10)
    expected = exact.copy()
    reads = {"dark": math.nan, "zero": 0, "clear": math.inf, "frozen": exact[0, :, 1], "biased": exact[..., 1] + 0.3}
    expected[..., 1] = reads[kind]
    np.testing.assert_array_equal(wrong, expected)


def test_garbage_on_one_sensor_is_uniform_and_each_episode_draws_which():
    exact, wrong = ranges(RangeErrors(Fault("garbage", "one")), drones=70, ticks=10)
    struck = (wrong != exact).all(axis=0)
    assert (struck.sum(axis=1) == 1).all() and struck.any(axis=0).all()
    assert stats.kstest(wrong[:, struck].ravel() / 1.2, "uniform").pvalue > 0.001


def test_a_share_of_episodes_has_a_random_fault_on_one_sensor():
    exact, wrong = ranges(RangeErrors(random_fault_share=0.3), drones=400, ticks=20, side=6)
    struck = (wrong != exact).any(axis=0).sum(axis=1)
    assert struck.max() == 1
    assert stats.binomtest(int(struck.sum()), 400, 0.3).pvalue > 0.001


def test_an_environment_takes_a_fault_and_noise():
    exact, _ = gym.make("coverdrone:LabGrid-v0").reset(seed=0)
    wrong, _ = gym.make("coverdrone:LabGrid-v0", fault="dark:tof3", episodes={"noise": 1}).reset(seed=0)
    (name,) = (name for name in exact if exact[name].size >= 6 and exact[name].ndim == 1)
    assert wrong[name][3] == -1
    assert 0 < np.abs(np.delete(wrong[name] - exact[name], 3)).max() < 0.15


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"episodes.fault": "drift"}, "is for flights"),
        ({"episodes.fault": "noisy:tof6"}, "tof, tof0 to tof5, luna, one, all"),
        ({"episodes.noise": -1}, "episodes.noise"),
    ],
)
def test_a_recipe_with_errors_that_cannot_be_is_refused(changes, cause):
    with pytest.raises(InputError, match=cause):
        resolve("original", changes)
