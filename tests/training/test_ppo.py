import copy

import numpy as np
import pytest
import torch
from scipy import special
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from coverdrone import load_pilot, train
from coverdrone.core.device import CPU
from coverdrone.core.random import PILOT, seed_streams
from coverdrone.evaluation.budget import Budget
from coverdrone.evaluation.score import score
from coverdrone.evaluation.trial import Trial
from coverdrone.maps.generate import validation_maps
from coverdrone.onboard.flight.velocity import LOG_FIRST_STD
from coverdrone.onboard.sampling import sample_range
from coverdrone.task.batch import TERMINATED, TRUNCATED
from coverdrone.training import ppo
from coverdrone.training.config import Ppo
from coverdrone.training.curiosity import Curiosity
from coverdrone.training.curves import read_metrics
from coverdrone.training.export import export
from coverdrone.training.journal import group
from coverdrone.training.kernels.distributions import CATEGORICAL, GAUSSIAN
from coverdrone.training.kernels.experience import Experience
from coverdrone.training.kernels.heads import Sweeps
from coverdrone.training.loss import Loss
from coverdrone.training.network import GridBranch
from coverdrone.training.optimizer import Adam
from coverdrone.training.ppo import Trainer
from coverdrone.training.recipes import resolve
from coverdrone.training.rollout import RewardScaler, estimate_advantages
from tests.support import TINY, box


def trainer(recipe, plan=None, **changes):
    changes = {key.replace("__", "."): value for key, value in changes.items()}
    return Trainer(resolve(recipe, TINY | {"ppo.precision": "float32"} | changes), [plan or box(30, 30)], seed=0)


def test_advantages_by_hand():
    rewards, values, next_values, discounts = np.array([[1, 2, 3], [4, 5, 6], [5, 8, 0], [0.5, 0.25, 0.5]])[..., None]
    advantages = estimate_advantages(
        rewards, values, next_values, discounts, np.array([[False], [True], [False]]), gae_lambda=0.8
    )
    middle = 2 + 0.25 * 8 - 5  # a time limit: it looks ahead, but not into the next episode
    assert advantages.ravel() == pytest.approx([1 + 0.5 * 5 - 4 + 0.8 * 0.5 * middle, middle, 3 - 6])


def targets_of(run):
    """The advantage, the return and whether it is learned from, for each step of one rollout."""
    learned = []
    run._update, run.scale_rewards = lambda targets, *_: learned.append(targets) or {}, lambda rewards, *_: rewards
    run.iterate(0)
    return learned[0], run.rollout.outcomes.numpy()


def test_a_time_limit_is_bootstrapped_from_the_true_last_observation():
    run = trainer("default", episodes__ticks=9)
    targets, outcomes = targets_of(run)
    cut = outcomes[..., TRUNCATED] > 0
    seen = run.rollout.observations[1:][cut]
    assert seen[:, -1] == pytest.approx(np.full(len(seen), (10 / 1000) ** 0.5))  # the feature that counts readings
    value = run.network(seen, torch.tensor(True), torch.zeros(len(seen), 1))[1].detach().numpy()
    reward, ticks = outcomes[cut, :2].T
    np.testing.assert_allclose(targets[cut, 1], reward + 0.99**ticks * value, atol=1e-4)
    assert not targets[1:][cut[:-1]][:, [0, 2]].any()  # the step that resets teaches nothing
    assert run.steps == targets[..., 2].sum() == cut.size - cut[:-1].sum()


def test_nothing_follows_a_finished_floor():
    targets, outcomes = targets_of(trainer("default", box(2, 2)))
    finished = outcomes[..., TERMINATED] > 0
    assert finished.any()
    np.testing.assert_allclose(targets[finished, 1], outcomes[finished, 0], atol=1e-5)


def textbook_categorical(heads, observations, masks):
    """Seven choices, of which the second to the sixth are sweeps with two features each."""
    scores = torch.einsum("rf,rfd->rd", heads[:, 7:9], observations[:, 3:13].reshape(-1, 2, 5))
    logits = heads[:, :7] + torch.nn.functional.pad(scores, (1, 1))
    return torch.distributions.Categorical(logits=logits.masked_fill(~masks, -torch.inf))


def textbook_gaussian(heads, observations, masks):
    normal = torch.distributions.Normal(heads[:, :2], (heads[:, 2:4] + LOG_FIRST_STD).exp())
    return torch.distributions.Independent(normal, 1)


