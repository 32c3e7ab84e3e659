"""PPO's loss (Schulman et al., arXiv 1707.06347): the clipped surrogate, a value loss and an entropy bonus.

Its gradients are written out, since autograd would take longer over them than over the network.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from coverdrone.training.config import Ppo
from coverdrone.training.distributions import Distribution


class Targets(NamedTuple):
    """For each row of a minibatch."""

    choices: Tensor
    old_log_probs: Tensor  # under the policy that chose
    advantages: Tensor
    returns: Tensor
    flown: Tensor  # 0 where the step only reset the drone


class Losses(NamedTuple):
    """For each row. The loss is the mean of policy + value_weight × value + entropy_weight × negative_entropy."""

    policy: Tensor
    value: Tensor
    negative_entropy: Tensor
    log_ratio: Tensor


@torch.no_grad()
def ppo_gradients(
    distribution: Distribution, outputs: Tensor, values: Tensor, targets: Targets, ppo: Ppo, entropy_weight: float
) -> tuple[list[Tensor], Losses]:
    """The gradients of the loss with respect to the actor's outputs and the values."""
    rows = len(outputs)
    policy = distribution(outputs, targets.choices)

    std, mean = torch.std_mean(targets.advantages)
    advantages = targets.flown * (targets.advantages - mean) / (std + 1e-8)
    log_ratio = policy.log_probs - targets.old_log_probs
    ratio = log_ratio.exp()
    surrogate = ratio * advantages
    clipped_surrogate = ratio.clamp(1 - ppo.clip, 1 + ppo.clip) * advantages
    value_errors = targets.flown * (values - targets.returns)
    policy_loss = -torch.minimum(surrogate, clipped_surrogate)
    losses = Losses(policy_loss, value_errors.square(), policy.negative_entropy, log_ratio)

    log_prob_gradients = surrogate * (surrogate <= clipped_surrogate) / -rows  # 0 where the clip binds
    output_gradients = policy.gradients(log_prob_gradients, entropy_weight / rows)
    return [output_gradients, value_errors * (2 * ppo.value_weight / rows)], losses
