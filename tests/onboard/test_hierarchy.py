import numpy as np
import pytest

from coverdrone import InputError
from coverdrone.core.grid import BLOCKED, FRACTION_BITS, VISITED
from coverdrone.onboard.lab.cells import GUESSED, SEEN
from coverdrone.onboard.lab.options import FIRST_REGION, TRAVEL
from coverdrone.onboard.rules import channel_blocks
from coverdrone.task.batch import OPTION_TICKS, EpisodeConfig
from coverdrone.task.lab import LabTask
from coverdrone.training.recipes import resolve
from coverdrone.world.faults import Fault
from coverdrone.world.lab_errors import RangeErrors
from tests.support import box, known_cells, speckled

SETTINGS = resolve("regions", {"actions.opening_scans": 0})
MARGIN = 45


def windows(task):
    """Where each region of each drone lies in `cells`: (drones, 25)."""
    corners = [(np.array([body["y"], body["x"]]) >> FRACTION_BITS) + MARGIN - 40 for body in task.world.bodies]
    return [
        [np.s_[row + 16 * up :, column + 16 * across :] for up in range(5) for across in range(5)]
        for row, column in corners
    ]


def cells(task, i, window):
    return known_cells(task.computer, i, task.plans[task.world.bodies[i]["plan"]].free.shape, MARGIN)[window][:16, :16]


def any_allowed(task, rng):
    state = task.computer.state
    return state.options[(rng.random(state.masks.shape) * state.masks).argmax(axis=1)]


def test_the_features_count_each_regions_cells_and_a_chosen_region_is_the_one_that_gets_covered():
    task, rng = LabTask(SETTINGS, [box(50, 50)], range(8), EpisodeConfig(10**6)), np.random.default_rng(0)
    gains, ticks = [], []
    for _ in range(8):
        shown = task.computer.state.observations[:, channel_blocks(SETTINGS)["regions"]].reshape(8, 4, 25).copy()
        regions, options = windows(task), any_allowed(task, rng)
        before = np.array([[cells(task, i, window) for window in regions[i]] for i in range(8)])
        np.testing.assert_allclose(shown[:, 0], (before & (SEEN | VISITED | BLOCKED) == SEEN).mean(axis=(2, 3)))
        assert (shown[:, 1] >= (before & (SEEN | VISITED | BLOCKED | GUESSED) == 0).mean(axis=(2, 3))).all()
        task.step(options)
        for i, region in enumerate(options - FIRST_REGION):
            gains.append(np.count_nonzero(cells(task, i, regions[i][region]) & ~before[i, region] & VISITED))
        ticks += task.state.outcomes[:, OPTION_TICKS].tolist()
    assert np.mean(np.array(gains) > 0) > 0.85  # it may also find its new floor on the way
    assert np.mean(gains) > 20
    assert np.median(ticks) > 13 and max(ticks) <= 50 + 13  # the longest leg is 12 turns and a sweep


@pytest.mark.parametrize("errors", [RangeErrors(), RangeErrors(Fault("garbage", "one"), noise=1)], ids=bool)
def test_any_choice_of_regions_covers_the_floor_and_travel_is_only_for_when_there_is_none(errors):
    plans = [*map(speckled, range(7)), box(2, 200)]
    task = LabTask(SETTINGS, plans, range(8), EpisodeConfig(30_000, plan_numbers=range(8)), errors=errors)
    rng, state = np.random.default_rng(0), task.computer.state
    while not task.episodes["ended"].all():
        np.testing.assert_array_equal(state.masks[:, state.options == TRAVEL].ravel(), ~state.masks[:, :25].any(axis=1))
        task.step(any_allowed(task, rng))
    assert (task.coverage == 1).all()


def test_regions_are_refused_with_a_lookahead():
    with pytest.raises(InputError, match="never choose a region"):
        resolve("default", {"actions.regions": True})
