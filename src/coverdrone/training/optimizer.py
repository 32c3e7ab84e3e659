"""Adam on one flat vector of weights, which makes a small network's step a single call."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.optim.adam import adam


class Adam(nn.Module):
    """A module, so that its moments are stored with the weights. The parameters become views of one vector."""

    moments: Tensor
    steps: Tensor

    def __init__(self, parameters: Iterable[nn.Parameter]) -> None:
        super().__init__()
        self.learned = list(parameters)
        self.weights = nn.utils.parameters_to_vector(self.learned).detach()
        nn.utils.vector_to_parameters(self.weights, self.learned)
        self.register_buffer("moments", self.weights.new_zeros(2, len(self.weights)))
        self.register_buffer("steps", self.weights.new_zeros(()))

    def descend(self, loss: Tensor, learning_rate: float, max_gradient: float) -> None:
        gradient = torch.cat([each.reshape(-1) for each in torch.autograd.grad(loss, self.learned)])
        gradient *= (max_gradient / (gradient.norm() + 1e-6)).clamp_(max=1)
        adam(
            [self.weights],
            [gradient],
            [self.moments[0]],
            [self.moments[1]],
            [],
            [self.steps],
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=learning_rate,
            weight_decay=0,
            eps=1e-5,
            maximize=False,
        )
