"""PPO's loss (Schulman et al., arXiv 1707.06347): the clipped surrogate, a value loss and an entropy bonus.

It is the mean of policy + value_weight × value + entropy_weight × negative_entropy. Its gradients are written out,
since autograd would take longer over them than over the network.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.jit import inlined
from coverdrone.core.numeric import Float32s
from coverdrone.training.kernels.heads import VALUE

ADVANTAGE, RETURN, FLOWN = range(3)
"""The columns of a row's targets. It is not flown if its step only reset the drone."""
LOSSES = ("policy_gradient_loss", "value_loss", "entropy_loss", "approx_kl", "clip_fraction")
"""The columns of what is reported of a row, by Stable-Baselines3's names."""
_POLICY_LOSS, _VALUE_LOSS, _ENTROPY_LOSS, _APPROX_KL, _CLIP_FRACTION = range(len(LOSSES))


class Minibatch(NamedTuple):
    rows: NDArray[np.int64]  # of the experience
    observations: Float32s
    targets: Float32s
    heads: Float32s
    gradients: Float32s  # of the loss, with respect to the heads
    losses: Float32s


class Objective(NamedTuple):
    rows: int  # the minibatch's arrays may have more
    clip: float
    value_weight: float
    entropy_weight: float


@inlined
def ppo_loss(batch: Minibatch, objective: Objective, i: int, log_ratio: float, negative_entropy: float) -> float:
    """Write row `i`'s losses and its value's gradient. Returns the gradient with respect to its log-probability."""
    targets, losses = batch.targets[i], batch.losses[i]
    advantage = targets[FLOWN] * targets[ADVANTAGE]
    ratio = math.exp(np.float64(log_ratio))  # so that the two surrogates round alike where they are equal
    surrogate = ratio * advantage
    clipped_surrogate = min(max(ratio, 1 - objective.clip), 1 + objective.clip) * advantage
    value_error = targets[FLOWN] * (batch.heads[i, VALUE] - targets[RETURN])

    losses[_POLICY_LOSS] = -min(surrogate, clipped_surrogate)
    losses[_VALUE_LOSS] = value_error**2
    losses[_ENTROPY_LOSS] = negative_entropy
    losses[_APPROX_KL] = ratio - 1 - log_ratio
    losses[_CLIP_FRACTION] = abs(ratio - 1) > objective.clip
    batch.gradients[i, VALUE] = 2 * objective.value_weight * value_error / objective.rows
    return float(-surrogate * (surrogate <= clipped_surrogate) / objective.rows)  # 0 where the clip binds
