"""Our trainer with a Gaussian policy. The recipe's learning is measured in docs/gymnasium.md."""

import numpy as np
import pytest
import torch

from coverdrone import InputError, Reading, evaluate, load_pilot, train
from coverdrone.evaluation.budget import Budget
from coverdrone.evaluation.episodes import start
from coverdrone.evaluation.trial import Trial
from coverdrone.onboard.flight.velocity import LOG_FIRST_STD
from coverdrone.training.ppo import Trainer
from coverdrone.training.recipes import resolve
from tests.support import TINY, box

SMALL = TINY | {"ppo.precision": "float32", "episodes.ticks": 100}


def test_velocities_are_drawn_with_the_probability_that_the_network_gives_them():
    run = Trainer(resolve("velocity", SMALL), [box(30, 30)], seed=0)
    run.network.logits.bias.data += torch.tensor([0.3, -0.2, 0.5, -1])
    rollout = run.rollout
    rollout.collect()
    inputs = (
        each[: len(rollout.masks)].flatten(0, 1) for each in (rollout.observations, rollout.masks, rollout.states)
    )
    choices = rollout.choices.flatten(0, 1)
    means, log_stds = run.network(*inputs)[0].split(2, dim=1)
    log_probs = torch.distributions.Normal(means, (log_stds + LOG_FIRST_STD).exp()).log_prob(choices).sum(dim=1)
    torch.testing.assert_close(log_probs, rollout.log_probs.flatten())
    assert choices.mean(dim=0).tolist() == pytest.approx([0.3, -0.2], abs=0.12)
    assert choices.std(dim=0).tolist() == pytest.approx([0.67, 0.15], rel=0.15)


def test_it_learns_to_keep_going_and_a_resumed_run_is_the_same():
    config = resolve("velocity", SMALL | {"ppo.drones": 16, "ppo.epochs": 4, "control": "bare-velocity"})
    run = Trainer(config, [box(150, 150)], seed=0)
    gains = [run.iterate(0)["reward/new_cell"] for _ in range(8)]
    assert gains[-1] > 2 * gains[0]
    resumed = Trainer(config, [box(150, 150)], 0, stored={name: each.copy() for name, each in run.arrays().items()})
    assert resumed.iterate(0) == run.iterate(0)


def test_its_policy_is_scored_and_flies_from_readings_and_a_vehicle_gets_the_shield(tmp_path):
    policy = train("velocity", out=tmp_path, rules="field", settings=TINY | {"control": "bare-velocity"})
    pilot, options = load_pilot(policy, "field"), {"maps": box(16, 16), "episodes": 4, "budget": "30s"}
    assert [each["crashes"] > 0 for each in evaluate(pilot, pilot.behind_shield(), **options)] == [True, False]

    task = start(pilot, Trial([box(60, 60)], 1, [Budget(99)], drone=pilot.settings.drone), [(0, 0)])
    decide = pilot.take_control(task.computer, [7])
    pilot.reset(seed=7)
    setpoint = pilot.act(Reading.from_row(task.computer.state.readings[0].tolist()))
    task.step(decide(np.arange(1)))
    speed_mps = np.hypot(setpoint.forward_mps, setpoint.left_mps)
    assert 0 < speed_mps == pytest.approx(np.hypot(*task.computer.state.setpoints[0, :2]))


def test_a_network_that_scores_courses_cannot_pick_a_velocity():
    with pytest.raises(InputError, match="train `velocity`"):
        resolve("flight", {"control": "velocity"})
