"""Draw a choice from a network's logits."""

import math

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.device import Kernel
from coverdrone.core.jit import inlined, per_drone
from coverdrone.core.random import Streams, uniform


@inlined
def _odds(logit: float) -> float:
    return math.exp(logit) if logit > -30 else 0.0  # an exponential that underflows is very slow


@per_drone
def sample(logits: NDArray[np.float32], streams: Streams, i: int) -> tuple[int, float]:
    """A choice for drone `i`, and the logarithm of its probability."""
    top = logits[0]
    for logit in logits:
        top = max(top, logit)
    total = 0.0
    for logit in logits:
        total += _odds(logit - top)
    left, choice = uniform(streams, i) * total - _odds(logits[0] - top), 0
    while left >= 0 and choice < len(logits) - 1:
        choice += 1
        left -= _odds(logits[choice] - top)
    return choice, logits[choice] - top - math.log(total)


@per_drone
def sample_range(
    logits: NDArray[np.float32],
    streams: Streams,
    choices: NDArray[np.int64],
    log_odds: NDArray[np.float32],
    first: int,
    end: int,
) -> None:
    for i in range(first, end):
        choices[i], log_odds[i] = sample(logits[i], streams, i)


SAMPLE = Kernel(sample_range)
