"""Adam on one flat vector of weights, which makes a small network's step a single call."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.optim.adam import adam


class Adam:
    """The weights are kept in single precision. The module works with views of a copy in `dtype`."""

    def __init__(self, module: nn.Module, dtype: torch.dtype = torch.float32) -> None:
        names, self._parameters = zip(*module.named_parameters(), strict=True)
        self.weights = nn.utils.parameters_to_vector(self._parameters).detach()
        self._working = self.weights.to(dtype)
        nn.utils.vector_to_parameters(self._working, self._parameters)
        parts = self.weights.split([each.numel() for each in self._parameters])
        self.named_weights = {
            name: part.view_as(each) for name, part, each in zip(names, parts, self._parameters, strict=True)
        }
        self.state = {"moments": self.weights.new_zeros(2, len(self.weights)), "steps": self.weights.new_zeros(())}

    def refresh(self) -> None:
        """After a change to the weights."""
        self._working.copy_(self.weights)

    def step(
        self, outputs: Sequence[Tensor], gradients: Sequence[Tensor], learning_rate: float, max_gradient: float
    ) -> None:
        """`gradients` are the loss's, with respect to each of the module's `outputs`. Their norm is clipped."""
        # A scalar that has those gradients. Handed them directly, autograd imports SymPy to check their shapes.
        products = [
            output.flatten().dot(gradient.flatten()) for output, gradient in zip(outputs, gradients, strict=True)
        ]
        parts = torch.autograd.grad(products, self._parameters)
        gradient = torch.cat([part.reshape(-1) for part in parts]).float()
        means, squares = self.state["moments"]
        gradient *= (max_gradient / (gradient.norm() + 1e-6)).clamp_(max=1)
        adam(
            [self.weights],
            [gradient],
            [means],
            [squares],
            [],
            [self.state["steps"]],
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=learning_rate,
            weight_decay=0,
            eps=1e-5,
            maximize=False,
        )
        self.refresh()
