"""Draw a choice from a network's logits."""

import math

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.jit import inlined, over_drones
from coverdrone.core.random import Streams, uniform

_NEGLIGIBLE_LOGIT = -30  # below the likeliest's: taken as never, since an exponential that underflows is very slow


@inlined
def _weight(logit: float) -> float:
    return math.exp(logit) if logit > _NEGLIGIBLE_LOGIT else 0.0


@inlined
def exponentiate(logits: NDArray[np.float32], weights: NDArray[np.float32]) -> tuple[float, float]:
    """A softmax, short of its division. Returns the highest logit, whose weight is 1, and the weights' total."""
    top = logits[0]
    for logit in logits:
        top = max(top, logit)
    total = 0.0
    for choice in range(len(logits)):
        weights[choice] = _weight(logits[choice] - top)
        total += weights[choice]
    return top, total


@inlined
def sample(logits: NDArray[np.float32], streams: Streams, i: int) -> tuple[int, float]:
    """A choice for drone `i` and its log-probability, by inverting the softmax's cumulative distribution.

    The logits are overwritten.
    """
    _, total = exponentiate(logits, logits)
    left = uniform(streams, i) * total - logits[0]
    choice = 0
    while left >= 0 and choice < len(logits) - 1:
        choice += 1
        left -= logits[choice]
    return choice, math.log(logits[choice] / total)


@over_drones
def sample_range(
    logits: NDArray[np.float32],
    streams: Streams,
    choices: NDArray[np.int64],
    log_probs: NDArray[np.float32],
    first: int,
    end: int,
) -> None:
    for i in range(first, end):
        choices[i], log_probs[i] = sample(logits[i], streams, i)
