"""Proximal policy optimisation: gather a rollout, then learn from it."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from coverdrone.core.device import CPU, Device
from coverdrone.core.errors import InputError
from coverdrone.core.random import PILOT, seed_streams
from coverdrone.maps.plan import FloorPlan
from coverdrone.onboard.rules import shape_of
from coverdrone.pilots.policy_file import Floats
from coverdrone.task.batch import COVERAGE, EPISODE_TICKS, OPTION_TICKS, REWARD, TERMINATED, TERMS, TRUNCATED
from coverdrone.training.config import Config
from coverdrone.training.curiosity import Curiosity
from coverdrone.training.journal import Arrays, Journal, group
from coverdrone.training.map_pool import MapPool
from coverdrone.training.network import Network
from coverdrone.training.optimizer import Adam
from coverdrone.training.rollout import RewardScaler, Rollout, advantages
from coverdrone.training.tasks import build_task

# Above the seeds of any scored episode.
_TRAINING_SEEDS = 1 << 128


class Trainer:
    """`stored` is what `arrays` returned, to go on from there."""

    def __init__(
        self, config: Config, plans: list[FloorPlan], seed: int, device: Device = CPU, stored: Arrays | None = None
    ) -> None:
        self.config, self.seed, ppo = config, seed, config.ppo
        self.pool, self.journal = MapPool(plans, config, seed), Journal(ppo.drones)
        seeds = [_TRAINING_SEEDS + (seed << 32) + drone for drone in range(ppo.drones)]
        self.task = build_task(config, self.pool, seeds, progress=0, discount=ppo.gamma)
        self.reward_weights = self.task.state.weights
        if stored:
            self.journal.fly_again(group(stored, "journal"), self.task, device)
        else:
            self.task.move_to(device)
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            self.network = Network(config).to(device.name)
            self.curiosity = Curiosity(shape_of(config)[0], device.name) if ppo.curiosity else None
        self.optimizer = Adam(self.network.parameters())
        self.halved = ppo.precision == "auto" and is_quick_in_bfloat16(device)
        dtype = torch.bfloat16 if self.halved else torch.float32
        streams = stored["streams"] if stored else seed_streams(PILOT, seeds)
        self.rollout = Rollout(self.task, self.network, streams, ppo.rollout_steps, dtype)
        self.scale_rewards = RewardScaler(ppo.drones)
        self.episode_rewards = np.zeros(ppo.drones)
        self.steps = self.ticks = 0
        if stored:
            self.steps, self.ticks = stored["counts"].tolist()
            for name, part in self._parts().items():
                part.copy_(torch.from_numpy(stored[name]))

    def _parts(self) -> dict[str, Tensor]:
        """Views of all that is stored just as it is."""
        modules = {"network": self.network, "optimizer": self.optimizer, "curiosity": self.curiosity or nn.Module()}
        return dict(nn.ModuleDict(modules).state_dict()) | {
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
        for name, part in self.network.state_dict().items():
            if name not in weights or weights[name].shape != part.shape:
                raise InputError(f"--init: that policy's graph has no weights for {name}")
            part.copy_(torch.from_numpy(weights[name]))

    def iterate(self, progress: float) -> dict[str, float]:
        """One rollout and its update. `progress` runs from 0 to 1. Returns metrics, by Stable-Baselines3's names.

        Raises `FloatingPointError` if the update has left weights that are not finite.
        """
        ppo, rollout, rng = self.config.ppo, self.rollout, np.random.default_rng([self.seed, self.ticks])
        self.task.set_plan_odds(self.pool.odds(progress))
        with self._precision():
            rollout.collect()
        self.journal.note(_fetch(rollout.options))
        columns, values = _fetch(rollout.outcomes.permute(2, 0, 1).contiguous()), _fetch(rollout.values)
        rewards, flown, ended = columns[REWARD], columns[OPTION_TICKS] > 0, columns[TERMINATED] != columns[TRUNCATED]
        self.steps, self.ticks = self.steps + int(flown.sum()), self.ticks + int(columns[OPTION_TICKS].sum(dtype=int))
        metrics = self._rollout_metrics(columns, ended)
        if self.curiosity is not None:
            novelty = _fetch(self.curiosity(rollout.observations[1:].flatten(0, 1), rng)).reshape(rewards.shape)
            rewards = rewards + ppo.curiosity * novelty * flown
        discounts = np.float32(ppo.gamma) ** columns[OPTION_TICKS]
        rewards = self.scale_rewards(rewards, discounts, ended)
        # A time limit is no part of the task, so what would have followed it still counts.
        values, next_values = values[:-1], values[1:] * (1 - columns[TERMINATED])
        gains = advantages(rewards, values, next_values, discounts, ended, ppo.gae_lambda) * flown
        metrics["train/explained_variance"] = float(1 - gains.var() / max((gains + values).var(), 1e-12))
        metrics |= self._learn(np.stack([gains, gains + values, flown], -1), 1 - progress if ppo.anneal else 1, rng)
        if not (np.isfinite(list(metrics.values())).all() and self.optimizer.weights.isfinite().all()):
            raise FloatingPointError
        return metrics

    def _precision(self) -> torch.autocast:
        return torch.autocast(self.task.device.name, torch.bfloat16, enabled=self.halved)

    def _learn(self, targets: Floats, strength: float, rng: np.random.Generator) -> dict[str, float]:
        ppo, rollout, length = self.config.ppo, self.rollout, self.config.sequence_steps
        observations, masks, states, choices = (
            rows.flatten(0, 1) for rows in (rollout.observations, rollout.masks, rollout.states, rollout.choices)
        )
        numbers = torch.cat([rollout.log_odds[..., None], rollout.log_odds.new_tensor(targets)], -1).flatten(0, 1)
        sequences = torch.arange(len(choices), device=choices.device)
        sequences = sequences.view(-1, length, ppo.drones).transpose(0, 1).flatten(1)
        reports = []
        for _ in range(ppo.epochs):
            order = torch.as_tensor(rng.permutation(sequences.shape[1]), device=choices.device)
            for picked in order.tensor_split(len(choices) // ppo.minibatch):
                rows = sequences[:, picked].flatten()
                old_log_odds, advantage, returns, flown = numbers.index_select(0, rows).T
                with self._precision():
                    logits, values = self.network.replay(
                        observations.index_select(0, rows),
                        masks.index_select(0, rows),
                        states[rows[: len(picked)]],
                        flown,
                    )
                log_odds = logits.log_softmax(dim=1)
                log_ratio = log_odds.gather(1, choices[rows, None]).squeeze(1) - old_log_odds
                ratio, advantage = log_ratio.exp(), flown * (advantage - advantage.mean()) / (advantage.std() + 1e-8)
                policy_loss = -torch.min(ratio * advantage, ratio.clamp(1 - ppo.clip, 1 + ppo.clip) * advantage).mean()
                value_loss = (flown * (values - returns).square()).mean()
                entropy_loss = (logits.softmax(dim=1) * log_odds).sum() / len(rows)
                loss = policy_loss + ppo.value_weight * value_loss + ppo.entropy * strength * entropy_loss
                self.optimizer.descend(loss, ppo.learning_rate * strength, ppo.max_gradient)
                reports.append((torch.stack([policy_loss, value_loss, entropy_loss]).detach(), log_ratio.detach()))
        losses, log_ratios = torch.stack([each for each, _ in reports]), torch.cat([each for _, each in reports])
        names = "train/policy_gradient_loss", "train/value_loss", "train/entropy_loss"
        return dict(zip(names, losses.mean(dim=0).tolist(), strict=True)) | {
            "train/approx_kl": (log_ratios.expm1() - log_ratios).mean().item(),
            "train/clip_fraction": (log_ratios.expm1().abs() > ppo.clip).float().mean().item(),
            "train/learning_rate": ppo.learning_rate * strength,
        }

    def _rollout_metrics(self, columns: Floats, ended: NDArray[np.bool_]) -> dict[str, float]:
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
