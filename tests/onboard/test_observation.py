import math

import numpy as np
import pytest
from scipy import ndimage

from coverdrone.core.grid import BLOCKED, VISITED
from coverdrone.onboard.lab.cells import GUESSED, SEEN
from coverdrone.onboard.lab.options import choices
from coverdrone.onboard.lab.settings import LabSettings
from coverdrone.onboard.rules import channel_blocks
from coverdrone.task.batch import EpisodeConfig, Muting
from coverdrone.task.lab import LabTask
from tests.support import box, known_cells, plain_twin, speckled

EVERYTHING = LabSettings().changed(
    {"observation.features": True, "observation.frontier_grid": True, "actions.hierarchical": True}
    | {"actions.mask_useless": True}
)
MARGIN = 30


def plain_sweep(cells, x, y, degrees):
    """New cells, unseen cells, moves and closed sides of a sweep over a map, with at most 8 unseen cells."""
    dx, dy, new, moves = math.cos(math.radians(degrees)), math.sin(math.radians(degrees)), set(), 0
    while moves < 64:
        here, to = (int(y), int(x)), (int(y + dy), int(x + dx))
        if cells[to] & (BLOCKED | GUESSED) or cells[here[0], to[1]] & cells[to[0], here[1]] & BLOCKED:
            break
        reached = new if cells[to] & VISITED or to == here else new | {to}
        if sum(not cells[each] & SEEN for each in reached) > 8:
            break
        x, y, new, moves = x + dx, y + dy, reached, moves + 1
    shut = cells & (BLOCKED | GUESSED | VISITED) > 0
    sides = sum(int(shut[r + dr, c + dc]) for r, c in new for dr, dc in ((0, 1), (1, 0), (0, -1), (-1, 0)))
    return len(new), sum(not cells[each] & SEEN for each in new), moves, sides


@pytest.mark.parametrize("seed", range(6))
def test_features_grids_and_masks_agree_with_plain_calculations(seed):
    plan = speckled(seed + 40)
    task = LabTask(EVERYTHING, [plan], [seed], EpisodeConfig(10**6))
    env, blocks = plain_twin(task), channel_blocks(EVERYTHING)
    for action in np.random.default_rng(seed).integers(8, size=60):
        env.step(action)
        task.step(np.array([action]))
        if task.episodes["ended"][0]:
            break
        seen = {name: task.computer.state.observations[0, block] for name, block in blocks.items()}
        cells, x, y = known_cells(task.computer, 0, (64, 64), MARGIN), env.x + MARGIN, env.y + MARGIN

        new, unseen, moves, sides = np.transpose([plain_sweep(cells, x, y, env.heading + 15 * k) for k in range(24)])
        np.testing.assert_array_equal(16 * seen["sweep_new"], new)
        np.testing.assert_array_equal(8 * seen["sweep_unseen"], unseen)
        np.testing.assert_array_equal(32 * seen["sweep_length"], moves)
        square = (env.heading + 15 * np.arange(24)) % 90 == 0
        np.testing.assert_allclose(32 * seen["sweep_tidiness"][square], (sides - new)[square], atol=1e-4)

        offsets = [ahead + 1j * left for ahead in range(-2, 3) for left in range(-2, 3)]
        points = x + 1j * y + np.array(offsets) * np.exp(1j * math.radians(env.heading))
        patch = cells[points.imag.astype(int), points.real.astype(int)]
        signs = np.where(patch & (BLOCKED | GUESSED), -1, np.where(patch & VISITED, 0, 1))
        np.testing.assert_array_equal(np.sign(seen["patch"]), signs)

        closed = cells[MARGIN:-MARGIN, MARGIN:-MARGIN] & (BLOCKED | VISITED) > 0
        distances = ndimage.distance_transform_cdt(closed, "taxicab").clip(max=16)
        np.testing.assert_array_equal(16 * seen["frontier_grid"], distances.ravel())

        allowed = dict(zip(choices(EVERYTHING), task.computer.state.masks[0], strict=True))
        assert allowed[6]
        assert all(allowed[7 + k] for k in np.flatnonzero(moves))


def test_the_mask_forbids_a_move_once_it_is_known_to_be_refused():
    task = LabTask(EVERYTHING, [box(20, 20)], [0], EpisodeConfig(100))
    task.step(np.array([7]))
    allowed = dict(zip(choices(EVERYTHING), task.computer.state.masks[0], strict=True))
    assert (allowed[0], allowed[7], allowed[1], allowed[7 + 12]) == (False, False, True, True)


def test_clear_invalid_and_zero_are_never_confused():
    seen = [
        LabTask(
            LabSettings(), [box(5, 5)], [0], EpisodeConfig(1, muting=Muting(("tof2",), value))
        ).computer.state.observations[0, 2]
        for value in (math.inf, math.nan, 0)
    ]
    assert seen == [1, -1, 0]
