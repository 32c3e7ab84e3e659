import numpy as np
import pytest
from scipy import ndimage

from coverdrone import load_maps, load_pilot
from coverdrone.core.grid import BLOCKED, VISITED
from coverdrone.onboard.lab.cells import CLOSED_SIDES, GUESSED
from coverdrone.onboard.lab.state import DOUBTED, TRUSTED
from coverdrone.task.batch import EpisodeConfig
from coverdrone.task.lab import LabTask
from coverdrone.world.faults import SENSOR_KINDS, Fault
from coverdrone.world.lab_errors import RangeErrors
from tests.support import known_cells, speckled

ERRORS = [RangeErrors(Fault(kind, where)) for kind in (*SENSOR_KINDS, "noisy") for where in ("one", "all")]
ERRORS += [RangeErrors(noise=1), RangeErrors(noise=100)]
MARGIN = 82  # the TF-Luna's reach, and the rim


def fly(name, plans, errors, ticks=20_000):
    pilot, drones = load_pilot(name), range(len(plans))
    task = LabTask(pilot.settings, plans, drones, EpisodeConfig(ticks, plan_numbers=drones), errors=errors)
    decide = pilot.take_control(task.computer, drones)
    while len(flying := np.flatnonzero(~task.episodes["ended"])):
        task.step(decide(flying))
    return task


@pytest.mark.parametrize(
    ("name", "errors"),
    [*(("frontier", errors) for errors in ERRORS), ("lookahead", RangeErrors(Fault("frozen", "tof"), noise=1))],
    ids=str,
)
def test_wrong_ranges_neither_trap_the_drone_nor_break_its_map(name, errors):
    plans = [speckled(seed, longest=20) for seed in range(12)]
    task = fly(name, plans, errors)
    assert (task.coverage == 1).all()
    for i, plan in enumerate(plans):
        cells, free = known_cells(task.computer, i, plan.free.shape, MARGIN), np.pad(plan.region, MARGIN)
        np.testing.assert_array_equal(cells & VISITED > 0, free)
        shut = (cells & (VISITED | BLOCKED | GUESSED) > 0).astype(int)
        np.testing.assert_array_equal(cells & CLOSED_SIDES, ndimage.convolve(shut, [[0, 1, 0], [1, 0, 1], [0, 1, 0]]))


@pytest.mark.parametrize("kind", ["frozen", "garbage", "biased", "noisy", "clear"])
def test_a_doubted_range_blocks_no_floor(kind):
    plans = [speckled(seed) for seed in range(12)]
    task = fly("frontier", plans, RangeErrors(Fault(kind, "all")), ticks=60)
    doubting = np.flatnonzero(task.computer.state.drones["trust"] == DOUBTED)
    assert len(doubting) >= 9
    for i in doubting:
        assert not (known_cells(task.computer, i, plans[i].free.shape)[plans[i].region] & BLOCKED).any()


def test_exact_ranges_are_never_doubted():
    task = fly("frontier", [*load_maps("validation:6"), *map(speckled, range(30))], RangeErrors())
    assert (task.computer.state.drones["trust"] == TRUSTED).all()


def test_noisy_ranges_still_find_walls_that_were_never_touched():
    (plan,) = load_maps("validation-lab:1")
    cells = known_cells(fly("frontier", [plan], RangeErrors(noise=1), ticks=300).computer, 0, plan.free.shape)
    guessed = cells & GUESSED > 0
    assert guessed.sum() > 100
    assert plan.region[guessed].mean() < 0.15


def test_a_reset_leaves_no_doubt_behind():
    task = fly("frontier", [speckled(2)], RangeErrors(Fault("garbage", "all")), ticks=300)
    task.computer.restart(0)
    assert not task.computer.state.votes.any() and not task.computer.state.maps.any()
    assert task.computer.state.drones["trust"] == TRUSTED
