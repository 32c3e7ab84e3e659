"""PPO's loss (Schulman et al., arXiv 1707.06347): the clipped surrogate, a value loss and an entropy bonus.

Its gradients are written out, since autograd would take longer over them than over the network.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from coverdrone.training.config import Ppo

_NEGLIGIBLE_LOG_PROB = -40  # an exponential that underflows is very slow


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
    logits: Tensor, values: Tensor, targets: Targets, ppo: Ppo, entropy_weight: float
) -> tuple[list[Tensor], Losses]:
    """The gradients of the loss with respect to the logits and the values."""
    rows = len(logits)
    choices = targets.choices[:, None]
    log_probs = logits.log_softmax(dim=1)
    probs = log_probs.clamp(min=_NEGLIGIBLE_LOG_PROB).exp_()
    p_log_p = probs * log_probs
    negative_entropy = p_log_p.sum(dim=1)

    std, mean = torch.std_mean(targets.advantages)
    advantages = targets.flown * (targets.advantages - mean) / (std + 1e-8)
    log_ratio = log_probs.gather(1, choices).squeeze(1) - targets.old_log_probs
    ratio = log_ratio.exp()
    surrogate = ratio * advantages
    clipped_surrogate = ratio.clamp(1 - ppo.clip, 1 + ppo.clip) * advantages
    value_errors = targets.flown * (values - targets.returns)
    losses = Losses(-torch.minimum(surrogate, clipped_surrogate), value_errors.square(), negative_entropy, log_ratio)

    # With respect to the choice's log-probability, and 0 where the clip binds.
    log_prob_gradients = (surrogate * (surrogate <= clipped_surrogate) / -rows)[:, None]
    # Through the softmax: d log p(choice) = onehot − p, and d Σ p log p = p log p − p Σ p log p.
    entropy_weight /= rows
    shared = log_prob_gradients + entropy_weight * negative_entropy[:, None]
    logit_gradients = p_log_p.mul_(entropy_weight).addcmul_(probs, shared, value=-1)
    logit_gradients.scatter_add_(1, choices, log_prob_gradients)
    return [logit_gradients, value_errors * (2 * ppo.value_weight / rows)], losses