@pytest.mark.parametrize(
    ("distribution", "textbook", "outputs", "sweeps", "change"),
    [
        (CATEGORICAL, textbook_categorical, 7, Sweeps(first_choice=1, directions=5, first_feature=3, features=2), 0.2),
        (GAUSSIAN, textbook_gaussian, 4, Sweeps(), 0.06),
    ],
)
def test_the_gradients_are_those_that_autograd_finds_for_the_textbook_loss(
    distribution, textbook, outputs, sweeps, change
):
    torch.manual_seed(0)
    old, noise = torch.randn(2, 300, outputs + sweeps.features + 1)
    observations, masks = torch.randn(300, 14), (torch.rand(300, outputs) > 0.2) | (torch.arange(outputs) == 0)
    targets = torch.column_stack([torch.randn(300, 2), torch.rand(300) > 0.1])
    before = textbook(old, observations, masks)
    choices = before.sample()
    kept = observations, old[:, -1].clone(), masks, choices, before.log_prob(choices), torch.zeros(300, dtype=int)
    rows = torch.randperm(300)[:200]

    heads = (old + change * noise)[rows].requires_grad_()
    after = textbook(heads, observations[rows], masks[rows])
    advantages, returns, flown = targets[rows].T
    ratio = (after.log_prob(choices[rows]) - before.log_prob(choices)[rows]).exp()
    scaled = flown * (advantages - advantages.mean()) / advantages.std()
    policy = -torch.min(ratio * scaled, ratio.clamp(0.8, 1.2) * scaled)
    value = flown * (heads[:, -1] - returns) ** 2
    is_clipped = ((ratio - 1).abs() > 0.2).float()
    (expected,) = torch.autograd.grad((policy + 0.5 * value - 0.3 * after.entropy()).mean(), heads)
    reported = torch.stack([policy, value, -after.entropy(), ratio - 1 - ratio.log(), is_clipped]).sum(dim=1)

    loss = Loss(distribution, Experience(*(each.numpy() for each in kept)), sweeps, Ppo(), most_rows=201, device=CPU)
    loss.pick(rows, targets)
    gradients, losses = loss.gradients(heads, entropy_weight=0.3)
    assert 0.2 < is_clipped.mean() < 0.8
    torch.testing.assert_close(gradients, expected, atol=1e-7, rtol=1e-4)
    torch.testing.assert_close(losses, reported, atol=1e-4, rtol=1e-4)


def test_a_rollout_draws_by_the_probabilities_of_the_graph_that_is_exported():
    run = trainer("default", box(9, 9))
    for layer in run.network.logits, run.network.sweeps["weights"]:
        torch.nn.init.normal_(layer.weight, std=0.3)
    rollout = run.rollout
    rollout.collect()
    observations, masks, states = rollout.observations[:-1], rollout.masks, rollout.states[:-1]
    logits, values, _ = run.network(*(each.flatten(0, 1) for each in (observations, masks, states)))
    log_probs = torch.distributions.Categorical(logits=logits).log_prob(rollout.choices.flatten())
    assert not masks.all()
    torch.testing.assert_close(rollout.log_probs.flatten(), log_probs)
    torch.testing.assert_close(rollout.values[:-1].flatten(), values)


def test_the_flat_optimizer_takes_the_steps_of_torchs_adam():
    torch.manual_seed(0)
    ours, inputs = torch.nn.Linear(5, 3), torch.randn(9, 5)
    theirs = copy.deepcopy(ours)
    flat, plain = Adam(ours), torch.optim.Adam(theirs.parameters(), 0.1, eps=1e-5)
    for _ in range(20):
        outputs = ours(inputs)
        flat.step([outputs], [2 * outputs.detach() / outputs.numel()], 0.1, max_gradient=0.2)
        plain.zero_grad()
        theirs(inputs).square().mean().backward()
        torch.nn.utils.clip_grad_norm_(theirs.parameters(), 0.2)
        plain.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


@pytest.mark.parametrize("recipe", ["default", "default+recurrent", "recurrent+hard-mask"])
def test_the_first_minibatch_replays_the_rollout_exactly(recipe):
    run = trainer(recipe, ppo__minibatch=256, episodes__ticks=21)
    torch.nn.init.normal_(run.network.logits.weight)
    run.iterate(0)
    assert run.iterate(0)["train/approx_kl"] == pytest.approx(0, abs=1e-7)


