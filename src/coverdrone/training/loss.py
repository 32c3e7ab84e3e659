"""Hand a minibatch to the kernel that works out PPO's loss."""

import numpy as np
import torch
from torch import Tensor

from coverdrone.core.device import Device
from coverdrone.training.config import Ppo
from coverdrone.training.devices import as_tensor
from coverdrone.training.kernels.distributions import Distribution
from coverdrone.training.kernels.experience import Experience
from coverdrone.training.kernels.heads import Sweeps
from coverdrone.training.kernels.loss import ADVANTAGE, FLOWN, LOSSES, Minibatch, Objective


class Loss:
    """For minibatches of up to `most_rows` rows of `kept`. They all take the same memory, one after another."""

    def __init__(
        self, distribution: Distribution, kept: Experience, sweeps: Sweeps, ppo: Ppo, most_rows: int, device: Device
    ) -> None:
        heads = kept.masks.shape[1] + sweeps.features + 1
        widths = kept.observations.shape[1], FLOWN + 1, heads, heads, len(LOSSES)
        tables = (np.zeros((most_rows, width), np.float32) for width in widths)
        batch = device.place(Minibatch(np.zeros(most_rows, np.int64), *tables))
        self._arguments = kept, batch, sweeps
        self._objective = Objective(most_rows, float(ppo.clip), float(ppo.value_weight), entropy_weight=0.0)
        self._find_gradients = device.prepare(distribution.find_gradients, most_rows, *self._arguments, self._objective)
        self._kept_observations = as_tensor(kept.observations, device)
        self._tensors = [as_tensor(array, device) for array in batch]

    def pick(self, rows: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        """Make those rows the minibatch. Returns their observations, and which of them were flown."""
        self._picked = [tensor[: len(rows)] for tensor in self._tensors]
        picked_rows, observations, picked_targets, *_ = self._picked
        picked_rows.copy_(rows)
        torch.index_select(self._kept_observations, 0, rows, out=observations)
        torch.index_select(targets, 0, rows, out=picked_targets)
        advantages = picked_targets[:, ADVANTAGE]
        std, mean = torch.std_mean(advantages)
        advantages.sub_(mean).div_(std + 1e-8)
        return observations, picked_targets[:, FLOWN]

    def gradients(self, heads: Tensor, entropy_weight: float) -> tuple[Tensor, Tensor]:
        """With respect to the network's heads for the minibatch. Also the sum of each of `LOSSES` over its rows."""
        *_, given_heads, gradients, losses = self._picked
        given_heads.copy_(heads.detach())
        objective = self._objective._replace(rows=len(heads), entropy_weight=float(entropy_weight))
        self._find_gradients(*self._arguments, objective)
        return gradients, losses.sum(dim=0)
