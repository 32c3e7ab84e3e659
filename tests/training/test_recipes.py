import functools
import itertools
from pathlib import Path

import numpy as np
import pytest
import torch

from coverdrone import InputError, load_pilot, train
from coverdrone.evaluation.episodes import start
from coverdrone.evaluation.trial import Trial
from coverdrone.maps.generate import generate_maps, validation_maps
from coverdrone.maps.load import load_maps
from coverdrone.maps.transform import orientations
from coverdrone.pilots.policy_file import PolicyFile
from coverdrone.training.config import parse_config
from coverdrone.training.curves import read_metrics
from coverdrone.training.map_pool import MapPool, training_maps
from coverdrone.training.ppo import Trainer
from coverdrone.training.recipes import read_recipe, resolve, shipped_recipes
from tests.support import TINY, plain_twin, reading_of

NAMES = [recipe.name for recipe in shipped_recipes() if "flight" not in (recipe.name, recipe.base)]
IDEAS = [name for name in NAMES if read_recipe(name).base == "original"]


def actions_flown(pilot, ticks=300):
    env, actions = plain_twin(start(pilot, Trial(validation_maps("lab", 1)), [(0, 0)])), []
    pilot.reset(seed=0)
    for _ in range(ticks):
        actions.append(pilot.act(reading_of(env)))
        env.step(actions[-1])
    return actions, env


@pytest.mark.parametrize("name", NAMES)
def test_every_recipe_trains_exports_and_flies(name, tmp_path):
    train(name, out=tmp_path, settings=TINY)
    actions, env = actions_flown(load_pilot(tmp_path))
    assert env.visited_cells > 10
    assert set(actions) <= set(range(8)) - {"single-cell": {7}, "no-scan": {6}}.get(name, set())
    if name == "hierarchical":
        assert {after for before, after in itertools.pairwise(actions) if before == 4} == {4, 7}


def weights_after_training(name):
    # Long enough for one drone to pass the original's 1,000 ticks.
    steps = {"ppo.drones": 2, "ppo.rollout_steps": 1024, "ppo.minibatch": 1024} if "horizon" in name else {}
    config = resolve(name.removeprefix("horizon:"), TINY | steps)
    trainer = Trainer(config, training_maps(config.maps, 0), seed=0)
    trainer.iterate(0)
    return trainer.optimizer.weights


remembered_weights = functools.cache(weights_after_training)


def test_the_same_seed_trains_the_same_weights():
    assert torch.equal(weights_after_training("original"), remembered_weights("original"))


@pytest.mark.parametrize("name", IDEAS)
def test_each_idea_changes_what_is_learned(name):
    parent = {"augmented": "tv-shaping", "no-luna": "lean", "long-horizon": "horizon:original"}.get(name, "original")
    assert not torch.equal(remembered_weights(name), remembered_weights(parent))


def test_network_only_flies_without_the_lookahead_and_advice_reaches_the_search():
    flights = [
        actions_flown(load_pilot("default", settings=settings))[0]
        for settings in ({}, read_recipe("network-only").settings, {"lookahead.advice": 0.5})
    ]
    assert flights[1] != flights[0] != flights[2]
    plain = load_pilot("default", settings={"lookahead.foresight": False, "lookahead.width": 6})
    assert actions_flown(plain)[0] == actions_flown(load_pilot("lookahead"))[0]


@pytest.mark.parametrize("name", ["recurrent", "frontier-map"])
def test_the_added_input_reaches_the_logits(name):
    config = resolve(name, TINY | {"ppo.precision": "float32"})
    trainer = Trainer(config, training_maps(config.maps, 0), seed=0)
    seen, state = torch.rand(1, trainer.rollout.observations.shape[-1]), torch.zeros(1, trainer.network.state_size)
    before = trainer.network(seen, torch.tensor(True), state)[0]
    seen[:, 8 + 64 * 64 :] = 0
    assert not torch.allclose(trainer.network(seen, torch.tensor(True), state + 1)[0], before)


def test_original_has_the_pinned_settings_and_network():
    config = resolve("original")
    ppo, network = config.ppo, Trainer(config, training_maps(config.maps, 0), seed=0).network
    assert (ppo.steps, ppo.drones, ppo.rollout_steps, ppo.minibatch, ppo.epochs) == (10**6, 16, 512, 256, 4)
    assert (ppo.learning_rate, ppo.gamma, ppo.gae_lambda, ppo.entropy) == (3e-4, 0.99, 0.95, 0.01)
    assert (config.maps.count, config.episodes.ticks, config.episodes.stop_coverage) == (64, 1000, 0.95)
    grid, numbers, head = 16 * 65 + 32 * 257 + 64 * 1153, 64 * 9, 64 * 129 + 64 * 65
    assert sum(weights.numel() for weights in network.parameters()) == grid + numbers + 2 * head + 9 * 65


