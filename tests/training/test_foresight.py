import numpy as np
import onnx
import pytest
import torch

from coverdrone import InputError, load_pilot, train
from coverdrone.core.grid import BLOCKED, Grid
from coverdrone.evaluation.budget import Budget
from coverdrone.evaluation.episodes import fly
from coverdrone.evaluation.score import score
from coverdrone.evaluation.trial import Trial
from coverdrone.maps.generate import validation_maps
from coverdrone.onboard.lab.cells import SEEN
from coverdrone.onboard.lab.walls import describe, untrained_walls
from coverdrone.onboard.patterns import PATTERNS, UNITS
from coverdrone.training.curves import read_metrics
from coverdrone.training.evolution import ascent, mirrored_nudges
from coverdrone.training.kernels.patterns import fit
from coverdrone.training.recipes import resolve
from tests.support import TINY
from tests.training.test_resume import stop_after, weights

SHORT = TINY | {"ppo.steps": 1200, "episodes.ticks": 120, "search.every_steps": 200, "search.pairs": 2}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    return train("foresight", out=tmp_path_factory.mktemp("foresight"), settings=SHORT, seed=3)


def test_evolution_finds_the_top_of_a_noisy_hill():
    rng = np.random.default_rng(0)
    top, found = np.array([1.0, -20.0, 0.0]), np.zeros(3)
    spreads = np.array([0.5, 10, 0.5])
    for rate in np.linspace(0.5, 0, 80):
        nudges = mirrored_nudges(spreads, 16, rng)
        heights = -(((found + nudges - top) / spreads) ** 2).sum(axis=1) + rng.normal(size=32)
        found += rate * ascent(nudges, heights)
    assert np.abs((found - top) / spreads).max() < 0.2
    assert not ascent(nudges, np.ones(32)).any()


@pytest.mark.parametrize("is_wall", [0, 1])
def test_a_step_of_the_wall_network_follows_the_gradient_that_torch_finds(is_wall):
    rng = np.random.default_rng(is_wall)
    network = untrained_walls()
    for part in network:
        part[:] = rng.normal(0, 0.3, part.shape)
    rows = rng.choice(len(network.embeddings), PATTERNS, replace=False)
    embeddings, output, biases = before = [torch.tensor(part, requires_grad=True) for part in network]
    logit = embeddings[rows].sum(0).relu() @ output + biases[1]
    loss = torch.nn.functional.binary_cross_entropy_with_logits(logit, torch.tensor(float(is_wall)))
    loss.backward()
    example = np.array([[*rows, 1, is_wall]], np.int16)
    assert fit(network, example, 0.5 / 0.03, np.zeros(UNITS, np.float32)) == pytest.approx(loss.item(), abs=1e-5)
    for was, now, rate in zip(before, network, (0.5, 0.05, 0.05), strict=True):
        np.testing.assert_allclose(now, (was - rate * was.grad).detach(), atol=1e-5)


def test_each_pattern_has_rows_of_its_own_among_the_embeddings():
    rng = np.random.default_rng(0)
    rows = np.zeros((300, PATTERNS + 1), np.int16)
    for described, shares in zip(rows, rng.dirichlet([0.3] * 3, len(rows)), strict=True):
        cells = rng.choice(np.array([0, SEEN, BLOCKED], np.uint8), 1 << 13, p=shares)
        describe(Grid(cells, 120), 0, described)
    bounds = np.stack([rows.min(axis=0), rows.max(axis=0)], axis=1)[:PATTERNS].ravel()
    assert (np.diff([-1, *bounds, len(untrained_walls().embeddings)]) > 0).all()


def test_training_moves_every_array_of_the_search(trained, tmp_path):
    untrained = load_pilot(train("foresight", out=tmp_path, settings=SHORT | {"ppo.steps": 0}, seed=3))
    for name, learned in load_pilot(trained).file.search_weights.items():
        assert not np.array_equal(learned, untrained.file.search_weights[name])
    assert any("search/wall_loss" in each for each in read_metrics(trained.parent))


def test_a_stopped_run_ends_as_an_unbroken_one(trained, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        train("foresight", out=tmp_path, settings=SHORT, seed=3, progress=stop_after(4))
    assert weights(train(out=tmp_path, resume=True)) == weights(trained)


def test_init_takes_the_searchs_weights_too(trained, tmp_path):
    assert weights(train(init=trained, out=tmp_path, steps=0, seed=4)) == weights(trained)


def test_a_search_with_no_weights_is_not_trained():
    with pytest.raises(InputError, match=r"needs lookahead\.foresight"):
        resolve("default", {"search.every_steps": 1000})


def misshapen(constant):
    constant.dims[:] = constant.dims[::-1]


def not_finite(constant):
    constant.raw_data = np.full(constant.dims, np.nan, np.float32).tobytes()


@pytest.mark.parametrize("damage", [misshapen, not_finite])
def test_damaged_weights_of_the_search_are_refused(trained, damage, tmp_path):
    model = onnx.load(trained)
    damage(next(each for each in model.graph.initializer if each.name == "search.embeddings"))
    next(each for each in model.graph.output if each.name == "search.embeddings").type.tensor_type.ClearField("shape")
    onnx.save(model, tmp_path / "policy.onnx")
    with pytest.raises(InputError, match=r"damaged policy: search\.embeddings"):
        load_pilot(tmp_path)


def test_default_flies_as_the_planner_once_ranges_are_doubted():
    trial = Trial(validation_maps("rooms", 1), 1, [Budget(200)], noise=1)
    wider = load_pilot("lookahead", settings={"lookahead.width": 12, "lookahead.commit_ticks": 4})
    trained, planner = (next(fly(pilot, trial)).log["action"].tolist() for pilot in (load_pilot("default"), wider))
    assert trained == planner


def test_the_shipped_foresight_covers_more_than_the_untrained():
    trial = Trial(validation_maps("all", 12), 1, [Budget(700)])
    untrained = load_pilot("lookahead", settings={"lookahead.foresight": True, "lookahead.commit_ticks": 4})
    assert score(load_pilot("default"), trial).coverage.mean() > score(untrained, trial).coverage.mean() + 0.005
