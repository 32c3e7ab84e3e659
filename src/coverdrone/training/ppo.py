"""Proximal policy optimisation: gather a rollout, then learn from it."""

import numpy as np
import torch
from torch import Tensor

from coverdrone.core.errors import InputError
from coverdrone.core.random import PILOT, seed_streams
from coverdrone.maps.plan import FloorPlan
from coverdrone.pilots.policy_file import Floats
from coverdrone.task.batch import Drill, Task
from coverdrone.task.flight import FlightTask
from coverdrone.task.lab import LabTask
from coverdrone.training.config import Config, FlightConfig
from coverdrone.training.curiosity import Curiosity
from coverdrone.training.map_pool import MapPool, require_fit
from coverdrone.training.network import Network
from coverdrone.training.rollout import RewardScaler, Rollout, advantages

# Above the seeds of any scored episode.
_TRAINING_SEEDS = 1 << 128


class Trainer:
    def __init__(self, config: Config, plans: list[FloorPlan], seed: int) -> None:
        self.config, ppo = config, config.ppo
        require_fit(plans, config)
        self.pool = MapPool(plans, config, seed)
        seeds = [_TRAINING_SEEDS + (seed << 32) + drone for drone in range(ppo.drones)]
        episodes, odds = config.episodes, self.pool.odds(0)
        drill = Drill(episodes.ticks, plan_odds=odds, stop_coverage=episodes.stop_coverage, discount=ppo.gamma)
        self.task: Task = (
            FlightTask(
                config, self.pool.plans, seeds, drill, config.reward, random_fault_share=config.episodes.fault_share
            )
            if isinstance(config, FlightConfig)
            else LabTask(config, self.pool.plans, seeds, drill, config.reward)
        )
        # Once glibc has freed a block this large, it keeps smaller ones for reuse. That saves each minibatch
        # a fifth of its time in page faults.
        np.empty(31 << 20, np.uint8)
        torch.manual_seed(seed)
        self.network = Network(config)
        self.optimizer = torch.optim.Adam(self.network.parameters(), ppo.learning_rate, eps=1e-5, fused=True)
        self.halved = ppo.precision == "auto" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
        dtype = torch.bfloat16 if self.halved else torch.float32
        self.rollout = Rollout(self.task, self.network, seed_streams(PILOT, seeds), ppo.rollout_steps, dtype)
        self.curiosity = Curiosity(self.rollout.observations.shape[-1]) if ppo.curiosity else None
        self.scale_rewards = RewardScaler(ppo.drones)
        self.episode_rewards = np.zeros(ppo.drones)
        self.steps = self.ticks = 0

    def iterate(self, progress: float) -> dict[str, float]:
        """One rollout and its update. `progress` runs from 0 to 1. Returns metrics, by Stable-Baselines3's names."""
        ppo, rollout = self.config.ppo, self.rollout
        self.task.set_plan_odds(self.pool.odds(progress))
        with self._precision():
            rollout.collect()
        self.steps, self.ticks = self.steps + rollout.ticks.size, self.ticks + int(rollout.ticks.sum())
        rewards = rollout.terms @ self.task.state.weights
        metrics = self._rollout_metrics(rewards)
        if self.curiosity is not None:
            novelty = self.curiosity(rollout.observations[1:].flatten(0, 1)).view(rewards.shape).numpy()
            rewards += ppo.curiosity * novelty * ~rollout.ended
        discounts = (ppo.gamma**rollout.ticks).astype(np.float32)
        rewards = self.scale_rewards(rewards, discounts, rollout.ended)
        gains = advantages(rewards, rollout.values, rollout.next_values, discounts, rollout.ended, ppo.gae_lambda)
        metrics["train/explained_variance"] = float(1 - gains.var() / max((gains + rollout.values).var(), 1e-12))
        return metrics | self._learn(gains, strength=1 - progress if ppo.anneal else 1)

    def _precision(self) -> torch.autocast:
        return torch.autocast("cpu", torch.bfloat16, enabled=self.halved)

    def _learn(self, gains: Floats, strength: float) -> dict[str, float]:
        ppo, rollout, length = self.config.ppo, self.rollout, self.config.sequence_steps
        self.optimizer.param_groups[0]["lr"] = ppo.learning_rate * strength
        observations, masks, states = (
            rows.flatten(0, 1) for rows in (rollout.observations, rollout.masks, rollout.states)
        )
        choices = torch.from_numpy(rollout.choices).flatten()
        targets = np.stack([rollout.log_odds, gains, gains + rollout.values, ~rollout.ended], axis=-1)
        numbers = torch.from_numpy(targets).flatten(0, 1)
        sequences = torch.arange(gains.size).view(-1, length, ppo.drones).transpose(0, 1).flatten(1)
        reports = []
        for _ in range(ppo.epochs):
            for picked in torch.randperm(sequences.shape[1]).tensor_split(gains.size // ppo.minibatch):
                rows = sequences[:, picked].flatten()
                old_log_odds, advantage, returns, carries = numbers.index_select(0, rows).T
                with self._precision():
                    logits, values = self.network.replay(
                        observations.index_select(0, rows),
                        masks.index_select(0, rows),
                        states[rows[: len(picked)]],
                        carries,
                    )
                log_odds = logits.log_softmax(dim=1)
                log_ratio = log_odds.gather(1, choices[rows, None]).squeeze(1) - old_log_odds
                ratio, advantage = log_ratio.exp(), (advantage - advantage.mean()) / (advantage.std() + 1e-8)
                policy_loss = -torch.min(ratio * advantage, ratio.clamp(1 - ppo.clip, 1 + ppo.clip) * advantage).mean()
                value_loss = torch.nn.functional.mse_loss(values, returns)
                entropy_loss = (logits.softmax(dim=1) * log_odds).sum() / len(rows)
                self._descend(policy_loss + ppo.value_weight * value_loss + ppo.entropy * strength * entropy_loss)
                reports.append((torch.stack([policy_loss, value_loss, entropy_loss]).detach(), log_ratio.detach()))
        losses, log_ratios = (
            torch.stack([each for each, _ in reports]),
            torch.cat([each for _, each in reports]),
        )
        names = "train/policy_gradient_loss", "train/value_loss", "train/entropy_loss"
        return dict(zip(names, losses.mean(dim=0).tolist(), strict=True)) | {
            "train/approx_kl": (log_ratios.expm1() - log_ratios).mean().item(),
            "train/clip_fraction": (log_ratios.expm1().abs() > ppo.clip).float().mean().item(),
            "train/learning_rate": ppo.learning_rate * strength,
        }

    def _descend(self, loss: Tensor) -> None:
        self.optimizer.zero_grad()
        torch.autograd.backward(loss)
        parameters = self.optimizer.param_groups[0]["params"]
        if not torch.nn.utils.clip_grad_norm_(parameters, self.config.ppo.max_gradient, foreach=True).isfinite():
            raise InputError(
                f"the loss stopped being finite at step {self.steps:,}: lower ppo.learning_rate or a reward"
            )
        self.optimizer.step()

    def _rollout_metrics(self, rewards: Floats) -> dict[str, float]:
        rollout, finished = self.rollout, []
        for step_rewards, ended in zip(rewards, rollout.ended, strict=True):
            self.episode_rewards += step_rewards
            finished += self.episode_rewards[ended].tolist()
            self.episode_rewards[ended] = 0
        weighted = np.einsum("sdt->t", rollout.terms) / rewards.size * self.task.state.weights
        metrics = {
            f"reward/{name}": float(mean) for name, mean in zip(self.task.reward_names, weighted, strict=True) if mean
        }
        if finished:
            metrics["rollout/ep_rew_mean"] = float(np.mean(finished))
            metrics["rollout/ep_len_mean"] = float(np.mean(rollout.final_ticks))
            metrics["rollout/coverage"] = float(np.mean(rollout.final_coverages))
        return metrics
