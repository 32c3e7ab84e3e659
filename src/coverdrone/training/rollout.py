"""Gather experience, and work out how much better than expected each decision was."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from coverdrone.core.random import Streams
from coverdrone.onboard.sampling import sample_all
from coverdrone.pilots.policy_file import Floats
from coverdrone.task.batch import Task
from coverdrone.training.network import Network


class Rollout:
    """The last few steps of every drone. Each array is (steps, drones, ...)."""

    def __init__(self, task: Task, network: Network, streams: Streams, steps: int, dtype: torch.dtype) -> None:
        self.task, self.network, self.streams = task, network, streams
        onboard, shape = task.computer.state, (steps, len(streams))
        self._observed, self._allowed = (
            torch.from_numpy(onboard.observations),
            torch.from_numpy(onboard.masks),
        )
        self.observations = torch.zeros(steps + 1, *self._observed.shape, dtype=dtype)
        self.masks = torch.zeros(steps, *self._allowed.shape, dtype=torch.bool)
        self.states = torch.zeros(steps + 1, len(streams), network.state_size)
        self.choices, self.ticks = np.zeros((2, *shape), np.int64)
        self.log_odds, self.values, self.next_values = np.zeros((3, *shape), np.float32)
        self.terms = np.zeros((*shape, len(task.reward_names)), np.float32)
        self.ended = np.zeros(shape, np.bool_)
        self.final_coverages: list[float] = []
        self.final_ticks: list[int] = []

    @torch.no_grad()
    def collect(self) -> None:
        task, episodes, options = self.task, self.task.episodes, self.task.computer.state.options
        self.final_coverages, self.final_ticks = [], []
        self.states[0] = self.states[-1]
        cut_short: list[tuple[Any, ...]] = []
        for step in range(len(self.choices)):
            self.observations[step], self.masks[step] = self._observed, self._allowed
            logits, values, self.states[step + 1] = self.network(
                self.observations[step], self._allowed, self.states[step]
            )
            self.values[step] = values.numpy()
            sample_all(logits.numpy(), self.streams, self.choices[step], self.log_odds[step])
            task.step(options[self.choices[step]])
            self.terms[step], self.ticks[step] = task.state.terms, episodes["option_ticks"]
            self.ended[step] = episodes["ended"]
            if len(ended := np.flatnonzero(self.ended[step])):
                if len(cut := np.flatnonzero(episodes["truncated"])):
                    last = self._observed.numpy()[cut], self.states.numpy()[step + 1, cut]
                    cut_short.append((np.full_like(cut, step), cut, *last))
                self.final_coverages += task.coverage[ended].tolist()
                self.final_ticks += task.world.bodies["tick"][ended].tolist()
                self.states.numpy()[step + 1, ended] = 0
                task.reset(ended)
        self.observations[-1] = self._observed
        self.next_values[:-1], self.next_values[-1] = (
            self.values[1:],
            self._value(self._observed, self.states[-1]),
        )
        self.next_values[self.ended] = 0
        # A time limit is no part of the task, so what would have followed it still counts.
        if cut_short:
            steps, drones, observations, states = (np.concatenate(column) for column in zip(*cut_short, strict=True))
            self.next_values[steps, drones] = self._value(torch.from_numpy(observations), torch.from_numpy(states))

    def _value(self, observations: Tensor, states: Tensor) -> Floats:
        values: Floats = self.network(observations, self._allowed[:1], states)[1].numpy()
        return values


def advantages(
    rewards: Floats,
    values: Floats,
    next_values: Floats,
    discounts: Floats,
    ended: NDArray[np.bool_],
    gae_lambda: float,
) -> Floats:
    """Generalised advantage estimation, with each decision's own discount."""
    gains = rewards + discounts * next_values - values
    carried = gae_lambda * discounts * ~ended
    for step in reversed(range(len(gains) - 1)):
        gains[step] += carried[step] * gains[step + 1]
    return gains


class RewardScaler:
    """Divides rewards by the spread of the discounted return so far, as Stable-Baselines3 does."""

    def __init__(self, drones: int) -> None:
        self.returns, self.moments = np.zeros(drones), np.zeros(3)

    def __call__(self, rewards: Floats, discounts: Floats, ended: NDArray[np.bool_]) -> Floats:
        returns = np.empty(rewards.shape)
        for step in range(len(rewards)):
            returns[step] = self.returns * discounts[step] + rewards[step]
            self.returns[:] = returns[step] * ~ended[step]
        self.moments += returns.size, returns.sum(), np.square(returns).sum()
        _, mean, mean_square = self.moments / self.moments[0]
        scaled: Floats = rewards / np.float32(np.sqrt(max(mean_square - mean**2, 1e-8)))
        return scaled.clip(-10, 10)
