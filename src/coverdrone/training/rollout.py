"""Gather experience, and work out how much better than expected each decision was."""

from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from coverdrone.core.numeric import Float32s
from coverdrone.core.random import Streams
from coverdrone.onboard.flight.velocity import AXES, velocity_options
from coverdrone.onboard.rules import is_continuous, shape_of
from coverdrone.task.batch import RESET, TERMINATED, TRUNCATED, Task
from coverdrone.training.devices import as_tensor
from coverdrone.training.kernels.distributions import CATEGORICAL, GAUSSIAN
from coverdrone.training.kernels.experience import Decision, Experience
from coverdrone.training.kernels.heads import VALUE
from coverdrone.training.network import AnyNetwork

_MOST_SCALED_REWARD = 10  # standard deviations of the return: Stable-Baselines3's clip


class Rollout:
    """The last few steps of every drone, on the task's device. Each tensor is (steps, drones, ...).

    The step after an episode's end sees its true last observation, flies nothing, and resets the drone.
    """

    def __init__(self, task: Task, network: AnyNetwork, streams: Streams, steps: int, dtype: torch.dtype) -> None:
        self.task = task
        self.network = network
        self.dtype = dtype
        device, drones, onboard = task.device, task.drones, task.computer.state
        self._is_continuous = is_continuous(task.computer.settings)
        self.distribution = GAUSSIAN if self._is_continuous else CATEGORICAL
        inputs, outputs = shape_of(task.computer.settings)
        rows = steps * drones
        self.kept = kept = device.place(
            Experience(
                observations=np.zeros((rows + drones, inputs), np.float32),
                values=np.zeros(rows + drones, np.float32),
                masks=np.ones((rows, outputs), np.bool_),
                choices=np.zeros((rows, AXES), np.float32) if self._is_continuous else np.zeros(rows, np.int64),
                log_probs=np.zeros(rows, np.float32),
                options=np.zeros(rows, np.int64),
            )
        )
        self.observations, self.values, self.masks, self.choices, self.log_probs, self.options = (
            as_tensor(array, device).unflatten(0, (-1, drones)) for array in kept
        )
        columns = device.place(np.zeros((steps, task.state.outcomes.shape[1], drones), np.float32))
        self.outcomes = as_tensor(columns, device).transpose(1, 2)
        self.states = self.values.new_zeros(steps + 1, drones, network.state_size)
        self.streams = device.place(streams)

        heads = device.place(np.zeros((drones, outputs + network.scored_sweeps.features + 1), np.float32))
        self._heads = as_tensor(heads, device)
        decision = Decision(heads, onboard.masks, task.state.outcomes, self.streams, onboard.options)
        arguments = kept, decision, network.scored_sweeps
        self._draw = partial(device.prepare(self.distribution.draw, drones, *arguments, 0), *arguments)
        # For each step: the options that the task flies, and where it writes what came of them.
        self._task_arguments = [
            (kept.options[row : row + drones], kept.observations[row + drones : row + 2 * drones], columns[step])
            for step, row in enumerate(range(0, rows, drones))
        ]

    @torch.inference_mode()
    def collect(self) -> None:
        task, network = self.task, self.network
        think = network.with_weights_fixed()
        self.observations[0] = as_tensor(task.computer.state.observations, task.device)
        self.states[0] = self.states[-1]
        observations, states = self.observations.unbind(), self.states.unbind()
        for step, arguments in enumerate(self._task_arguments):
            heads, state = think(observations[step].to(self.dtype), states[step])
            self._heads.copy_(heads)
            self._draw(step * task.drones)
            if self._is_continuous:
                self.options[step] = velocity_options(self.choices[step], torch).masked_fill_(self._are_over(), RESET)
            if network.memory is not None:
                states[step + 1].copy_(state.masked_fill(self._are_over()[:, None], 0))
            task.advance(*arguments)
        self.values[-1] = think(observations[-1].to(self.dtype), states[-1])[0][:, VALUE]

    def _are_over(self) -> Tensor:
        outcomes = as_tensor(self.task.state.outcomes, self.task.device)
        return outcomes[:, TERMINATED] != outcomes[:, TRUNCATED]


def estimate_advantages(
    rewards: Float32s,
    values: Float32s,
    next_values: Float32s,
    discounts: Float32s,
    ended: NDArray[np.bool_],
    gae_lambda: float,
) -> Float32s:
    """Generalised advantage estimation (Schulman et al., arXiv 1506.02438), with each decision's own discount."""
    advantages = rewards + discounts * next_values - values  # the TD errors, until the loop has added what follows
    carried = gae_lambda * discounts * ~ended
    for step in reversed(range(len(advantages) - 1)):
        advantages[step] += carried[step] * advantages[step + 1]
    return advantages


class RewardScaler:
    """Divides rewards by the spread of the discounted return so far, as Stable-Baselines3 does."""

    def __init__(self, drones: int) -> None:
        self.returns = np.zeros(drones)
        self.moments = np.zeros(3)  # the count, the sum and the sum of squares

    def __call__(self, rewards: Float32s, discounts: Float32s, ended: NDArray[np.bool_]) -> Float32s:
        returns = np.empty(rewards.shape)
        for step in range(len(rewards)):
            returns[step] = self.returns * discounts[step] + rewards[step]
            self.returns[:] = returns[step] * ~ended[step]
        self.moments += returns.size, returns.sum(), np.square(returns).sum()
        _, mean, mean_square = self.moments / self.moments[0]
        scaled: Float32s = rewards / np.float32(np.sqrt(max(mean_square - mean**2, 1e-8)))
        return scaled.clip(-_MOST_SCALED_REWARD, _MOST_SCALED_REWARD)
