"""Gather experience, and work out how much better than expected each decision was."""

from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from coverdrone.core.device import Kernel
from coverdrone.core.random import Streams
from coverdrone.onboard.flight.velocity import AXES, GAUSSIAN_OUTPUTS, sample_velocities, velocity_options
from coverdrone.onboard.rules import is_continuous
from coverdrone.onboard.sampling import sample_range
from coverdrone.pilots.policy_file import Floats
from coverdrone.task.batch import RESET, TERMINATED, TRUNCATED, Task
from coverdrone.training.network import AnyNetwork

_MOST_SCALED_REWARD = 10  # standard deviations of the return: Stable-Baselines3's clip


class Rollout:
    """The last few steps of every drone, on the task's device. Each tensor is (steps, drones, ...).

    The step after an episode's end sees its true last observation, flies nothing, and resets the drone.
    """

    def __init__(self, task: Task, network: AnyNetwork, streams: Streams, steps: int, dtype: torch.dtype) -> None:
        self.task = task
        self.network = network
        onboard = task.computer.state
        drones = task.drones
        place = task.device.place
        self.streams = place(streams)
        self._is_continuous = is_continuous(task.computer.settings)
        sample: Kernel
        choices: NDArray[Any]
        if self._is_continuous:  # no output is masked, and a packed velocity needs 32 bits
            self._masks = place(np.ones((drones, GAUSSIAN_OUTPUTS), np.bool_))
            sample, choices, option_type = sample_velocities, np.zeros((drones, AXES), np.float32), torch.int32
        else:
            self._masks = onboard.masks
            sample, choices, option_type = sample_range, np.zeros(drones, np.int64), torch.int16
        self._outputs = place(np.zeros(self._masks.shape, np.float32))
        self._choices = place(choices)
        self._log_probs = place(np.zeros(drones, np.float32))
        self._options = place(np.zeros(drones, np.int64))
        drawn = self._outputs, self.streams, self._choices, self._log_probs
        self._draw = partial(task.device.prepare(sample, drones, *drawn), *drawn)
        observed, allowed, outcome, chosen = self._shared(
            onboard.observations, self._masks, task.state.outcomes, self._choices
        )
        self.observations = observed.new_zeros(steps + 1, *observed.shape, dtype=dtype)
        self.masks, self.outcomes, self.choices = (
            each.new_zeros(steps, *each.shape) for each in (allowed, outcome, chosen)
        )
        self.states = observed.new_zeros(steps + 1, drones, network.state_size)
        self.values = observed.new_zeros(steps + 1, drones)
        self.log_probs = observed.new_zeros(steps, drones)
        self.options = observed.new_zeros(steps, drones, dtype=option_type)

    def _shared(self, *arrays: Any) -> list[Tensor]:
        """A kernel's arrays as tensors over the same memory."""
        return [torch.as_tensor(array, device=self.task.device.name) for array in arrays]

    @torch.inference_mode()
    def collect(self) -> None:
        task = self.task
        onboard = task.computer.state
        observed, allowed, table = self._shared(onboard.observations, self._masks, onboard.options)
        outputs, choices, log_probs = self._shared(self._outputs, self._choices, self._log_probs)
        options, outcome = self._shared(self._options, task.state.outcomes)
        terminated, truncated = outcome[:, TERMINATED], outcome[:, TRUNCATED]
        self.states[0] = self.states[-1]
        for step in range(len(self.choices)):
            self.observations[step], self.masks[step] = observed, allowed
            outputs[:], self.values[step], state = self.network(self.observations[step], allowed, self.states[step])
            self._draw()
            over = terminated != truncated
            options[:] = velocity_options(choices, torch) if self._is_continuous else table.index_select(0, choices)
            options.masked_fill_(over, RESET)
            if self.network.memory is not None:
                self.states[step + 1] = state.masked_fill(over[:, None], 0)
            task.advance(self._options)
            self.choices[step], self.log_probs[step] = choices, log_probs
            self.options[step], self.outcomes[step] = options, outcome
        self.observations[-1] = observed
        self.values[-1] = self.network(self.observations[-1], allowed, self.states[-1])[1]


def estimate_advantages(
    rewards: Floats,
    values: Floats,
    next_values: Floats,
    discounts: Floats,
    ended: NDArray[np.bool_],
    gae_lambda: float,
) -> Floats:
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

    def __call__(self, rewards: Floats, discounts: Floats, ended: NDArray[np.bool_]) -> Floats:
        returns = np.empty(rewards.shape)
        for step in range(len(rewards)):
            returns[step] = self.returns * discounts[step] + rewards[step]
            self.returns[:] = returns[step] * ~ended[step]
        self.moments += returns.size, returns.sum(), np.square(returns).sum()
        _, mean, mean_square = self.moments / self.moments[0]
        scaled: Floats = rewards / np.float32(np.sqrt(max(mean_square - mean**2, 1e-8)))
        return scaled.clip(-_MOST_SCALED_REWARD, _MOST_SCALED_REWARD)