def pool(**changes):
    config = resolve("original", {f"maps.{key}": value for key, value in changes.items()})
    return MapPool(training_maps(config.maps, 0), config, 0)


@pytest.mark.parametrize("probability", [0.4, 1])
def test_augmentation_draws_each_orientation_with_its_probability(probability):
    maps = pool(count=1, turn_and_mirror=probability)
    forms = [form.region.tobytes() for form in orientations(pool(count=1).plans[0])]
    probs = np.bincount([forms.index(plan.region.tobytes()) for plan in maps.plans], maps.probs(0))
    assert probs == pytest.approx([1 - probability * 7 / 8] + [probability / 8] * 7)


def test_crops_are_smaller_and_have_their_share():
    maps = pool(count=3, crop=0.25)
    cropped = np.array([plan.free.size < 64 * 64 for plan in maps.plans])
    assert maps.probs(0)[cropped].sum() / maps.probs(0).sum() == pytest.approx(0.25)
    assert min(min(plan.free.shape) for plan in maps.plans) >= 32


def test_a_curriculum_admits_the_open_maps_first():
    maps = pool(count=8, kinds=["open", "rooms"], curriculum=0.5)
    assert [np.count_nonzero(maps.probs(progress)) for progress in (0, 0.25, 0.5)] == [2, 5, 8]
    assert all(maps.plans[number].name.startswith("open") for number in np.flatnonzero(maps.probs(0)))


def test_no_generated_map_is_a_scoring_or_validation_map():
    held_out = {
        form.free.tobytes() for plan in load_maps(["lab", "rooms", "validation"]) for form in orientations(plan)
    }
    trained_on = generate_maps(["open", "obstacles", "corridors", "rooms"], 400, (64, 64), seed=0)
    repeats = [plan.name for plan in trained_on if plan.free.tobytes() in held_out]
    assert repeats == []


def test_recipes_compose(tmp_path):
    both = resolve("single-cell+curiosity")
    assert (both.actions.sweep, both.ppo.curiosity, both.observation.visited_grid) == (False, 0.1, True)
    (tmp_path / "mine.toml").write_bytes(b"\xef\xbb\xbf[ppo]\r\ngamma = 0.9\r\n")
    mine = resolve(f"{tmp_path}/mine.toml+augmented")
    assert (mine.ppo.gamma, mine.maps.turn_and_mirror, mine.observation.features) == (0.9, 1, True)


@pytest.mark.parametrize(
    "pair",
    ["soft-mask+hard-mask", "single-cell+hierarchical", "default+single-cell", "default+lean", "curiosity+default"],
)
def test_a_meaningless_pair_is_refused_by_name(pair):
    with pytest.raises(InputError) as refusal:
        resolve(pair)
    assert all(name in str(refusal.value) for name in pair.split("+"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"[ppo]\ngama = 0.9", "ppo.gama: no such setting"),
        (b"[pop]\ngamma = 0.9", "pop.gamma: no such setting"),
        (b"ppo.gamma = 7", "ppo.gamma: Input should be less"),
        (b"ppo.gamma = nan", "ppo.gamma: Input should be a finite"),
        (b"ppo.gamma = 0,9", "not valid TOML"),
        (b"format = 2", "format 2"),
        (b"", "names no settings"),
        ("ppo.gamma = 0.9".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_bad_recipe_file_is_refused_by_its_cause(tmp_path, content, cause):
    (tmp_path / "mine.toml").write_bytes(content)
    with pytest.raises(InputError, match=f"mine.toml: {cause}"):
        resolve(str(tmp_path / "mine.toml"))


def test_the_outline_reward_may_be_given_its_former_name(tmp_path):
    (former := tmp_path / "former.toml").write_text("reward.boundary = -0.8")
    assert resolve(str(former)).reward.outline == -0.8
    assert resolve("default", {"reward.boundary": -0.8}) == resolve(str(former))
    with pytest.raises(InputError, match=r"disagree about reward\.outline"):
        resolve(f"tv-shaping+{former}")
    stored = Path(__file__).parents[1] / "stored/run-format-1"
    assert resolve(str(stored / "config.toml")).reward.outline == -0.6
    assert parse_config(PolicyFile(stored / "policy.onnx").record.config, "").reward.outline == -0.6
    assert read_metrics(stored)[0]["reward/outline"] == pytest.approx(-15.0183)