def test_minibatches_that_differ_in_size_hold_every_step_once(monkeypatch):
    run = trainer("default", ppo__drones=7, ppo__rollout_steps=5, ppo__minibatch=11)
    picked, pick = [], Loss.pick
    monkeypatch.setattr(Loss, "pick", lambda loss, rows, targets: picked.append(rows) or pick(loss, rows, targets))
    run.iterate(0)
    assert [len(rows) for rows in picked] == [12, 12, 11]
    assert sorted(torch.cat(picked).tolist()) == list(range(35))


def test_training_in_bfloat16_stays_near_to_single_precision(monkeypatch):
    monkeypatch.setattr(ppo, "is_quick_in_bfloat16", lambda device: True)
    exact, rounded = trainer("default"), trainer("default", ppo__precision="auto")
    assert rounded.network.value.weight.dtype == torch.bfloat16
    expected, metrics = exact.iterate(0), rounded.iterate(0)
    assert metrics["train/entropy_loss"] == pytest.approx(expected["train/entropy_loss"], rel=0.05)


def test_sampling_follows_the_probabilities():
    logits = np.tile(np.float32([0, 1, -1e4, 2, -1e4]), (20_000, 1))
    picks, log_probs = np.zeros(len(logits), np.int64), np.zeros(len(logits), np.float32)
    sample_range(logits.copy(), seed_streams(PILOT, range(len(logits))), picks, log_probs, 0, len(logits))
    assert np.bincount(picks, minlength=5) / len(picks) == pytest.approx(special.softmax(logits[0]), abs=0.01)
    assert set(picks) == {0, 1, 3}
    np.testing.assert_allclose(log_probs, special.log_softmax(logits[0])[picks], atol=1e-6)


def test_rewards_are_scaled_by_the_spread_of_the_return():
    rewards, ended = np.float32([[1], [2], [4]]), np.array([[False], [True], [False]])
    scaled = RewardScaler(1)(rewards, np.full((3, 1), 0.5), ended)
    np.testing.assert_allclose(scaled, rewards / np.std([1, 2.5, 4]), rtol=1e-6)


def test_the_first_filter_is_8_by_8_with_stride_4():
    branch, grids = GridBranch(), torch.rand(3, 64 * 64)
    square = branch.first.weight.permute(0, 2, 3, 1).reshape(16, 1, 8, 8)
    first = torch.conv2d(grids.view(3, 1, 64, 64), square, branch.first.bias, stride=4).relu()
    expected = branch.units(branch.second(first).relu().permute(0, 2, 3, 1).flatten(1)).relu()
    torch.testing.assert_close(branch(grids), expected)


def test_curiosity_fades_for_what_is_familiar():
    torch.manual_seed(0)
    curiosity, (familiar, strange) = Curiosity(20), torch.rand(2, 1, 20)
    for _ in range(50):
        curiosity(familiar, np.random.default_rng(0))
    old, new = curiosity(torch.cat([familiar, strange]), np.random.default_rng(0))
    assert new > 3 * old


@pytest.mark.parametrize("recipe", ["default", "frontier-map+recurrent"])
def test_the_exported_graph_agrees_with_the_network(recipe, tmp_path):
    run = trainer(recipe)
    run.iterate(0)
    record = load_pilot("default").file.record.model_copy(update={"config": run.config.model_dump(mode="json")})
    export(group(run.arrays(), "network"), record, tmp_path / "policy.onnx")
    for drones in 1, 7:
        inputs = [rows[20, :drones] for rows in (run.rollout.observations, run.rollout.masks, run.rollout.states)]
        outputs = load_pilot(tmp_path).file.run(*(rows.numpy() for rows in inputs))
        for output, expected in zip(outputs, run.network(*inputs), strict=True):
            np.testing.assert_allclose(output, expected.detach(), atol=1e-4)


def test_default_learns_and_leaves_a_whole_run(tmp_path):
    settings = {"ppo.steps": 700_000, "maps.count": 70}
    config = resolve("default+network-only", settings)
    record = load_pilot(train("default+network-only", out=tmp_path, seed=1, settings=settings)).file.record
    assert score(load_pilot(tmp_path), Trial(validation_maps("lab", 5), 2, [Budget(1000)])).coverage.mean() > 0.75
    assert resolve(str(tmp_path / "config.toml")) == config
    assert read_metrics(tmp_path)[-1]["steps"] == record.steps >= 700_000
    tags = EventAccumulator(str(tmp_path)).Reload().Tags()["scalars"]
    assert {"rollout/ep_rew_mean", "rollout/coverage", "train/approx_kl", "time/fps", "reward/outline"} <= set(tags)
