"""PPO's loss. Its slopes are written out, since autograd would take longer over them than over the network."""

from typing import NamedTuple

import torch
from torch import Tensor

from coverdrone.training.config import Ppo

_NEGLIGIBLE_LOG_ODDS = -40  # an exponential that underflows is very slow


class Targets(NamedTuple):
    """For each row of a minibatch."""

    choices: Tensor
    log_odds: Tensor  # when it was chosen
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
def ppo_slopes(
    logits: Tensor, values: Tensor, targets: Targets, ppo: Ppo, entropy_weight: float
) -> tuple[list[Tensor], Losses]:
    """The slopes of the loss against the logits and the values."""
    rows, choices, log_odds = len(logits), targets.choices[:, None], logits.log_softmax(dim=1)
    odds = log_odds.clamp(min=_NEGLIGIBLE_LOG_ODDS).exp_()
    surprises = odds * log_odds
    negative_entropy, log_ratio = surprises.sum(dim=1), log_odds.gather(1, choices).squeeze(1) - targets.log_odds

    spread, mean = torch.std_mean(targets.advantages)
    ratio, advantages = log_ratio.exp(), targets.flown * (targets.advantages - mean) / (spread + 1e-8)
    plain, clipped = ratio * advantages, ratio.clamp(1 - ppo.clip, 1 + ppo.clip) * advantages
    pull = (plain * (plain <= clipped) / -rows)[:, None]  # the slope against the chosen action's log-odds

    entropy_weight /= rows
    slopes = surprises.mul_(entropy_weight).addcmul_(odds, pull + entropy_weight * negative_entropy[:, None], value=-1)
    errors = targets.flown * (values - targets.returns)
    losses = Losses(-torch.minimum(plain, clipped), errors.square(), negative_entropy, log_ratio)
    return [slopes.scatter_add_(1, choices, pull), errors * (2 * ppo.value_weight / rows)], losses
