"""Proximal policy optimisation: gather a rollout, then learn from it."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from coverdrone.core.device import CPU, Device
from coverdrone.core.errors import InputError
from coverdrone.core.numeric import Float32s
from coverdrone.core.random import PILOT, seed_streams
from coverdrone.maps.plan import FloorPlan
from coverdrone.onboard.rules import is_continuous, shape_of
from coverdrone.task.batch import COVERAGE, EPISODE_TICKS, OPTION_TICKS, REWARD, TERMINATED, TERMS, TRUNCATED
from coverdrone.training.config import Config
from coverdrone.training.curiosity import Curiosity
from coverdrone.training.journal import Arrays, Journal, group
from coverdrone.training.kernels.loss import LOSSES
from coverdrone.training.loss import Loss
from coverdrone.training.map_pool import MapPool
from coverdrone.training.network import build_network
from coverdrone.training.optimizer import Adam
from coverdrone.training.rollout import RewardScaler, Rollout, estimate_advantages
from coverdrone.training.tasks import build_task

# Above the seeds of any scored episode.
_TRAINING_SEEDS = 1 << 128


class Trainer:
    """`stored` is what `arrays` returned, to go on from there."""

    def __init__(
        self, config: Config, plans: list[FloorPlan], seed: int, device: Device = CPU, stored: Arrays | None = None
    ) -> None:
        self.config = config
        self.seed = seed
        ppo = config.ppo
        self.pool = MapPool(plans, config, seed)
        self.journal = Journal(ppo.drones)
        seeds = [_TRAINING_SEEDS + (seed << 32) + drone for drone in range(ppo.drones)]
        self.task = build_task(config, self.pool, seeds, progress=0, discount=ppo.gamma)
        self.reward_weights = self.task.state.weights
        if stored:
            self.journal.fly_again(group(stored, "journal"), self.task, device)
        else:
            self.task.move_to(device)
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            self.network = build_network(config).to(device.name)
            self.curiosity = Curiosity(shape_of(config)[0], device.name) if ppo.curiosity else None
        may_round = ppo.precision == "auto" and not config.own("network")
        dtype = torch.bfloat16 if may_round and is_quick_in_bfloat16(device) else torch.float32
        self.optimizer = Adam(self.network, dtype)
        streams = stored["streams"] if stored else seed_streams(PILOT, seeds)
        self.rollout = Rollout(self.task, self.network, streams, ppo.rollout_steps, dtype)
        # A column for each run of steps that is learned from together, which holds its rows of the experience.
        rows = np.arange(ppo.rollout_steps * ppo.drones).reshape(-1, config.sequence_steps, ppo.drones)
        self._sequences = rows.swapaxes(0, 1).reshape(config.sequence_steps, -1)
        self._minibatches = rows.size // ppo.minibatch
        most_rows = np.array_split(self._sequences, self._minibatches, axis=1)[0].size
        self._loss = Loss(
            self.rollout.distribution, self.rollout.kept, self.network.scored_sweeps, ppo, most_rows, device
        )
        self.scale_rewards = RewardScaler(ppo.drones)
        self.episode_rewards = np.zeros(ppo.drones)
        self.steps = self.ticks = 0
        if stored:
            self.steps, self.ticks = stored["counts"].tolist()
            for name, part in self._parts().items():
                part.copy_(torch.from_numpy(stored[name]))
            self.optimizer.refresh()

    def _parts(self) -> dict[str, Tensor]:
        """Views of all that is stored just as it is."""
        groups = {"network": self.optimizer.named_weights, "optimizer": self.optimizer.state}
        if self.curiosity is not None:
            groups |= {"curiosity": self.curiosity.state_dict(), "curiosity.optimizer": self.curiosity.optimizer.state}
        return {f"{prefix}.{name}": part for prefix, parts in groups.items() for name, part in parts.items()} | {
            "states": self.rollout.states[-1],
            "returns": torch.from_numpy(self.scale_rewards.returns),
            "return_moments": torch.from_numpy(self.scale_rewards.moments),
            "episode_rewards": torch.from_numpy(self.episode_rewards),
        }

    def arrays(self) -> Arrays:
        """All that the rest of the run depends on."""
        journal = {f"journal.{name}": array for name, array in self.journal.arrays(self.task).items()}
        others = {"counts": np.array([self.steps, self.ticks]), "streams": self.task.device.fetch(self.rollout.streams)}
        return {name: _fetch(part) for name, part in self._parts().items()} | journal | others

    def take_weights(self, weights: Arrays) -> None:
        for name, part in self.optimizer.named_weights.items():
            if name not in weights or weights[name].shape != part.shape:
                raise InputError(f"--init: that policy's graph has no weights for {name}")
            part.copy_(torch.from_numpy(weights[name]))
        self.optimizer.refresh()

    @np.errstate(all="ignore")
    def iterate(self, progress: float) -> dict[str, float]:
        """One rollout and its update. `progress` runs from 0 to 1. Returns metrics, by Stable-Baselines3's names.

        Raises `FloatingPointError` if the update has left weights that are not finite.
        """
        ppo = self.config.ppo
        rollout = self.rollout
        rng = np.random.default_rng([self.seed, self.ticks])
        self.task.set_plan_probs(self.pool.probs(progress))
        rollout.collect()
        option_type = torch.int32 if is_continuous(self.config) else torch.int16  # a packed velocity needs 32 bits
        self.journal.note(_fetch(rollout.options.to(option_type)))
        columns = _fetch(rollout.outcomes).transpose(2, 0, 1)
        values = _fetch(rollout.values)
        rewards = columns[REWARD]
        flown = columns[OPTION_TICKS] > 0
        ended = columns[TERMINATED] != columns[TRUNCATED]
        self.steps += int(flown.sum())
        self.ticks += int(columns[OPTION_TICKS].sum(dtype=int))
        metrics = self._rollout_metrics(columns, ended)
        if self.curiosity is not None:
            novelty = _fetch(self.curiosity(rollout.observations[1:].flatten(0, 1), rng)).reshape(rewards.shape)
            rewards = rewards + ppo.curiosity * novelty * flown
        discounts = np.float32(ppo.gamma) ** columns[OPTION_TICKS]
        rewards = self.scale_rewards(rewards, discounts, ended)
        # A time limit is no part of the task, so what would have followed it still counts.
        values, next_values = values[:-1], values[1:] * (1 - columns[TERMINATED])
        advantages = estimate_advantages(rewards, values, next_values, discounts, ended, ppo.gae_lambda) * flown
        returns = advantages + values
        metrics["train/explained_variance"] = float(1 - advantages.var() / max(returns.var(), 1e-12))
        metrics |= self._update(np.stack([advantages, returns, flown], axis=-1), 1 - progress if ppo.anneal else 1, rng)
        if not (np.isfinite(list(metrics.values())).all() and self.optimizer.weights.isfinite().all()):
            raise FloatingPointError
        return metrics

    def _update(self, targets: Float32s, annealing: float, rng: np.random.Generator) -> dict[str, float]:
        """Epochs of shuffled minibatches. `targets` has each step's advantage, its return and whether it was flown."""
        ppo = self.config.ppo
        learning_rate = ppo.learning_rate * annealing
        states = self.rollout.states.flatten(0, 1)
        target_rows = torch.as_tensor(targets, device=states.device).flatten(0, 1)
        totals = states.new_zeros(len(LOSSES))
        for _ in range(ppo.epochs):
            shuffled = self._sequences[:, rng.permutation(self._sequences.shape[1])]
            for picked in torch.as_tensor(shuffled, device=states.device).tensor_split(self._minibatches, dim=1):
                observations, flown = self._loss.pick(picked.flatten(), target_rows)
                heads = self.network.replay(observations.to(self.rollout.dtype), states[picked[0]], flown)
                gradients, losses = self._loss.gradients(heads, ppo.entropy * annealing)
                self.optimizer.step([heads], [gradients], learning_rate, ppo.max_gradient)
                totals += losses
        means = (totals / (ppo.epochs * len(target_rows))).tolist()
        metrics = {f"train/{name}": mean for name, mean in zip(LOSSES, means, strict=True)}
        return metrics | {"train/learning_rate": learning_rate}

    def _rollout_metrics(self, columns: Float32s, ended: NDArray[np.bool_]) -> dict[str, float]:
        finished = []
        for step_rewards, step_ended in zip(columns[REWARD], ended, strict=True):
            self.episode_rewards += step_rewards
            finished += self.episode_rewards[step_ended].tolist()
            self.episode_rewards[step_ended] = 0
        weighted = columns[TERMS:].mean(axis=(1, 2)) * self.reward_weights
        metrics = {
            f"reward/{name}": float(mean) for name, mean in zip(self.task.reward_names, weighted, strict=True) if mean
        }
        if finished:
            metrics["rollout/ep_rew_mean"] = float(np.mean(finished))
            metrics["rollout/ep_len_mean"] = float(columns[EPISODE_TICKS, ended].mean())
            metrics["rollout/coverage"] = float(columns[COVERAGE, ended].mean())
        return metrics


def is_quick_in_bfloat16(device: Device) -> bool:
    if device.name == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def _fetch(tensor: Tensor) -> NDArray[Any]:
    return tensor.cpu().numpy()
