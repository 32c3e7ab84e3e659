"""A novelty bonus by random network distillation (Burda et al., arXiv 1810.12894)."""

import torch
from torch import Tensor, nn

_UNITS = 64
_MINIBATCH = 1024


class Curiosity(nn.Module):
    """One network learns to copy another that is fixed and random. It errs most on what it has seen least."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.target, self.copier = (
            nn.Sequential(nn.Linear(inputs, _UNITS), nn.ReLU(), nn.Linear(_UNITS, _UNITS)) for _ in range(2)
        )
        self.target.requires_grad_(False)
        self.optimizer = torch.optim.Adam(self.copier.parameters(), 1e-3)

    def forward(self, observations: Tensor) -> Tensor:
        """Each row's novelty, with a mean of 1, and then learn from them."""
        with torch.no_grad():
            novelty = self._error(observations)
        for rows in torch.randperm(len(observations)).split(_MINIBATCH):
            self.optimizer.zero_grad()
            torch.autograd.backward(self._error(observations[rows]).mean())
            self.optimizer.step()
        return novelty / novelty.mean().clamp(min=1e-12)

    def _error(self, observations: Tensor) -> Tensor:
        observations = observations.float()
        error: Tensor = (self.copier(observations) - self.target(observations)).square().mean(dim=1)
        return error
