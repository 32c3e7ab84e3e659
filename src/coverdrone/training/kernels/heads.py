"""A network's *heads*, and the logits that they stand for.

A row of heads is the actor's outputs, then a weight for each feature of a sweep if sweeps are scored, then the value.
Scoring and masking are written once, for numbers in a kernel and for whole tensors in the graph of a policy file.
"""

from typing import Any, NamedTuple

import numpy as np

from coverdrone.core.jit import inlined
from coverdrone.core.numeric import Float32s

VALUE = -1
_FORBIDDEN_LOGIT = -1e4  # finite, so that a masked choice's p log p is 0 and not nan


class Sweeps(NamedTuple):
    """Choices that are all scored by the same weighing of their own features, so what one teaches holds for all."""

    first_choice: int = 0
    directions: int = 0
    first_feature: int = 0  # in the observation, which has the first feature of every direction, then the second
    features: int = 0


def scored(logit: Any, weights: Any, features: Any, spacing: int) -> Any:
    for number in range(len(weights)):
        logit = logit + weights[number] * features[number * spacing]
    return logit


def masked(logit: Any, is_allowed: Any) -> Any:
    return logit + ~is_allowed * _FORBIDDEN_LOGIT


_scored = inlined(scored)
_masked = inlined(masked)


@inlined
def write_logits(heads: Float32s, observation: Float32s, mask: Any, sweeps: Sweeps) -> None:
    """They take the place of the outputs."""
    logits, weights = heads[: len(mask)], heads[len(mask) : VALUE]
    scores, features = logits[sweeps.first_choice :], observation[sweeps.first_feature :]
    for direction in range(sweeps.directions):
        scores[direction] = _scored(scores[direction], weights, features[direction:], sweeps.directions)
    for choice in range(len(mask)):
        logits[choice] = _masked(logits[choice], mask[choice])


@inlined
def write_weight_gradients(gradients: Float32s, observation: Float32s, sweeps: Sweeps) -> None:
    """The chain rule through `scored`. `gradients` is laid out as the heads, and has those of the logits already."""
    of_scores, of_weights = gradients[sweeps.first_choice :], gradients[VALUE - sweeps.features :]
    for number in range(sweeps.features):
        features = observation[sweeps.first_feature + number * sweeps.directions :]
        total = np.float32(0)
        for direction in range(sweeps.directions):
            total += of_scores[direction] * features[direction]
        of_weights[number] = total
