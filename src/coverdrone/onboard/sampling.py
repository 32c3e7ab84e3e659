"""Draw a choice from a network's logits."""

import math

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.jit import inlined, over_drones
from coverdrone.core.random import Streams, uniform


@inlined
def _odds(logit: float) -> float:
    return math.exp(logit) if logit > -30 else 0.0  # an exponential that underflows is very slow


@inlined
def sample(logits: NDArray[np.float32], streams: Streams, i: int) -> tuple[int, float]:
    """A choice for drone `i`, and the logarithm of its probability. The logits are overwritten."""
    top, total = logits[0], 0.0
    for logit in logits:
        top = max(top, logit)
    for choice in range(len(logits)):
        logits[choice] = _odds(logits[choice] - top)
        total += logits[choice]
    left, choice = uniform(streams, i) * total - logits[0], 0
    while left >= 0 and choice < len(logits) - 1:
        choice += 1
        left -= logits[choice]
    return choice, math.log(logits[choice] / total)


@over_drones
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
