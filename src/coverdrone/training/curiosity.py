"""A novelty bonus by random network distillation (Burda et al., arXiv 1810.12894)."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from coverdrone.training.optimizer import Adam

_UNITS = 64
_MINIBATCH = 1024
_LEARNING_RATE = 1e-3


class Curiosity(nn.Module):
    """One network learns to copy another that is fixed and random. It errs most on what it has seen least."""

    def __init__(self, inputs: int, device: str = "cpu") -> None:
        super().__init__()
        self.target, self.copier = (
            nn.Sequential(nn.Linear(inputs, _UNITS), nn.ReLU(), nn.Linear(_UNITS, _UNITS)).to(device) for _ in range(2)
        )
        self.target.requires_grad_(False)
        self.optimizer = Adam(self.copier)

    def forward(self, observations: Tensor, rng: np.random.Generator) -> Tensor:
        """Each row's novelty, with a mean of 1, and then learn from them."""
        with torch.no_grad():
            novelty = self._error(observations)
        for rows in torch.as_tensor(rng.permutation(len(observations)), device=observations.device).split(_MINIBATCH):
            errors = self._error(observations[rows])
            self.optimizer.step(
                [errors], [torch.full_like(errors, 1 / len(rows))], _LEARNING_RATE, max_gradient=math.inf
            )
        return novelty / novelty.mean().clamp(min=1e-12)

    def _error(self, observations: Tensor) -> Tensor:
        observations = observations.float()
        error: Tensor = (self.copier(observations) - self.target(observations)).square().mean(dim=1)
        return error
